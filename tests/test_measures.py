"""Each measure against a value worked out by hand."""

import csv
from dataclasses import replace

import numpy as np
import polars as pl
import pytest
from clips import SAMPLE, numbered_picture, write_clip
from hypothesis import given
from hypothesis import strategies as st
from made_results import gaze_result, made_result, timed_result

import headcam
from headcam import HeadcamError, Settings
from headcam.measures.spans import Windows
from headcam.parts import Part
from headcam.recording.frame import Status
from headcam.recording.video import open_video
from headcam.recording.visibility import status_of

WL, WR, PL, PR, HEAD = Part
MIDDLE, CORNER = (400, 400, 600, 600), (0, 0, 100, 100)


def value(result, measure, person=None, condition="all"):
    rows = result.summary.filter(
        pl.col("person").eq_missing(person), measure=measure, condition=condition
    )
    return rows["value"].item()


def bouts(result, what, condition="all"):
    rows = result.bouts.filter(pl.col("person").is_null(), what=what, condition=condition)
    return rows["start_s", "end_s"].rows()


def head(box=MIDDLE, person=1, yaw_deg=0, pitch_deg=0):
    return HEAD, box, {"person": person, "yaw_deg": yaw_deg, "pitch_deg": pitch_deg}


# Ten seconds, of which 4 to 6 are a gap and 8 to 9 are dark.
SCENE = timed_result(
    (0, 1, [head(), (WL, CORNER)]),
    (1, 0.5, [(WL, CORNER), (WR, MIDDLE)]),
    (1.5, 2.5, [head(yaw_deg=40), (PL, CORNER, {"person": 1})]),
    (6, 2, [head(yaw_deg=170), head(CORNER, person=2)]),
    (8, 1, "dark"),
    (9, 1, []),
)


@pytest.mark.parametrize(
    ("measure", "expected"),
    {
        "recorded_time": 10,
        "usable_time": 7,
        "gap_time": 2,
        "dark_time": 1,
        "head_share": 5.5 / 7,
        "face_share": 5.5 / 7,
        "two_heads_share": 2 / 7,
        "wearer_left_hand_share": 1.5 / 7,
        "wearer_right_hand_share": 0.5 / 7,
        "wearer_both_hands_time": 0.5,
        "partner_hand_share": 2.5 / 7,
        "hand_share": 4 / 7,
        "face_and_hand_share": 3.5 / 7,
        "face_and_wearer_hand_share": 1 / 7,
        "facing_wearer_time": 3,
        "head_bout_count": 2,
        "head_bout_mean_length": (4 + 2) / 2,
        "head_bout_rate": 2 / 7 * 3600,
        "partner_right_hand_bout_count": 0,
        "people_in_view_mean": 7.5 / 7,
        "people_at_once_max": 2,
        "people_told_apart": 2,
        "head_size_mean": (5.5 * 0.04 + 2 * 0.01) / 7.5,
        "head_off_centre_mean": 2 * 0.9 / 7.5,
        "wearer_hand_off_centre_mean": 1.5 * 0.9 / 2,
    }.items(),
)
def test_by_hand(measure, expected):
    assert value(SCENE, measure) == pytest.approx(expected, abs=1e-5)


def test_each_person_has_their_own():
    assert [value(SCENE, "face_time", person) for person in (1, 2)] == [3.5, 2]
    assert value(SCENE, "facing_wearer_share_of_head", 1) == pytest.approx(1 / 5.5, abs=1e-5)
    assert value(SCENE, "partner_hand_share", 2) == 0


def test_rules_change_without_an_analysis_and_stay():
    strict = headcam.measure(SCENE, join_gap_s=0.4)
    assert bouts(strict, "head") == [(0, 1), (1.5, 4), (6, 8)]
    wide = headcam.measure(strict, facing_deg=45, min_bout_s=1.5)
    assert (value(wide, "facing_wearer_time"), bouts(wide, "head")) == (5.5, [(1.5, 4), (6, 8)])
    assert headcam.measure(wide, reset=True).summary.equals(SCENE.summary)
    assert bouts(headcam.measure(SCENE, join_gap_s=60), "head") == [(0, 4), (6, 8)]
    with pytest.raises(HeadcamError, match="join_gap_s is -1"):
        headcam.measure(SCENE, join_gap_s=-1)


