import math
from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from headcam.parts import Part
from headcam.scene.chunks import chunks_of
from headcam.scene.evidence import Evidence, Shift
from headcam.scene.model import infer
from headcam.scene.priors import Weights, adapted_priors, learn_priors, load_priors
from headcam.scene.terms import States, absolute_priors, build_field, mass_in_frame

WL, WR, PL, PR, HEAD = Part
PRIORS = load_priors()
STILL_CAMERA = Shift((0, 0), (0.002, 0.002))


def evidence(candidates, time_s=None, shift=None):
    """Each candidate is x, y and its log odds by part."""
    boxes = np.array([[x - 0.04, y - 0.04, x + 0.04, y + 0.04] for x, y, _ in candidates])
    log_odds = [
        [odds.get(part, -np.inf if HEAD in (part, *odds) else -4.0) for part in Part]
        for *_, odds in candidates
    ]
    return Evidence(time_s, boxes.reshape(-1, 4), np.array(log_odds).reshape(-1, 5), shift)


def clip(frames, shift=STILL_CAMERA):
    return [evidence(candidates, i / 30, shift) for i, candidates in enumerate(frames)]


def parts_of(frames):
    return [answer.parts.tolist() for answer in infer(frames, PRIORS, seed=0)]


def test_nothing_is_invented_in_an_empty_or_doubtful_view():
    assert parts_of([evidence([])]) == [[]]
    assert parts_of(clip([[(0.3, 0.85, {WL: -3})]] * 60)) == [[]] * 60


def test_a_lone_wearer_gets_no_partner():
    hands = [(0.3, 0.8, {WL: 3}), (0.7, 0.8, {WR: 3})]
    assert parts_of(clip([hands] * 20)) == [[WL, WR]] * 20


@pytest.mark.parametrize("partners", [2, 5, 12])
def test_no_part_of_a_group_is_dropped(partners):
    group = [
        candidate
        for x in np.linspace(0.08, 0.92, partners)
        for candidate in [(x, 0.2, {HEAD: 4}), (x + 0.02, 0.5, {PL: 4}), (x - 0.02, 0.6, {PR: 4})]
    ]
    expected = [PL] * partners + [PR] * partners + [HEAD] * partners
    assert parts_of([evidence(group)]) == [expected]
    assert parts_of(clip([group] * 10)) == [expected] * 10


@given(st.sampled_from(Part), st.floats(0.01, 0.99), st.floats(0.01, 0.99))
def test_priors_never_overrule_clear_evidence(part, x, y):
    assert parts_of([evidence([(x, y, {part: 4})])]) == [[part]]


def test_the_wearer_has_one_hand_of_each_side():
    (answer,) = infer(
        [evidence([(0.3, 0.8, {WL: 4, WR: 2}), (0.7, 0.8, {WL: 4, WR: 3})])], PRIORS, 0
    )
    assert answer.parts.tolist() == [WL, WR]
    assert answer.boxes[0, 0] < answer.boxes[1, 0]


def test_links_in_time_undo_a_flicker_and_a_blip():
    frames = [[(0.5, 0.7, {WL: 3})] for _ in range(40)]
    frames[10] = [(0.5, 0.7, {WL: 0, PR: 2})]
    frames[20] = [(0.5, 0.7, {WL: -1.5})]
    frames[30] += [(0.2, 0.2, {HEAD: 1.5})]
    assert parts_of(clip(frames)) == [[WL]] * 40
    assert parts_of(clip(frames, shift=None)) != [[WL]] * 40


def test_the_camera_shift_says_which_hand_is_which_after_a_turn():
    before = clip([[(0.3, 0.6, {WL: 4}), (0.6, 0.6, {WR: 4})]] * 10)
    unsure = [(0.6, 0.6, {WL: 4, WR: 4})]
    for shift_x, expected in [(0.0, WR), (0.3, WL)]:
        after = evidence(unsure, 10 / 30, Shift((shift_x, 0), (0.002, 0.002)))
        assert parts_of([*before, after])[-1] == [expected]


