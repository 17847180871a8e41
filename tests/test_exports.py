"""Each export, read back. `benchmarks/export_readers.py` has the readers too large for here."""

import csv
import json
import os
import re
from configparser import ConfigParser
from dataclasses import replace
from pathlib import Path
from xml.etree import ElementTree
from zipfile import ZipFile

import polars as pl
import pytest
from made_results import made_result, timed_result
from pycocotools.coco import COCO
from pycocotools.cocoeval import COCOeval
from pympi import Eaf
from xmlschema import XMLSchema

import headcam
from headcam.measures.measuring import with_rules
from headcam.measures.rules import Rules
from headcam.parts import Part

DATA = os.environ.get("HEADCAM_DATA")
OF_BOUTS, OF_BOXES = ["elan", "datavyu", "boris"], ["cvat", "coco", "mot", "via", "csv"]
NAMES = ["=1+1", "<b>", 'a,"b"', "Zoë", "a-b(c)|d\\", "100% {} & 小明"]
HEAD = (Part.HEAD, (100, 200, 150.5, 280), {"person": 1})
HAND = (Part.WEARER_LEFT, (0, 700, 300, 1000))
# A second each. The head leaves and returns, and then a frame is damaged.
SEEN = [[HEAD, HAND], [HEAD], [], [HEAD], "damaged", [HEAD]]
RESULT = timed_result(*((i, 1, seen) for i, seen in enumerate(SEEN)))
HEAD_MS = [(0, 2000), (3000, 4000), (5000, 6000)]
NOTHING = made_result([[], []])


@pytest.fixture
def export(tmp_path):
    return lambda result, to: headcam.export(result, to, tmp_path)[0]


def of_file(result, path):
    run = result.run | {"input": result.run["input"] | {"path": path}}
    return replace(result, frames=result.frames.with_columns(source=pl.lit(path)), run=run)


def as_stills(result, names):
    no_time = pl.lit(None, pl.Float64)
    frames = result.frames.with_columns(source=pl.Series(names), time_s=no_time, duration_s=no_time)
    return replace(result, frames=frames, parts=result.parts.with_columns(time_s=no_time))


def elan_tiers(file):
    eaf = Eaf(file, suppress_version_warning=True)
    return {tier: eaf.get_annotation_data_for_tier(tier) for tier in eaf.get_tier_names()}


def datavyu_columns(file):
    with ZipFile(file) as archive:
        text = archive.read("db").decode("ascii")
    version, *pieces = re.split(r"(\w+) \(MATRIX,true,\)-value\|NOMINAL\n", text)
    assert version == "#4\n"
    return dict(zip(pieces[::2], map(str.splitlines, pieces[1::2]), strict=True))


def boris_times(file, subject, code):
    project = json.loads(file.read_text("ascii"))
    assert code in [each["code"] for each in project["behaviors_conf"].values()]
    assert subject in ["", *(each["name"] for each in project["subjects_conf"].values())]
    (observation,) = project["observations"].values()
    return [event[0] for event in observation["events"] if event[1:3] == [subject, code]]


def cvat_tracks(file):
    return {
        int(track.get("id")): [(int(box.get("frame")), int(box.get("outside"))) for box in track]
        for track in ElementTree.parse(file).iter("track")
    }


def rows_of(file):
    with file.open(encoding="utf-8-sig", newline="") as text:
        return list(csv.DictReader(text))


def mot_heads(file):
    return file.with_name("partner_head.txt").read_text().splitlines()


def mot_sequence(file):
    parser = ConfigParser()
    parser.read(file.with_name("seqinfo.ini"), "utf-8")
    return parser["Sequence"]


def test_elan_has_a_tier_for_each_state_and_person(export):
    tiers = elan_tiers(export(RESULT, "elan"))
    assert tiers["head"] == [(*span, "head") for span in HEAD_MS]
    assert tiers["head_1"] == [(*span, "person 1") for span in HEAD_MS]
    assert tiers["wearer_left_hand"] == [(0, 1000, "wearer_left_hand")]
    assert tiers["could_not_see"] == [(4000, 5000, "could_not_see")]


@pytest.mark.skipif(not DATA, reason="HEADCAM_DATA is not set")
def test_elan_files_fit_the_schema(export):
    schema = XMLSchema(Path(DATA) / "formats/elan/EAFv3.0.xsd", allow="local")
    named = (headcam.edit_people(of_file(RESULT, name), {1: name}) for name in NAMES)
    for result in (RESULT, NOTHING, of_file(RESULT, "a\x01\udcff.mp4"), *named):
        schema.validate(export(result, "elan"), use_location_hints=False)