def test_conditions_and_exclusions_cut_frames_exactly(tmp_path):
    (tmp_path / "t.csv").write_text(
        "start,end,condition\n0,2,Play\n7,10,play\n4,6,rest\n0.5,0.75,exclude"
    )
    result = headcam.measure(SCENE, tmp_path / "t.csv")
    assert value(result, "usable_time") == 6.75
    assert value(result, "usable_time", condition="Play") == 1.75 + 2
    assert value(result, "head_time", condition="Play") == 0.75 + 0.5 + 1
    assert bouts(result, "head", "Play") == [(0, 0.5), (0.75, 2), (7, 8)]
    assert bouts(result, "could_not_see") == [(0.5, 0.75), (4, 6), (8, 9)]
    # Nothing could be seen at rest, which is not the same as seeing nothing.
    unseen = ["head_share", "head_time", "head_bout_count", "people_at_once_max"]
    assert [value(result, measure, condition="rest") for measure in unseen] == [None] * 4


def test_intervals_can_be_rows():
    result = headcam.measure(SCENE, ((0, 1, "a"), [np.int64(1), "0:00:02", "A"]), [(0, 0.25)])
    assert value(result, "usable_time", condition="a") == 1.75
    assert headcam.measure(result, [], []).summary.equals(SCENE.summary)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"intervals": (0, 1, "a")}, r"rows of \(start, end, condition\)"),
        ({"intervals": [(0, 1)]}, "rows of"),
        ({"intervals": pl.DataFrame({"start": [0]})}, "rows of"),
        ({"exclude": 3}, r"rows of \(start, end\)"),
        ({"intervals": [(0, 1, "a"), (2, 1, "b")]}, "line 2.*before its start"),
        ({"intervals": [(0, 1, "all")]}, "whole recording"),
        ({"exclude": [(0, None)]}, "line 1.*Give seconds"),
        ({"exclude_motionless": "no"}, "True or False"),
    ],
)
def test_bad_rows_and_rules_get_advice(arguments, message):
    with pytest.raises(HeadcamError, match=message):
        headcam.measure(SCENE, **arguments)


def test_a_new_table_replaces_its_own_exclusions_and_not_the_others():
    mistyped = headcam.measure(SCENE, [(0, 3, "Excluded")], exclude=[(9, 10)])
    corrected = headcam.measure(mistyped, [(0, 1, "exclude")])
    assert value(corrected, "excluded_time") == 2
    assert value(headcam.measure(corrected, exclude=[(9, 9.5)]), "excluded_time") == 1.5
    assert corrected.summary["condition"].unique().to_list() == ["all"]


def test_a_notebook_shows_a_plot_without_pyplot():
    for plot in headcam.plots.__all__:
        assert getattr(headcam.plots, plot)(SCENE)._repr_png_().startswith(b"\x89PNG")


def test_a_new_analysis_keeps_the_users_exclusions(tmp_path):
    headcam.measure(SCENE, excluded=((0, 1),)).save(tmp_path)
    SCENE.save(tmp_path)
    assert value(headcam.load(tmp_path), "usable_time") == 6


def test_the_floor_goes_to_whom_most_face():
    left, middle, right = ((x - 40, 460, x + 40, 540) for x in (250, 500, 750))
    result = timed_result(
        (0, 2, [head(left, 1, -70), head(middle, 2, 0), head(right, 3, 70)]),
        (2, 1, [head(left, 1, 0), head(middle, 2, 0), head(right, 3, 70)]),
        (3, 1, [head(left, 1, -70), head(middle, 2, 80)]),
    )
    assert [value(result, "floor_time", person) for person in (1, 2, 3)] == [0, 2, 0]
    assert [value(result, "faced_by_partner_time", person) for person in (1, 2, 3)] == [1, 4, 0]
    assert value(result, "wearer_floor_time") == 1


