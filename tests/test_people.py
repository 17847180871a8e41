import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from headcam.parts import Part
from headcam.scene import identities
from headcam.scene.evidence import Answer, Evidence, HeadReading, Shift
from headcam.scene.people import follow_people
from headcam.scene.priors import load_priors
from headcam.scene.reach import Reach

WL, WR, PL, PR, HEAD = Part
PRIORS = load_priors()
A, B, C = np.eye(3)


def head(x, look, size=0.1, y=0.2):
    return HEAD, x, y, size, look


def hand(part, x, y=0.35, size=0.06):
    return part, x, y, size, None


def answer(things, time_s, shift_x=0.0):
    boxes = np.reshape(
        [[x - s / 2, y - s / 2, x + s / 2, y + s / 2] for _, x, y, s, _ in things], (-1, 4)
    )
    heads = {
        i: HeadReading(np.eye(3), 5.0, 3.0, np.array([0, 0, 1, 1]), look)
        for i, (*_, look) in enumerate(things)
        if look is not None
    }
    shift = None if time_s is None else Shift((shift_x, 0), (0.002, 0.002))
    evidence = Evidence(time_s, boxes, np.ones((len(things), 5)), shift, 1.0, heads)
    parts = np.array([thing[0] for thing in things], int)
    return Answer(evidence, np.arange(len(things)), parts, np.full(len(things), 0.9))


def people_in(frames, shifts=None, rate_hz=10):
    """Each frame's numbers, with 0 for no one."""
    answers = [
        answer(things, rate_hz and i / rate_hz, (shifts or {}).get(i, 0))
        for i, things in enumerate(frames)
    ]
    people = follow_people(answers, PRIORS)
    return [people.person[people.tracks.frame == i].tolist() for i in range(len(frames))]


def test_no_one_is_found_in_nothing():
    assert people_in([]) == []
    assert people_in([[]] * 3) == [[]] * 3


def test_people_who_leave_and_come_back_in_each_others_places_keep_their_numbers():
    frames = [[head(0.3, A), head(0.7, B)]] * 10 + [[]] * 100 + [[head(0.3, B), head(0.7, A)]] * 10
    people = people_in(frames)
    assert (people[0], people[-1]) == ([1, 2], [2, 1])


def test_a_stranger_in_the_same_seat_gets_a_new_number():
    assert people_in([[head(0.5, A)]] * 10 + [[head(0.5, B)]] * 10) == [[1]] * 10 + [[2]] * 10


def test_look_alikes_are_told_apart_by_the_camera_shift_in_a_fast_turn():
    frames = [[head(0.2, A), head(0.5, A)]] * 10 + [[head(0.5, A), head(0.8, A)]] * 10
    assert people_in(frames, shifts={10: 0.3}) == [[1, 2]] * 20


def test_one_who_could_be_either_look_alike_gets_a_new_number():
    frames = [[head(0.2, A), head(0.8, A)]] * 10 + [[]] * 300 + [[head(0.5, A)]] * 10
    assert people_in(frames)[-1] == [3]


def test_people_who_cross_keep_their_numbers():
    steps = np.linspace(0.2, 0.8, 31)
    frames = [[head(x, A), head(1 - x, B)][: 1 + (abs(x - 0.5) > 0.05)] for x in steps]
    people = people_in(frames)
    assert people[0] == people[-1] == [1, 2]


def test_a_change_of_light_that_changes_the_look_does_not_change_the_number():
    relit = (A + 1.7 * B) / np.hypot(1, 1.7)
    assert people_in([[head(0.5, A)]] * 10 + [[]] * 5 + [[head(0.5, relit)]] * 10)[-1] == [1]


def test_a_glimpse_is_no_new_person():
    assert people_in([[head(0.2, A)]] * 20 + [[head(0.2, A), head(0.8, B)]] * 2)[-1] == [1, 0]


def test_a_head_that_was_never_read_is_not_reported():
    assert people_in([[head(0.2, A), head(0.8, None)]] * 2) == [[1]] * 2