def test_elan_links_the_video_by_its_plain_path(export, tmp_path):
    video = tmp_path / "Zoë at home.mp4"
    media = ElementTree.parse(export(of_file(RESULT, str(video)), "elan")).find(
        "*/MEDIA_DESCRIPTOR"
    )
    assert media.get("MEDIA_URL") == f"file:///{video.as_posix().lstrip('/')}"
    assert media.get("RELATIVE_MEDIA_URL") == "./Zoë at home.mp4"


def test_datavyu_cells_have_clock_times(export):
    file = export(timed_result((3723.004, 0.5, [HEAD])), "datavyu")
    assert datavyu_columns(file)["head_1"] == ["01:02:03:004,01:02:03:504,(person 1)"]
    with ZipFile(file) as archive:
        assert archive.read("project").startswith(b"!project\n")


def test_boris_states_start_and_stop(export):
    file = export(RESULT, "boris")
    assert boris_times(file, "person 1", "head") == [0, 2, 3, 4, 5, 6]
    assert boris_times(file, "", "could_not_see") == [4, 5]


def test_a_name_like_anothers_number_does_not_mix_their_bouts(export):
    other = (Part.HEAD, (500, 200, 550, 280), {"person": 2})
    result = timed_result((0, 1, [HEAD]), (1, 1, [HEAD, other]), (2, 1, [other]))
    file = export(headcam.edit_people(result, {1: "person 2"}), "boris")
    assert boris_times(file, "person 2", "head") == [0, 2]
    assert boris_times(file, "person 2 (unnamed)", "head") == [1, 3]


def test_a_cvat_track_goes_outside_whenever_its_part_leaves(export):
    file = export(RESULT, "cvat")
    head = [(0, 0), (1, 0), (2, 1), (3, 0), (4, 1), (5, 0)]
    assert cvat_tracks(file) == {1: [(0, 0), (1, 1)], 15: head}
    box = ElementTree.parse(file).find("track[@label='partner_head']/box")
    assert [float(box.get(name)) for name in ("xtl", "ytl", "xbr", "ybr")] == [100, 200, 150.5, 280]


def test_coco_has_empty_frames_but_no_damaged_ones(export):
    coco = COCO(export(RESULT, "coco"))
    assert [image["frame"] for image in coco.imgs.values()] == [0, 1, 2, 3, 5]
    head = coco.anns[1]
    assert (head["bbox"], head["area"]) == ([100, 200, 50.5, 80], 4040)
    assert coco.cats[head["category_id"]]["name"] == "partner_head"
    assert coco.imgs[head["image_id"]]["file_name"] == "frame_000000.jpg"


def test_pycocotools_scores_a_real_result_against_itself(sample_result, export):
    coco = COCO(export(sample_result, "coco"))
    assert len(coco.anns) == sample_result.parts.height
    scores = COCOeval(coco, coco.loadRes([dict(box) for box in coco.anns.values()]), "bbox")
    scores.evaluate()
    scores.accumulate()
    scores.summarize()
    assert scores.stats[0] == pytest.approx(1)


def test_mot_counts_frames_and_pixels_from_one(export):
    file = export(RESULT, "mot")
    assert file.read_text() == "1,1,1.0,701.0,300.0,300.0,0.9,-1,-1,-1\n"
    assert mot_heads(file) == [f"{n},15,101.0,201.0,50.5,80.0,0.9,-1,-1,-1" for n in (1, 2, 4, 6)]
    assert mot_sequence(file)["seqLength"] == "6"


def test_via_numbers_the_regions_of_each_frame(export):
    rows = rows_of(export(RESULT, "via"))
    assert [row["region_id"] + row["region_count"] for row in rows] == ["02", "12", *["01"] * 3]
    shape = {"name": "rect", "x": 100, "y": 200, "width": 50.5, "height": 80}
    assert json.loads(rows[0]["region_shape_attributes"]) == shape
    region = {"track": 15, "person_name": "", "confidence": 0.9, "part": "partner_head"}
    assert json.loads(rows[0]["region_attributes"]) == region