def test_a_result_without_poses_has_no_measure_of_faces():
    result = made_result([[(HEAD, MIDDLE, 0.9)]])
    assert value(result, "head_share") == 1
    assert result.summary.filter(pl.col("measure").str.contains("fac")).is_empty()


def test_a_camera_at_rest_is_flagged_and_can_be_excluded():
    result = timed_result(*((second, 1, []) for second in range(100)))
    shifts = [0.0002 * (-1) ** i if 20 < i <= 70 or i > 85 else 0.02 for i in range(100)]
    frames = result.frames.with_columns(camera_shift_x=pl.Series(shifts), camera_shift_y=0.0)
    result = replace(result, frames=frames)
    assert bouts(result, "motionless") == [(20, 71)]
    assert value(result, "usable_time") == 100
    assert value(headcam.measure(result, exclude_motionless=True), "usable_time") == 49


def test_gaze_targets_dwell_and_looks():
    parts = [head(), (PL, (550, 550, 650, 650), {"person": 1}), (WR, CORNER)]
    on_head, on_both, near, far = (450, 450), (560, 560), (395, 450), (380, 450)
    places = (
        [on_head] * 4
        + [None]
        + [near] * 3
        + [on_both] * 5
        + [far] * 4
        + [(50, 50), (-5, 9), on_head]
    )
    result = gaze_result(
        timed_result(*((i / 10, 0.1, parts) for i in range(10))), places, rate_hz=20
    )
    assert result.gaze["target"].rle().to_list() == [
        {"len": count, "value": target}
        for count, target in [
            (4, "head"),
            (1, "invalid"),
            (3, "head"),
            (5, "hand"),
            (4, "nothing"),
            (1, "hand"),
            (1, "unseen"),
            (1, "head"),
        ]
    ]
    assert value(result, "gaze_judged_time") == pytest.approx(0.9)
    assert value(result, "gaze_on_head_dwell", 1) == pytest.approx(0.4)
    assert value(result, "gaze_on_facing_head_share") == pytest.approx(0.4 / 0.9, abs=1e-5)
    assert bouts(result, "gaze_on_head") == [(0, 0.4)]  # over the blink; the last is too short
    assert value(headcam.measure(result, gaze_margin_deg=0), "gaze_on_head_dwell") == pytest.approx(
        0.25
    )
    assert headcam.measure(result, gaze_offset_s=5).gaze["target"].unique().sort().to_list() == [
        "invalid",
        "unseen",
    ]
    assert headcam.edit_people(result, {1: "Sam"}).gaze["person_name"][0] == "Sam"


def durations_s(path, **settings):
    with open_video(path) as video:
        return [f.duration_s for f in video.frames(Settings(**settings), lambda *size: size)]


def test_a_frame_stands_for_its_real_time_but_not_for_a_gap(tmp_path):
    clip = write_clip(tmp_path / "a.mp4", times_s=[0, 0.1, 0.2, 0.5, 0.9, 1.0, 1.1, 1.2, 4.0, 4.1])
    assert durations_s(clip) == pytest.approx([0.1, 0.1, 0.3, 0.4] + [0.1] * 6)
    assert durations_s(clip, rate_hz=1) == pytest.approx([1.0, 0.3, 0.2])
    assert durations_s(clip, start_s=0.2, end_s=0.7) == pytest.approx([0.3, 0.2])


