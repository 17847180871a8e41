import csv
from dataclasses import replace

import polars as pl
import pytest
from made_results import made_result

from headcam import HeadcamError, edit_people, export_csv, list_people, load
from headcam.parts import Part
from headcam.results.storage import free_folder


def result_with(people_by_frame):
    result = made_result(
        [[(Part.HEAD, [0, 0, 9, 9], 1 / person) for person in people] for people in people_by_frame]
    )
    numbers = pl.Series([person for people in people_by_frame for person in people], dtype=pl.Int32)
    return replace(result, parts=result.parts.with_columns(person=numbers, tracked_person=numbers))


RESULT = result_with([[1, 2]] * 40 + [[1, 3]] * 2 + [[3]] * 5 + [[4]])


def listed(result):
    return list_people(result)["person", "name", "frames"].rows()


def test_names_and_merges_are_stored_build_on_each_other_and_can_be_undone(tmp_path):
    edit_people(RESULT, {3: " Zoë  子 "}).save(tmp_path)
    edit_people(load(tmp_path), merge=[[4, 3]]).save(tmp_path)
    edit_people(load(tmp_path), {2: "Sam"}, merge=[[4, 1]]).save(tmp_path)
    assert listed(load(tmp_path)) == [(1, "Zoë 子", 48), (2, "Sam", 40)]
    assert listed(edit_people(tmp_path, {2: None}))[1] == (2, None, 40)
    edit_people(load(tmp_path), reset=True).save(tmp_path)
    assert load(tmp_path).parts.equals(RESULT.parts)


def test_a_moment_of_two_boxes_leaves_the_likelier_as_the_person():
    merged = edit_people(RESULT, merge=[[1, 3]])
    assert merged.parts.filter(frame=40)["person"].to_list() == [1, None]


@pytest.mark.parametrize(
    ("edits", "fault"),
    [
        ({"merge": [[1, 2]]}, "together in 40 frames"),
        ({"merge": [[1, 4], [2, 4]]}, "together"),
        ({"merge": [1, 3]}, "two numbers"),
        ({"merge": [[1, 4]], "names": {1: "Sam", 4: "Kim"}}, "one name"),
        ({"names": {1: float("nan")}}, "not text"),
        ({"names": {9: "Sam"}}, "no person 9"),
        ({"names": {1: "Sam", 2: "sam"}}, "--merge 1,2"),
        ({"names": {1: "a\x1b[2J"}}, "not plain text"),
    ],
)
def test_a_senseless_edit_is_refused(edits, fault):
    with pytest.raises(HeadcamError, match=fault):
        edit_people(RESULT, **edits)


def test_merging_two_named_people_needs_the_name_to_keep():
    named = edit_people(RESULT, {1: "Sam", 4: "Kim"})
    with pytest.raises(HeadcamError, match="'Kim' and 'Sam'"):
        edit_people(named, merge=[[1, 4]])
    assert listed(edit_people(named, {4: "Kim"}, [[1, 4]]))[0] == (1, "Kim", 43)


def test_a_new_analysis_never_replaces_a_users_names(tmp_path):
    edit_people(RESULT, {1: "Sam"}).save(tmp_path / "a")
    assert free_folder(tmp_path / "a", RESULT) == tmp_path / "a-2"
    with pytest.raises(HeadcamError, match="named"):
        RESULT.save(tmp_path / "a")
    with pytest.raises(HeadcamError, match="Load it again"):
        edit_people(RESULT, {2: "Kim"}).save(tmp_path / "a")


@pytest.mark.parametrize(("name", "cell"), [("=1+1", "'=1+1"), ('子,"b"', '子,"b"')])
def test_a_name_stays_text_in_a_spreadsheet(tmp_path, name, cell):
    parts, _ = export_csv(edit_people(RESULT, {1: name}), tmp_path)
    with parts.open(encoding="utf-8-sig", newline="") as file:
        assert next(csv.DictReader(file))["person_name"] == cell
