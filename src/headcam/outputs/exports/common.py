"""What the exports share: bouts by tier, and boxes by track."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import polars as pl

from headcam.files import printable
from headcam.measures.rules import WHOLE
from headcam.parts import Part
from headcam.results.storage import Result
from headcam.results.tables import part_numbers

CLASSES = [f"{part.owner}_{part.column_value}" for part in Part]
# A track's number is this times its person, plus its class. Unknown people count from the second.
TRACKS_PER_PERSON, FIRST_UNKNOWN_PERSON = 10, 100_000
CONDITION = "condition"
# The boxes of ten hours are a gigabyte of text, so they are written a piece at a time.
ROWS_PER_PIECE = 50_000


@dataclass(frozen=True, eq=False)
class Tier:
    what: str
    person: int | None
    value: str  # the person's name, or the condition's, or else `what`
    spans_ms: list[list[int]]  # in order, apart, and none empty

    @property
    def name(self) -> str:
        return self.what if self.person is None else f"{self.what}_{self.person}"


def tiers(result: Result) -> Iterator[Tier]:
    """Conditions may overlap, so each has a tier of its own, with its number as `person`."""
    bouts = result.bouts.filter(condition=WHOLE)
    for (what, person), own in bouts.group_by("what", "person", maintain_order=True):
        value = what if person is None else own["person_name"][0] or _unnamed(person, result)
        yield Tier(what, person, value, _milliseconds(own["start_s", "end_s"].to_numpy()))
    for number, (name, windows) in enumerate(result.findings.conditions.items()):
        if name != WHOLE:
            spans_ms = _milliseconds(np.column_stack([windows.start_s, windows.end_s]))
            yield Tier(CONDITION, number, name, spans_ms)


def usable_frames(result: Result) -> pl.DataFrame:
    return result.frames.filter(result.findings.coverage.usable_rows)


def tracked_boxes(result: Result) -> pl.DataFrame:
    """The parts of usable frames, with a `class` from 0 and a `track` unique in its frame."""
    parts = result.parts.filter(pl.col("frame").is_in(usable_frames(result)["frame"].implode()))
    parts = parts.with_columns(pl.Series("class", part_numbers(parts)))
    is_unknown = pl.col("person").is_null() & (pl.col("owner") == "partner")
    slots = (
        parts.with_row_index()
        .filter(is_unknown)
        .select(
            "index",
            slot=pl.col("x1").rank("ordinal").over("frame", "class") + FIRST_UNKNOWN_PERSON - 1,
        )
    )
    person = parts["person"].fill_null(0).cast(pl.Int64).scatter(slots["index"], slots["slot"])
    return parts.with_columns(
        track=person * TRACKS_PER_PERSON + pl.col("class") + 1,
        width=(pl.col("x2") - pl.col("x1")).round(1),
        height=(pl.col("y2") - pl.col("y1")).round(1),
    )


def pieces(table: pl.DataFrame) -> Iterator[pl.DataFrame]:
    """At least one, even of an empty table."""
    for first in range(0, table.height or 1, ROWS_PER_PIECE):
        yield table.slice(first, ROWS_PER_PIECE)


def picture_names(result: Result, frames: pl.Series) -> pl.Series:
    """A still's own name, or the one that tools give a video's frame."""
    if result.findings.is_video:
        return "frame_" + frames.cast(pl.String).str.zfill(6) + ".jpg"
    return result.frames["source"].gather(result.frames["frame"].search_sorted(frames))


def frame_rate_hz(result: Result) -> float:
    """The recording's own mean rate, however few of its frames were analysed."""
    frame, time_s, duration_s = result.frames["frame", "time_s", "duration_s"].row(-1)
    return float(frame / time_s if frame and time_s else 1 / (duration_s or 1))


def first_video(result: Result) -> Path:
    return Path((result.run.get("videos") or [result.run["input"]["path"]])[0])


def without_controls(text: object) -> str:
    """Names can hold control characters; XML and files of lines cannot."""
    return re.sub(r"[\x00-\x1f\ufffe\uffff]", "\ufffd", printable(text))


def _unnamed(person: int, result: Result) -> str:
    """BORIS tells people apart by name alone, and a user may have given this one to another."""
    name = f"person {person}"
    return f"{name} (unnamed)" if name in result.findings.names.values() else name


def _milliseconds(spans_s: np.ndarray) -> list[list[int]]:
    spans_ms = np.round(1000 * spans_s).astype(int)
    return list(spans_ms[spans_ms[:, 1] > spans_ms[:, 0]].tolist())