@pytest.mark.parametrize("rate_hz", [None, 1])
def test_a_rendered_clip_with_uneven_frames_a_gap_and_a_covered_lens(tmp_path, rate_hz):
    with open_video(SAMPLE) as video:
        scene = next(video.frames(Settings(), lambda *size: size)).rgb
    empty = np.ascontiguousarray(np.tile(scene[:, :64], (1, 10, 1)))
    # Seconds of the partner, nobody, a gap of two, black, grey, and the partner again.
    steps = [
        (0, 10, scene),
        (1, 5, empty),
        (4, 5, 0 * scene),
        (5, 5, 0 * scene + 128),
        (6, 5, scene),
    ]
    times_s = [second + i / count for second, count, _ in steps for i in range(count)]
    pictures = [picture for _, count, picture in steps for _ in range(count)]
    result = headcam.analyze(
        write_clip(tmp_path / "a.mp4", pictures, times_s=times_s), Settings(rate_hz=rate_hz)
    )
    expected = {
        "usable_time": 3,
        "gap_time": 2,
        "dark_time": 1,
        "blank_time": 1,
        "head_share": 2 / 3,
    }
    assert {measure: value(result, measure) for measure in expected} == pytest.approx(
        expected, abs=1e-3
    )
    assert bouts(result, "head") == [(0, 1), (6, 7)]


def test_what_counts_as_nothing_to_see():
    rng, glow = np.random.default_rng(0), np.linspace(0.4, 1, 640)[:, None] * np.ones((360, 1, 1))
    noise = rng.normal(0, 4, (360, 640, 3))
    dated, dim = np.zeros((360, 640, 3)), numbered_picture(20) // 4
    dated[335:350, 400:620] = 255
    small_head = np.full((360, 640, 3), 128)
    small_head[100:120, 100:116] = (200, 150, 120)
    pictures = [
        dated + noise,
        glow * (170, 30, 15) + noise,
        100 + noise,
        glow * 200 + noise,
        dim,
        small_head,
    ]
    statuses = [status_of(np.clip(picture, 0, 255).astype(np.uint8)) for picture in pictures]
    assert statuses == [Status.DARK, Status.DARK, Status.BLANK] + [Status.OK] * 3


PAIRS = st.lists(st.tuples(st.integers(0, 30), st.integers(0, 30)), max_size=8)


@given(PAIRS, PAIRS)
def test_windows_behave_as_sets_of_seconds(first, second):
    def seconds(pairs):
        return {t for start, end in pairs for t in range(round(start), round(end))}

    one, other = Windows.covering(first), Windows.covering(second)
    for windows, expected in (
        (one & other, seconds(first) & seconds(second)),
        (one - other, seconds(first) - seconds(second)),
    ):
        assert seconds(zip(windows.start_s, windows.end_s, strict=True)) == expected
        assert windows.total_s == windows.time_before(np.array([99.0]))[0] == len(expected)
        assert set(np.flatnonzero(windows.holds(np.arange(31)))) == expected


def test_recordings_combine_with_a_labs_own_columns(tmp_path):
    for child in ("a", "b"):
        made_result([[(WL, CORNER, 0.9)], []], f"/study/{child}/visit.mp4").save(
            tmp_path / child / "visit"
        )
    table = tmp_path / "own.csv"
    table.write_text("Recording;Child;Age\nA\\visit.MP4;007;12,5\nb/visit;=1+1;9\n")
    rows = headcam.combine(tmp_path, table).filter(measure="wearer_hand_share")
    assert rows["recording", "child", "age", "value"].rows() == [
        ("a/visit", "007", 12.5, 0.5),
        ("b/visit", "=1+1", 9, 0.5),
    ]
    table.write_text("recording,age\nvisit,3\n")
    with pytest.raises(HeadcamError, match="line 2: that fits both"):
        headcam.combine(tmp_path, table)


@pytest.mark.parametrize("name", ["=1+1", "<b>", 'a,"b"'])
def test_a_name_stays_text(tmp_path, name):
    headcam.edit_people(SCENE, {1: name}).save(tmp_path)
    for file in ("summary.csv", "bouts.csv"):
        with (tmp_path / file).open(newline="") as stream:
            assert {row["person_name"] for row in csv.DictReader(stream)} == {
                "",
                "'" * (name[0] == "=") + name,
            }
