"""Names and merges a result's people. The analysis's own numbers stay in `tracked_person`."""

from collections.abc import Collection, Iterable, Mapping
from dataclasses import replace
from numbers import Integral
from unicodedata import category, normalize

import numpy as np
import polars as pl

from headcam.errors import HeadcamError
from headcam.files import StrPath
from headcam.results.storage import EDITS_KEY, Result, as_result, edits_of
from headcam.results.tables import part_numbers
from headcam.scene.owners import NOBODY
from headcam.scene.people import one_each

MAX_NAME_LENGTH = 100
# One head can have two boxes for a moment. For longer than this they are two people's.
MAX_TOGETHER_S = 1.0


def list_people(result: Result | StrPath) -> pl.DataFrame:
    """A row for each person: their name, and when and in how many frames their head is in view."""
    result = as_result(result)
    heads = result.parts.filter(pl.col("person").is_not_null(), part="head")
    return (
        heads.group_by("person")
        .agg(
            name=pl.col("person_name").first(),
            frames=pl.len(),
            first_frame=pl.col("frame").min(),
            first_s=pl.col("time_s").min(),
            last_s=pl.col("time_s").max(),
        )
        .sort("person")
    )


def edit_people(
    result: Result | StrPath,
    names: Mapping[int, str | None] | None = None,
    merge: Iterable[Collection[int]] = (),
    reset: bool = False,
) -> Result:
    """A copy with people merged and then named. `reset` first undoes all earlier edits.

    Each group in `merge` takes its lowest number. An empty name removes the name.
    """
    result = as_result(result)
    edits = edits_of({} if reset else result.run)
    tracked = result.parts["tracked_person"].drop_nulls().unique().sort()
    person_of = {number: edits.merged.get(number, number) for number in tracked}
    name_of = edits.names

    def current(number: int) -> int:
        if not isinstance(number, Integral) or number not in person_of:
            known = f"1 to {tracked[-1]}" if len(tracked) else "none"
            raise HeadcamError(f"This result has no person {number!r}. Its numbers: {known}.")
        return int(person_of[number])

    for group in merge:
        if not isinstance(group, Collection) or len(group) < 2:
            raise HeadcamError("Each merge needs two numbers or more: --merge 1,3 or [[1, 3]].")
        people = sorted(set(map(current, group)))
        person_of = {n: people[0] if p in people else p for n, p in person_of.items()}
        _check_apart(result, {n for n, p in person_of.items() if p == people[0]}, people)
        had = {name_of.pop(person) for person in people if name_of.get(person)}
        if len(had) > 1 and not any(current(number) == people[0] for number in names or {}):
            raise HeadcamError(
                f"{' and '.join(map(repr, sorted(had)))} would become one person. "
                f"Give the name for person {people[0]} as you merge them."
            )
        name_of[people[0]] = min(had, default="")
    given = {(current(number), _checked(name)) for number, name in (names or {}).items()}
    if len(dict(given)) < len(given):
        raise HeadcamError("Merged numbers are one person, with one name. Give only one.")
    name_of = {person: name for person, name in sorted((name_of | dict(given)).items()) if name}
    _check_distinct(name_of)
    stored = {
        "names": {str(person): name for person, name in name_of.items()},
        "merged": {str(number): person for number, person in person_of.items() if number != person},
        "revision": edits_of(result.run).revision + 1,
    }
    parts = _renumbered(result.parts, person_of, name_of)
    return replace(result, parts=parts, run=result.run | {EDITS_KEY: stored}).with_gaze_targets()


def _renumbered(
    parts: pl.DataFrame, person_of: dict[int, int], name_of: dict[int, str]
) -> pl.DataFrame:
    person = parts["tracked_person"].replace(person_of).fill_null(NOBODY).to_numpy()
    frame, probability = parts["frame"].to_numpy(), parts["probability"].to_numpy()
    column = pl.Series(one_each(person, frame, part_numbers(parts), probability), dtype=pl.Int32)
    return parts.with_columns(
        person=column.replace(NOBODY, None),
        person_name=column.replace_strict(name_of, default=None, return_dtype=pl.String),
    )


def _check_apart(result: Result, tracked: set[int], people: list[int]) -> None:
    heads = result.parts.filter(pl.col("tracked_person").is_in(tracked), part="head")
    together = heads.filter(pl.col("frame").is_duplicated())["frame"].unique().sort()
    steps_s = result.frames["time_s"].diff().drop_nulls().to_numpy()
    if len(together) and (not len(steps_s) or len(together) * np.median(steps_s) > MAX_TOGETHER_S):
        raise HeadcamError(
            f"People {', '.join(map(str, people))} cannot be one: two of them are in view together "
            f"in {len(together):,} frames, from frame {together[0]}. Check the overlay."
        )


def _checked(name: str | None) -> str:
    if not isinstance(name, str | None):
        raise HeadcamError(f"The name {name!r} is not text. Give text, or None for no name.")
    name = normalize("NFC", " ".join((name or "").split()))
    if len(name) > MAX_NAME_LENGTH or any(category(c) in ("Cc", "Cs") for c in name):
        raise HeadcamError(
            f"The name {name[:30]!r} is not plain text of at most {MAX_NAME_LENGTH} characters. "
            "Choose another."
        )
    return name


def _check_distinct(name_of: dict[int, str]) -> None:
    first_with: dict[str, int] = {}
    for person, name in name_of.items():
        if (other := first_with.setdefault(name.casefold(), person)) != person:
            raise HeadcamError(
                f"People {other} and {person} would both be {name!r}. "
                f"If they are one person, merge them (--merge {other},{person})."
            )