def test_stills_share_no_one():
    still = [head(0.5, A), hand(PL, 0.53)]
    assert people_in([still, still, still[1:]], rate_hz=None) == [[1, 1], [2, 2], [0]]


def test_people_are_remembered_from_batch_to_batch(monkeypatch):
    monkeypatch.setattr(identities, "TRACKS_PER_BATCH", 4)
    visits = [[head(0.2, A), head(0.5, B)], [head(0.5, C)], [head(0.8, A), head(0.3, C)]] * 3
    frames = [things for visit in visits for things in [visit] * 6 + [[]] * 20]
    assert people_in(frames)[::26] == [[1, 2], [3], [1, 3]] * 3


@pytest.mark.parametrize("size", [0.03, 0.15])
def test_hands_go_to_their_own_heads_at_any_distance(size):
    group = [
        thing
        for x, look in ((0.5 - 1.5 * size, A), (0.5 + 1.5 * size, B))
        for thing in [
            head(x, look, size),
            hand(PL, x + 0.6 * size, 0.2 + 1.5 * size, 0.6 * size),
            hand(PR, x - 0.6 * size, 0.2 + 1.5 * size, 0.6 * size),
        ]
    ]
    assert people_in([[*group, hand(WL, 0.5)]] * 10) == [[1, 1, 1, 2, 2, 2, 0]] * 10


def test_a_near_hand_is_not_a_distant_heads():
    things = [head(0.5, A, 0.03, y=0.4), head(0.3, B, 0.2), hand(PL, 0.5, 0.45, 0.13)]
    assert people_in([things] * 10)[-1] == [1, 2, 2]


def test_a_hand_stays_its_owners_when_the_heads_leave_the_view():
    hands = [hand(PL, 0.25), hand(PL, 0.75)]
    frames = [[*hands, head(0.2, A), head(0.7, B)]] * 10 + [hands] * 300
    assert people_in(frames)[-1] == [1, 2]


def test_a_hand_without_a_head_is_the_only_partners_but_not_one_of_twos():
    later = [[]] * 300 + [[hand(PL, 0.5)]] * 10
    assert people_in([[head(0.5, A)]] * 10 + later)[-1] == [1]
    assert people_in([[head(0.2, A), head(0.8, B)]] * 10 + later)[-1] == [0]


@given(st.integers(0, 10**6))
def test_no_one_ever_has_two_of_a_part(seed):
    rng = np.random.default_rng(seed)
    kinds = [(HEAD, A), (HEAD, B), (PL, None), (PR, None)]
    frames = [
        [
            (kinds[k][0], *rng.uniform(0.4, 0.6, 2), 0.1, kinds[k][1])
            for k in rng.integers(4, size=n)
        ]
        for n in rng.integers(6, size=25)
    ]
    for things, people in zip(frames, people_in(frames), strict=True):
        owned = [(thing[0], person) for thing, person in zip(things, people, strict=True) if person]
        assert len(owned) == len(set(owned))


def test_reach_is_learned_and_is_a_density():
    rng, count = np.random.default_rng(0), 4000
    is_left, yaw_deg = rng.random(count) < 0.5, rng.uniform(-180, 180, count)
    offsets = rng.normal([0, 1.5, -0.5], [0.5, 0.5, 0.2], (count, 3))
    offsets[:, 0] += np.where(is_left, 0.6, -0.6) * np.cos(np.radians(yaw_deg))
    reach = Reach.learn(offsets, is_left, yaw_deg)
    assert reach.mean == pytest.approx(np.array([[0, 1.5, -0.5], [0.6, 0, 0], [0, 0, 0]]), abs=0.05)
    grid = np.mgrid[-5:5:0.2, -4:6:0.2, -3:2:0.2].reshape(3, -1).T
    zeros = np.zeros(len(grid))
    assert reach.density(grid, zeros == 0, zeros, zeros).sum() * 0.2**3 == pytest.approx(
        1, abs=0.01
    )
