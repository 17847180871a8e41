import itertools
import json

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from made_results import made_result

from headcam import HeadcamError, evaluate
from headcam.parts import Part
from headcam.results.labels import read_labels
from headcam.results.matching import largest_matching

WL, WR, PL, PR, HEAD = Part
A, B, C = [0, 0, 100, 100], [200, 0, 300, 100], [400, 0, 500, 100]


def hand(part, **place):
    return {"owner": part.owner, "side": part.side, **place}


def entry(frame, **marks):
    return {"file": "a.mp4", "frame": frame, "width": 1000, "height": 1000, **marks}


@pytest.fixture
def score(tmp_path):
    def run(found, labels, encoding="utf-8", **options):
        (tmp_path / "labels.json").write_text(json.dumps(labels), encoding=encoding)
        return evaluate(made_result(found, **options), tmp_path / "labels.json")

    return run


def test_the_papers_measures_on_a_worked_example(score):
    truth = [hand(WL, box=A), hand(PR, box=B)]
    found = [
        [(WL, A, 1), (PR, B, 1)],  # all four right
        [(WR, A, 1), (PR, B, 1)],  # the wrong side: two parts wrong, but the right person
        [(PL, A, 1), (PR, B, 1)],  # the wrong person: two parts wrong
        [(WL, A, 1)],  # one missed
    ]
    scores = score(found, [entry(i, hands=truth) for i in range(4)])
    assert (scores.accuracy, scores.perfect_frames) == (11 / 16, 1 / 4)
    assert scores.disambiguation_error == 2 / 8
    assert (scores.any_hand.precision, scores.any_hand.recall) == (1, 7 / 8)
    assert scores.hand_with_owner_and_side.f1 == 2 * 5 / 15
    assert scores.head.f1 is None


def test_every_row_counts(score):
    scores = score([[(PL, A, 1), (PL, B, 0.6)]], [entry(0, hands=[hand(PL, box=A)])])
    assert (scores.accuracy, scores.any_hand.precision) == (3 / 4, 1 / 2)


def test_two_owners_on_one_hand_are_an_error_unless_two_hands_are_there(score):
    found = [[(WL, A, 1), (PL, A, 1)]]
    assert score(found, [entry(0, hands=[hand(WL, box=A)])]).disambiguation_error == 1
    both = [hand(WL, box=A), hand(PL, box=A)]
    assert score(found, [entry(0, hands=both)]).disambiguation_error == 0


def test_average_precision_on_a_worked_example(score):
    found = [[(HEAD, A, 0.9), (HEAD, [430, 30, 530, 130], 0.8), (HEAD, B, 0.7), (HEAD, A, 0.6)]]
    scores = score(found, [entry(0, heads=[{"box": box} for box in (A, B, C)])])
    assert scores.head.ap50 == pytest.approx((1 + 2 / 3) / 3)


def test_points_elsewhere_do_not_hide_the_average_precision_of_boxes(score):
    hands = [hand(WL, box=A), {"point": [250, 50], "ignore": True}]
    labels = [entry(0, hands=hands, heads=[{"point": [450, 50], "ignore": None}])]
    scores = score([[(WL, A, 0.5), (PL, B, 1), (HEAD, C, 1)]], labels)
    assert (scores.any_hand.ap50, scores.head.ap50, scores.head.f1) == (1, None, 1)


def test_points_unknown_sides_and_ignored_marks(score):
    labels = [
        {"owner": "partner", "side": None, "point": [50, 50]},
        hand(WL, point=[250, 50], ignore=True),
        hand(WR, point=[950, 950], ignore=True),
    ]
    scores = score([[(PR, A, 1), (PL, B, 1), (WL, C, 1)]], [entry(0, hands=labels, heads=[])])
    named = scores.hand_with_owner_and_side
    assert (named.labelled, named.precision, named.recall, named.ap50) == (1, 1 / 2, 1, None)


def test_frames_that_could_not_be_seen_are_left_out_and_counted(score):
    labels = [entry(i, hands=[hand(WL, box=A)]) for i in range(3)]
    scores = score([[(WL, A, 1)], []], labels, statuses=["ok", "damaged"])
    assert (scores.frames, scores.frames_left_out, scores.accuracy) == (1, 2, 1)


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_labels_as_people_save_them(score, encoding):
    marks = [{"Owner": "Wearer ", "side": "LEFT", "box": ["0", 0, 50, 50]}]
    half_size = {"file": "clips\\A.MP4", "frame": 0, "width": 500, "height": 500, "Hands": marks}
    labels = {"format_version": 1, "coder": "a test", "blind": True, "entries": [half_size]}
    assert score([[(WL, A, 1)]], labels, encoding).hand_with_owner_and_side.ap50 == 1


@pytest.mark.parametrize(
    ("labels", "fault"),
    [
        ([entry(0, hands=[{"owner": "me", "box": A}])], r"entries\.0\.hands\.0\.owner"),
        ([entry(0, hands=[{"box": A}])], "needs an owner"),
        ([entry(0, heads=[{"box": [0.1, 0.1, 0.5, 0.5]}])], "in pixels"),
        ([entry(0, heads=[{"point": [1200, 5]}])], "outside a.mp4"),
        ([entry(0, heads=[]), entry(None, heads=[])], "has no `frame`"),
        ([entry(0, heads=[{}])], "needs a box or a point"),
        ([entry(0, heads=[{"box": [50, 50, 10, 10]}])], "not a width and height"),
        ([entry(0, heads=[]), entry(0, heads=[])], "2 entries for frame 0"),
        ([entry(0, heads=[]) | {"height": 500}], "as 1000x500"),
        ([entry(7, heads=[])], "No entry"),
        ([entry(0, hand=[])], "neither `hands` nor `heads`"),
        ({"format_version": 2}, "Upgrade"),
        ("text", "not a valid label file"),
    ],
)
def test_bad_labels_name_the_fault(score, labels, fault):
    with pytest.raises(HeadcamError, match=fault):
        score([[]], labels)


@given(st.integers(0, 10**6))
def test_matching_is_as_large_as_any(seed):
    fits = np.random.default_rng(seed).random((5, 5)) < 0.3
    best = max(fits[range(5), order].sum() for order in itertools.permutations(range(5)))
    pairs = largest_matching(fits)
    assert len(set(pairs.values())) == len(pairs) == best
    assert all(fits[row, column] for column, row in pairs.items())


def test_keys_of_a_labs_own_never_make_a_label_file_invalid(tmp_path):
    others = {"": 1, "Marks": "x", "yaw_deg": "n/a"}
    entry = {"file": "a.png", "width": 9, "height": 9, "heads": [{"point": [1, 2]} | others]}
    (tmp_path / "labels.json").write_text(json.dumps([entry | others]))
    (read,) = read_labels(tmp_path / "labels.json")
    assert [mark.point for mark in read.marks] == [(1, 2)]
