import csv
import json
from dataclasses import replace
from pathlib import Path

import polars as pl
import pytest
from made_results import made_result

from headcam import HeadcamError, export_csv, load
from headcam.parts import Part

RESULT = made_result([[(Part.HEAD, [1, 2, 3, 4], 0.5)], []])


def test_a_result_reads_back_whole(tmp_path):
    RESULT.save(tmp_path / "[ü] *")
    loaded = load(tmp_path / "[ü] *")
    assert loaded.frames.equals(RESULT.frames)
    assert loaded.parts.equals(RESULT.parts)
    assert loaded.run == RESULT.run


def test_a_stored_result_of_format_1_opens():
    stored = load(Path(__file__).parent / "stored/result_format_1")
    assert stored.frames["frame"].to_list() == [0, 1, 2]
    assert set(stored.parts["part"]) == {"left_hand", "right_hand", "head"}
    assert stored.parts.schema == RESULT.parts.schema


def test_another_recordings_result_is_never_replaced(tmp_path):
    RESULT.save(tmp_path)
    with pytest.raises(HeadcamError, match="another recording"):
        made_result([[]], source="b.mp4").save(tmp_path)
    assert load(tmp_path).parts.height == 1


@pytest.mark.parametrize("renames_before_the_stop", [0, 1, 5])
def test_an_interrupted_save_keeps_the_names(tmp_path, monkeypatch, renames_before_the_stop):
    RESULT.save(tmp_path)
    people = {"names": {"1": "Mother"}, "merged": {}, "revision": 1}
    named = replace(RESULT, parts=RESULT.parts.clear(), run=RESULT.run | {"people": people})
    rename, allowed = Path.replace, iter(range(renames_before_the_stop))

    def interrupted(self, target):
        if next(allowed, None) is None:
            raise KeyboardInterrupt
        return rename(self, target)

    monkeypatch.setattr(Path, "replace", interrupted)
    with pytest.raises(KeyboardInterrupt):
        named.save(tmp_path)
    monkeypatch.undo()
    assert (tmp_path / "run.json").exists()
    loaded = load(tmp_path)
    assert (loaded.run, loaded.parts.height) == (named.run, 0)
    assert not list(tmp_path.glob(".*"))


def test_a_full_disk_leaves_the_earlier_result(tmp_path, monkeypatch):
    RESULT.save(tmp_path)

    def full(*_):
        raise OSError(28, "No space left on device")

    monkeypatch.setattr(Path, "write_bytes", full)
    with pytest.raises(HeadcamError, match="No space left"):
        RESULT.save(tmp_path)
    assert load(tmp_path).parts.equals(RESULT.parts)


@pytest.mark.parametrize(
    ("file", "content", "fault"),
    [
        ("run.json", json.dumps({"format_version": 2}), "Upgrade"),
        ("run.json", "[]", "damaged"),
        ("parts.parquet", "PAR1", "damaged"),
    ],
)
def test_a_result_that_cannot_be_read_says_why(tmp_path, file, content, fault):
    RESULT.save(tmp_path)
    (tmp_path / file).write_text(content)
    with pytest.raises(HeadcamError, match=fault):
        load(tmp_path)


@pytest.mark.parametrize(
    ("path", "names"), [("out", ["parts.csv", "frames.csv"]), ("x.csv", ["x.csv", "x_frames.csv"])]
)
def test_csv_holds_both_tables(tmp_path, path, names):
    parts, frames = export_csv(RESULT, tmp_path / path)
    assert [parts.name, frames.name] == names
    assert pl.read_csv(parts, schema=RESULT.parts.schema).equals(RESULT.parts)
    assert pl.read_csv(frames, schema=RESULT.frames.schema).equals(RESULT.frames)


@pytest.mark.parametrize(
    ("source", "cell"),
    [("=1+1.mp4", "'=1+1.mp4"), ("-a.mp4", "'-a.mp4"), ('子,"b".mp4', '子,"b".mp4')],
)
def test_a_file_name_stays_text_in_a_spreadsheet(tmp_path, source, cell):
    _, frames = export_csv(made_result([[]], source), tmp_path)
    with frames.open(encoding="utf-8-sig", newline="") as file:
        assert [row["source"] for row in csv.DictReader(file)] == [cell]
