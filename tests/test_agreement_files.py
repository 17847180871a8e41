"""Codings from other programs. Those of real files need HEADCAM_DATA."""

import json
import os
from dataclasses import replace
from pathlib import Path

import numpy as np
import polars as pl
import pytest
from made_results import gaze_result, timed_result

import headcam
from headcam import HeadcamError, evaluate
from headcam.agreement.presence import Names
from headcam.agreement.reading import read_coding
from headcam.parts import Part

DATA = os.environ.get("HEADCAM_DATA")
FORMATS = Path(DATA or "") / "formats"
needs_data = pytest.mark.skipif(not DATA, reason="HEADCAM_DATA is not set")
BOX = 'xtl="1" ytl="1" xbr="9" ybr="9"'


@pytest.fixture(scope="module")
def busy():
    """Parts and gaze come and go, with flickers and a damaged stretch, at 29.97 frames a second."""
    rng = np.random.default_rng(3)
    seen = np.repeat(rng.random((6, 5)) < 0.5, 20, axis=0) & (rng.random((120, 5)) < 0.9)

    def parts(frame):
        pose = {Part.HEAD: {"yaw_deg": 0.0, "pitch_deg": 0.0, "roll_deg": 0.0, "person": 1}}
        own = [part for part in Part if seen[frame, part]]
        return [(p, [200 * p, 400, 200 * p + 100, 500], pose.get(p, {})) for p in own]

    frames = [(i / 29.97, 1 / 29.97, "damaged" if 50 < i < 60 else parts(i)) for i in range(120)]
    places = [[(850, 450), (50, 450), None][i // 45 % 3] for i in range(400)]
    return gaze_result(timed_result(*frames), places, 100)


@pytest.fixture(scope="module")
def stills(busy):
    frames = busy.frames.with_columns(
        source=pl.format("IMG {} b.png", "frame"), time_s=pl.lit(None, pl.Float64)
    )
    return replace(busy, frames=frames, gaze=None)


def assert_perfect(scores):
    assert len(kappas := [each.kappa.value for each in scores.measures if each.kappa]) >= 8
    assert set(kappas) == {1}


@pytest.mark.parametrize("form", ["elan", "datavyu", "boris", "cvat", "coco"])
def test_our_own_export_agrees_perfectly(busy, form, tmp_path):
    (path,) = headcam.export(busy, form, tmp_path)
    assert_perfect(scores := evaluate(busy, path))
    assert scores.frames == 111
    assert scores.accuracy == (1 if form in ("cvat", "coco") else None)


@pytest.mark.parametrize("forms", [("elan", "boris"), ("datavyu", "elan"), ("coco", "cvat")])
def test_two_coders_may_use_different_programs(busy, forms, tmp_path):
    assert_perfect(evaluate(*(headcam.export(busy, form, tmp_path)[0] for form in forms)))


def test_stills_are_found_by_name(stills, tmp_path):
    paths = [headcam.export(stills, form, tmp_path)[0] for form in ("cvat", "coco")]
    for pair in ((stills, paths[0]), (stills, paths[1]), paths):
        assert_perfect(evaluate(*pair))
    (table := tmp_path / "t.csv").write_text("image,head\nimg 3 B.png,yes\nother.png,no\n")
    assert evaluate(stills, table).frames == evaluate(paths[0], table).frames == 1


def elan(*annotations, origin_ms=0):
    """Each is its tier, its value, its start and its end, in seconds."""
    slots, tiers = "", ""
    for i, (tier, value, *times_s) in enumerate(annotations):
        for end, time_s in zip("ab", times_s, strict=True):
            slots += f'<TIME_SLOT TIME_SLOT_ID="{end}{i}" TIME_VALUE="{1000 * time_s}"/>'
        tiers += (
            f'<TIER TIER_ID="{tier}"><ANNOTATION><ALIGNABLE_ANNOTATION ANNOTATION_ID="{i}" '
            f'TIME_SLOT_REF1="a{i}" TIME_SLOT_REF2="b{i}"><ANNOTATION_VALUE>{value}'
            "</ANNOTATION_VALUE></ALIGNABLE_ANNOTATION></ANNOTATION></TIER>"
        )
    header = f'<HEADER><MEDIA_DESCRIPTOR MEDIA_URL="a.mp4" TIME_ORIGIN="{origin_ms}"/></HEADER>'
    body = f"{header}<TIME_ORDER>{slots}</TIME_ORDER>{tiers}"
    return f"<ANNOTATION_DOCUMENT>{body}</ANNOTATION_DOCUMENT>"


def cvat(*tracks):
    size = "<original_size><width>1000</width><height>1000</height></original_size>"
    meta = f"<meta><task><start_frame>0</start_frame><stop_frame>3</stop_frame>{size}</task></meta>"
    return f"<annotations>{meta}{''.join(tracks)}</annotations>"


def coco(name="frame_1.png", **annotation):
    return json.dumps(
        {
            "images": [{"id": 1, "file_name": name, "width": 1000, "height": 1000}],
            "categories": [{"id": 1, "name": "head"}],
            "annotations": [{"image_id": 1, "category_id": 1, "bbox": [5, 5, 9, 9]} | annotation],
        }
    )


def boris(*times_s, **observation):
    events = [[time_s, "", "head", "", ""] for time_s in times_s]
    behaviours = {"0": {"code": "head", "type": "State event"}}
    own = {"events": events} | observation
    return json.dumps({"behaviors_conf": behaviours, "observations": {"visit": own}})


@pytest.fixture
def read(tmp_path):
    """Each measure as a letter for each row, or for each of six seconds: y, n, or ? for untold."""

    def letters(name, text, **codes):
        (tmp_path / name).write_text(text, encoding="utf-8")
        coding, time_s = read_coding(tmp_path / name, Names(codes), {"a"}), np.arange(6.0)
        table = coding.at(time_s) if hasattr(coding, "at") else coding.presence
        letter = {True: "y", False: "n", None: "?"}
        return {column.name: "".join(map(letter.get, column)) for column in table}

    return letters


@pytest.mark.parametrize(
    ("annotations", "expected"),
    [
        ([("Faces", "", 1, 2), ("Faces", "Mum", 3, 4)], {"face": "?yny??"}),
        ([("face", "", 1, 2), ("coded", "", 0, 5), ("cannot tell", "", 2, 3)], {"face": "ny?nn?"}),
        ([("face", "y", 0, 1), ("face", "no", 2, 3), ("face", "?", 3, 4)], {"face": "y?n???"}),
        ([("face", "", 0, 1), ("face", "unsure", 2, 3), ("face", "", 3, 6)], {"face": "yn?yyy"}),
        ([("hand", "", 0, 1), ("words", "hand", 1, 2), ("hand", "", 5, 6)], {"hand": "ynnnny"}),
        ([("gaze", "face", 0, 6)], {"gaze_on_face": "yyyyyy"}),
        ([("Mum", "on", 0, 2), ("Mum", "off", 2, 6)], {"head": "yynnnn"}),
    ],
)
def test_what_tiers_and_their_values_say(read, annotations, expected):
    codes = {"mum": "head", "off": "no"} if annotations[0][0] == "Mum" else {}
    assert read("a.eaf", elan(*annotations), **codes) == expected


def test_times_are_moved_to_the_videos_clock(read):
    assert read("a.eaf", elan(("head", "", 0, 2), origin_ms=3000)) == {"head": "???yy?"}
    assert read("a.boris", boris(10, 12, **{"time offset": 9})) == {"head": "?yy???"}


def test_cvat_shapes_carry_on_and_an_unknown_side_is_not_a_no(read):
    left = f'<box frame="0" outside="0" {BOX}/><box frame="2" outside="1" {BOX}/>'
    tracks = (
        f'<track label="OwnLeftHand">{left}</track>',
        '<track label="wearer\'s hand"><polygon frame="3" points="1,1;5,9;9,1"/></track>',
        '<tag label="face" frame="1"/>',
    )
    found = read("a.xml", cvat(*tracks))
    assert [found[w] for w in ("wearer_left_hand", "wearer_hand", "face")] == [
        "yyn?",
        "yyny",
        "nynn",
    ]
    assert "partner_hand" not in found


def test_a_table_as_a_spreadsheet_saves_it(read):
    text = "\ufeffBy AB\r\n\r\nFrame;Face;Cannot tell\r\n0;Yes;\r\n1;0;\r\n2;;\r\n3;0;x\r\n"
    assert read("a.csv", text) == {"face": "yn??"}


def test_times_coded_more_finely_than_the_analysis_go_to_the_nearest_frame(tmp_path):
    result = timed_result((0, 0.2, []), (0.2, 0.2, [(Part.HEAD, [0, 0, 9, 9])]))
    (tmp_path / "t.csv").write_text("time (ms),head\n0,n\n66,y\n133,n\n200,y\n900,y\n")
    scores = evaluate(result, tmp_path / "t.csv")
    assert (scores.frames, scores.frames_left_out, scores.measures[0].kappa.value) == (2, 3, 1)


@pytest.mark.parametrize(
    ("name", "text", "fault"),
    [
        ("a.csv", "frame,head\n0,x\n1,\n", "line 3.*could be no or cannot tell"),
        ("a.csv", "frame,head\n0,maybe\n", "line 2.*Give yes or no"),
        ("a.csv", "frame,head\n0,y\n0,n\n", "line 3.*has a row above"),
        ("a.csv", "frame,head\n-1,y\n", "from 0"),
        ("a.csv", "frame,head,heads\n0,y,n\n", "both head"),
        ("a.csv", "frame,Mum\n0,y\n", "--code 'mum=face'"),
        ("a.csv", "frame,head\n", "no frames"),
        ("a.csv", "frame,head\n0,?\n", "In no frame"),
        ("a.xlsx", "", "Save it as CSV"),
        ("a.opf", "text", "cannot be read"),
        ("a.eaf", "<a>", "cannot be read"),
        ("a.eaf", elan(("head", "", 2, 1)), "runs from 2 to 1 s"),
        ("a.eaf", elan(("head", "", 50, 60)), "no time that this result could see"),
        ("a.boris", boris(1, 2, 3), "starts at 3 s and never stops"),
        ("a.boris", boris(1, 2, file={"1": ["b.mp4", "a.mp4"]}), "count on through 2 videos"),
        ("a.xml", "<annotation/>", "not CVAT"),
        ("a.xml", cvat('<tag label="head" frame="9"/>'), "frame 9"),
        ("a.json", coco("kitchen.png"), "which frame of the video 'kitchen.png'"),
        ("a.json", coco(image_id=2), "image 2"),
        ("a.json", coco(bbox=[5, 5, -9, 9]), "a box runs from"),
        ("a.json", coco(bbox=[0.1, 0.1, 0.2, 0.2]), "in pixels"),
    ],
    ids=lambda value: value[:24],
)
def test_a_bad_coding_names_the_file_and_the_fault(busy, tmp_path, name, text, fault):
    (tmp_path / name).write_text(text)
    with pytest.raises(HeadcamError, match=fault) as raised:
        evaluate(busy, tmp_path / name)
    assert name in str(raised.value)


def real(name, videos=(), **codes):
    return read_coding(FORMATS / name, Names(codes), videos)


@needs_data
def test_a_real_cvat_file():
    coding = real("cvat/annotations.xml", II="head", klhg="face")
    assert coding.keys["frame"].to_list() == [10, 13, 16, 19]
    assert coding.presence["head"].to_list() == [True, True, False, False]
    assert coding.entries[0].heads[0].box == (3, 4, 10, 5)


@needs_data
def test_a_real_elan_file():
    coding = real("elan/sample_3.0.eaf", text="head", **{"words-pos": "face"})
    assert coding.yes["head"].start_s[0] == 2
    assert 0 < coding.yes["face"].total_s == (coding.yes["face"] & coding.yes["head"]).total_s


@needs_data
def test_a_real_datavyu_file():
    name = "datavyu/DatavyuSampleSpreadsheet.opf"
    face = real(name, MomSpeech="face").yes["face"]
    assert (face.start_s[0], face.end_s[0]) == pytest.approx((9.075, 11.855))


@needs_data
def test_a_real_boris_file():
    face = real("boris/test.boris", {"observation #1"}, s="face").yes["face"]
    assert face.end_s.tolist() == [7.75, 16.2, 24.475, 46.1]
    with pytest.raises(HeadcamError, match=r"observations, and \d+ are of this video"):
        real("boris/test.boris", {"video_test_25fps_360s"}, s="face")