@given(st.floats(-1, 2), st.floats(0.005, 3))
def test_mass_in_frame_is_the_normal_integral(mean, spread):
    exact = (math.erf((1 - mean) / spread / 2**0.5) + math.erf(mean / spread / 2**0.5)) / 2
    assert mass_in_frame(np.array(mean), np.array(spread)) == pytest.approx(exact, abs=1e-3)


def paper_field(frames):
    priors = replace(PRIORS, weights=Weights())
    return build_field(frames, priors, np.arange(5), np.ones((5, 5), bool), np.zeros(5))


@pytest.mark.parametrize("step_s", [0.1, 1.0])
@pytest.mark.parametrize("start", [(0.5, 0.5), (0.02, 0.97)])
def test_absolute_priors_and_links_are_distributions(step_s, start):
    side = 60
    line = (np.arange(side) + 0.5) / side
    grid = evidence(
        [(x, y, {}) for x in line for y in line], step_s, Shift((0.03, 0), (0.01, 0.01))
    )
    links = paper_field([evidence([(*start, {})], 0), grid]).links
    across, down = links.factors[..., :side].mean(axis=2), links.factors[..., side:].mean(axis=2)
    staying = links.floor[0] + across[:, :, None] * down[:, None]
    assert staying + links.to_out[..., 1] == pytest.approx(1, abs=0.02)
    assert links.from_out.sum() == pytest.approx(1)
    cell_area = np.append(1, np.full(side**2, side**-2.0))
    assert absolute_priors(States.of([grid]), PRIORS) @ cell_area == pytest.approx(1, abs=0.01)


def test_pair_terms_are_symmetric_and_favour_the_usual_order():
    factors = paper_field([evidence([(0.35, 0.8, {}), (0.65, 0.8, {})])]).pairs.factors
    across = factors[..., :4].reshape(5, 5, 2, 2)
    assert across == pytest.approx(across.transpose(1, 0, 3, 2))
    assert across[WL, WR, 0, 1] > across[WL, WR, 1, 0]


def test_a_few_labels_move_the_priors_and_leave_the_rest():
    positions, is_labelled = np.full((12, 5, 2), np.nan), np.tile([1, 1, 1, 1, 0], (12, 1)) > 0
    positions[:, WL] = 0.9
    priors = adapted_priors(PRIORS, positions, is_labelled)
    assert priors.mean[WL] == pytest.approx((12 * 0.9 + 4 * PRIORS.mean[WL]) / 16)
    assert priors.out_share[WR] == pytest.approx((12 + 4 * PRIORS.out_share[WR]) / 16)
    assert priors.out_share[HEAD] == pytest.approx(PRIORS.out_share[HEAD])
    assert priors.spread[1:] == pytest.approx(PRIORS.spread[1:])


def test_learning_recovers_the_gaussians():
    rng = np.random.default_rng(0)
    means = rng.random((5, 2))
    positions = means + rng.normal(0, 0.1, (5000, 1, 2)) + rng.normal(0, 0.02, (5000, 5, 2))
    positions[:1000, HEAD] = np.nan
    priors = learn_priors(positions, rng.normal(0, 0.3, (5000, 5, 2)), PRIORS.reach)
    assert priors.mean == pytest.approx(means, abs=0.01)
    assert priors.offset_mean[WL, HEAD] == pytest.approx(means[WL] - means[HEAD], abs=0.01)
    assert priors.offset_spread[WL, HEAD] == pytest.approx(0.02 * 2**0.5, rel=0.1)
    assert priors.out_share == pytest.approx([0, 0, 0, 0, 0.2])
    assert priors.speed_per_s == pytest.approx(0.3, rel=0.1)


@given(st.lists(st.floats(0, 3), min_size=1, max_size=60))
def test_every_frame_belongs_to_exactly_one_chunk(steps_s):
    frames = [evidence([], time_s) for time_s in np.cumsum(steps_s).tolist()]
    chunks = list(chunks_of(frames))
    assert [frame for chunk in chunks for frame in chunk.frames[chunk.own]] == frames
    assert all(chunk.frames[-1].time_s - chunk.frames[0].time_s <= 6 for chunk in chunks)
    assert len({chunk.seed for chunk in chunks}) == len(chunks)