def test_a_lowered_rate_keeps_the_videos_frame_numbers(export):
    result = timed_result(*((i, 1, [HEAD]) for i in range(3)))
    frames, parts = (t.with_columns(pl.col("frame") * 30) for t in (result.frames, result.parts))
    result = replace(result, frames=frames, parts=parts)
    assert elan_tiers(export(result, "elan"))["head"] == [(0, 3000, "head")]
    assert cvat_tracks(export(result, "cvat")) == {15: [(0, 0), (1, 1), (30, 0), (31, 1), (60, 0)]}
    assert list(COCO(export(result, "coco")).imgs) == [1, 31, 61]
    assert rows_of(export(result, "via"))[1]["filename"] == "frame_000030.jpg"
    file = export(result, "mot")
    assert [line.split(",")[0] for line in mot_heads(file)] == ["1", "31", "61"]
    assert (mot_sequence(file)["frameRate"], mot_sequence(file)["seqLength"]) == ("30", "61")


def test_excluded_time_has_no_bouts_and_no_boxes(export):
    result = headcam.measure(RESULT, excluded=((1, 4),))
    tiers = elan_tiers(export(result, "elan"))
    assert tiers["head"] == [(0, 1000, "head"), (5000, 6000, "head")]
    assert tiers["could_not_see"] == [(1000, 5000, "could_not_see")]
    assert cvat_tracks(export(result, "cvat"))[15] == [(0, 0), (1, 1), (5, 0)]
    assert list(COCO(export(result, "coco")).imgs) == [1, 6]
    assert len(mot_heads(export(result, "mot"))) == 2
    assert len(rows_of(export(result, "via"))) == 3


def test_unknown_people_never_share_a_track_in_a_frame(export):
    right, left = ((Part.HEAD, (x, 0, x + 50, 50)) for x in (800, 400))
    result = timed_result((0, 1, [right, HEAD, left]))
    tracks = [line.split(",")[1] for line in mot_heads(export(result, "mot"))]
    assert tracks == ["1000015", "15", "1000005"]
    assert [tier for tier in elan_tiers(export(result, "elan")) if "head_" in tier] == ["head_1"]


def test_overlapping_conditions_each_have_a_tier(export):
    intervals = ((0, 1.5, "play"), (1, 9, "two\nlines"), (3, 4, "play"), (20, 30, "too late"))
    result = with_rules(RESULT, Rules(intervals=intervals))
    tiers = elan_tiers(export(result, "elan"))
    assert tiers["head"] == [(*span, "head") for span in HEAD_MS]
    assert tiers["condition_1"] == [(0, 1500, "play"), (3000, 4000, "play")]
    assert tiers["condition_3"] == []
    cell = "00:00:01:000,00:00:06:000,(two{REPLACEMENT CHARACTER}lines)"
    assert datavyu_columns(export(result, "datavyu"))["condition_2"] == [cell]
    assert boris_times(export(result, "boris"), "", "condition play") == [0, 1.5, 3, 4]


@pytest.mark.parametrize("name", NAMES)
def test_stills_keep_their_names(name, export):
    names = [f"{name}.jpg", "empty.jpg", "unreadable.jpg"]
    seen = timed_result((0, 1, [HEAD, HAND]), (1, 1, []), (2, 1, "unreadable"))
    result = as_stills(seen, names)
    images = ElementTree.parse(export(result, "cvat")).findall("image")
    assert [(image.get("name"), len(image)) for image in images] == [(names[0], 2), (names[1], 0)]
    images = json.loads(export(result, "coco").read_bytes())["images"]
    assert [image["file_name"] for image in images] == names[:2]
    assert rows_of(export(result, "via"))[0]["filename"] == names[0].replace("=", "'=")
    assert len(mot_heads(export(result, "mot"))) == 1


@pytest.mark.parametrize("to", OF_BOUTS)
def test_stills_have_no_bouts(to, export):
    with pytest.raises(headcam.HeadcamError, match="Stills have no times"):
        export(as_stills(NOTHING, ["a.jpg", "b.jpg"]), to)


@pytest.mark.parametrize("result", [NOTHING, made_result([[]])], ids=["two frames", "one"])
def test_a_result_with_no_parts_gives_empty_files(result, export):
    assert not any(elan_tiers(export(result, "elan")).values())
    assert datavyu_columns(export(result, "datavyu")) == {}
    assert json.loads(export(result, "boris").read_bytes())["observations"]["a.mp4"]["events"] == []
    assert cvat_tracks(export(result, "cvat")) == {}
    assert COCO(export(result, "coco")).anns == {}
    assert rows_of(export(result, "via")) == rows_of(export(result, "csv")) == []
    file = export(result, "mot")
    assert (mot_heads(file), mot_sequence(file)["frameRate"]) == ([], "30")


@pytest.mark.parametrize("to", OF_BOXES)
def test_empty_stills_and_a_wholly_excluded_video_can_be_exported(to, export):
    assert export(as_stills(NOTHING, ["a.jpg", "b.jpg"]), to).exists()
    assert export(headcam.measure(RESULT, excluded=((0, 6),)), to).exists()


@pytest.mark.parametrize("name", NAMES)
def test_names_stay_text(name, export):
    result = headcam.edit_people(of_file(RESULT, name), {1: name})
    result = with_rules(result, Rules(intervals=((0, 1, name),)))
    tiers = elan_tiers(export(result, "elan"))
    assert tiers["head_1"][0][2] == tiers["condition_1"][0][2] == name
    file = export(result, "boris")
    assert len(boris_times(file, name, "head")) == 6
    assert json.loads(file.read_bytes())["project_name"] == Path(name).name
    cvat = ElementTree.parse(export(result, "cvat"))
    assert cvat.findtext("track[@id='15']/box/attribute") == name
    assert cvat.findtext("meta/task/name") == Path(name).name
    # pycocotools reads in the system's own character set.
    coco = json.loads(export(result, "coco").read_text("ascii"))
    assert coco["annotations"][0]["attributes"]["person_name"] == name
    assert mot_sequence(export(result, "mot"))["name"] == Path(name).name
    assert json.loads(rows_of(export(result, "via"))[0]["region_attributes"])["person_name"] == name
    assert rows_of(export(result, "csv"))[0]["person_name"] == name.replace("=", "'=")


@pytest.mark.parametrize(
    ("name", "value"),
    [
        ("=1+1", "=1+1"),
        ("<b>", "<b>"),
        ('a,"b"', r'a\,"b"'),
        ("Zoë", "Zo{LATIN SMALL LETTER E WITH DIAERESIS}"),
        ("a-b(c)|d\\", r"a\-b\(c\)\|d\\"),
    ],
)
def test_datavyu_names_are_escaped(name, value, export):
    columns = datavyu_columns(export(headcam.edit_people(RESULT, {1: name}), "datavyu"))
    assert columns["head_1"][0] == f"00:00:00:000,00:00:02:000,({value})"


def test_coding_in_an_earlier_export_is_kept(export, tmp_path):
    for number in (1, 2):
        file = export(RESULT, "elan")
        eaf = Eaf(file, suppress_version_warning=True)
        eaf.add_tier(f"coder {number}")
        eaf.to_file(tmp_path / "edited.eaf")
        (tmp_path / "edited.eaf").replace(file)
        assert headcam.export(RESULT, "elan", file) == [
            file,
            file.with_stem(f"bouts.before-{number}"),
        ]
    assert "coder 1" in elan_tiers(tmp_path / "bouts.before-1.eaf")
    assert "coder 2" in elan_tiers(tmp_path / "bouts.before-2.eaf")
    assert "coder 2" not in elan_tiers(file)


@pytest.mark.parametrize("to", OF_BOUTS)
def test_an_unchanged_export_is_not_kept_twice(to, tmp_path):
    assert headcam.export(RESULT, to, tmp_path) == headcam.export(RESULT, to, tmp_path)


@pytest.mark.parametrize(
    ("to", "name", "message"),
    [
        ("excel", "a", "no format 'excel'"),
        ("via", "bouts.csv", "part of a result"),
        ("elan", "a.mp4", "another kind of file"),
    ],
)
def test_a_wrong_choice_overwrites_nothing(to, name, message, tmp_path):
    for file in ("run.json", name):
        (tmp_path / file).write_text("mine")
    with pytest.raises(headcam.HeadcamError, match=message):
        headcam.export(RESULT, to, tmp_path / name)
    assert (tmp_path / name).read_text() == "mine"


@pytest.mark.parametrize("to", ["cvat", "coco", "via"])
def test_writing_in_pieces_changes_nothing(export, monkeypatch, to):
    whole = export(RESULT, to).read_bytes()
    monkeypatch.setattr("headcam.outputs.exports.common.ROWS_PER_PIECE", 2)
    assert export(RESULT, to).read_bytes() == whole
