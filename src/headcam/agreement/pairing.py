"""Lines up a coding with a result's frames, or with a second coding."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path, PureWindowsPath

import numpy as np
import polars as pl

from headcam.agreement.coding import FrameCoding, TimeCoding
from headcam.agreement.presence import of_result
from headcam.errors import HeadcamError
from headcam.measures.gaze import MAX_FRAME_AGE_S
from headcam.measures.own_tables import name_key, ways_to_name
from headcam.results.labels import Entry
from headcam.results.matching import Comparison, check_places, compare_row, comparison
from headcam.results.storage import Result

# Two codings of stretches are compared this often.
COMPARING_HZ = 10
NONE = -1


@dataclass(frozen=True, eq=False)
class Paired:
    """The frames of one recording that both speak of, in order."""

    judged: pl.DataFrame
    coded: pl.DataFrame
    boxes: list[Comparison] = field(default_factory=list)
    adapted_on: int = 0  # how many were left out for that


def share_out(coding: FrameCoding, results: Sequence[Result]) -> list[np.ndarray]:
    """Which rows are of each result: by fingerprint, or else by the end of the file's path."""
    files = coding.keys["file"].drop_nulls().unique().to_list()
    if len(results) > 1 and not files:
        raise HeadcamError(f"{coding.path} does not say which recording it is of. Name one result.")
    fits = np.array([_fits(files, result) for result in results]).reshape(len(results), len(files))
    best = (fits > 0) & (fits == fits.max(axis=0))
    is_known = coding.keys["fingerprint"].is_not_null()
    for file in np.array(files, object)[best.sum(axis=0) > 1]:
        if (coding.keys.filter(~is_known)["file"] == file).any():
            raise HeadcamError(f"In {coding.path}, {file!r} fits several results. Add its folder.")
    rows = []
    for result, fit, is_best in zip(results, fits, best, strict=True):
        # Of child1/visit.mp4 and child2/visit.mp4, only the better fit is this video.
        is_best &= (
            fit == fit.max(initial=0)
            if result.findings.is_video and len(result.run.get("videos", ())) < 2
            else True
        )
        own = pl.Series(
            [f for f, chosen in zip(files, is_best, strict=True) if chosen], dtype=pl.String
        )
        by_name = pl.col("file").is_null() | pl.col("file").is_in(own.implode())
        by_content = pl.col("fingerprint") == result.run["input"]["fingerprint"]
        rows.append(np.flatnonzero(coding.keys.select(by_content.fill_null(by_name)).to_series()))
    return rows


def _fits(files: list[str], result: Result) -> list[int]:
    """How many names at the end of each file's path are also those of one of the result's."""
    given, sources = Path(result.run["input"]["path"]), result.frames["source"].unique()
    paths = [given, *map(Path, result.run.get("videos", ()))]
    names = ways_to_name(
        [*paths, *(f / source for source in sources for f in (given, given.parent))]
    )
    parts = (name_key(file).split("/") for file in files)
    return [sum("/".join(own[i:]) in names for i in range(len(own))) for own in parts]


def with_frames(coding: FrameCoding, own: np.ndarray, result: Result) -> Paired:
    keys, frames = coding.keys[own], result.frames
    rows = _rows_of(keys, result, coding.path)
    is_usable = np.append(result.findings.coverage.usable_rows, False)[rows]
    is_learned = np.append(adapted_on(result), False)[rows] & is_usable
    order = np.flatnonzero(is_usable & ~is_learned)
    order = order[np.argsort(rows[order], kind="stable")]
    own, rows = own[order], rows[order]
    if len(twice := rows[1:][np.diff(rows) == 0]):
        number, source = frames["frame", "source"].row(twice[0])
        which = f"frame {number} of {source}" if result.findings.is_video else source
        raise HeadcamError(
            f"{coding.path} has {np.sum(rows == twice[0])} entries for {which}. Keep one."
        )
    entries = [coding.entries[i] for i in own] if coding.entries else []
    check_places(entries, str(coding.path))
    pairs = zip(frames[rows].iter_rows(named=True), entries, strict=False)
    boxes = [compare_row(result, row, entry, str(coding.path)) for row, entry in pairs]
    return Paired(
        of_result(result.findings, rows), coding.presence[own], boxes, int(is_learned.sum())
    )


def with_stretches(coding: TimeCoding, result: Result) -> Paired:
    if not result.findings.is_video:
        raise HeadcamError(
            f"{coding.path} codes times, and stills have none. Give labelled frames."
        )
    time_s = result.frames["time_s"].to_numpy()
    is_coded, is_learned = (
        result.findings.coverage.usable_rows & coding.coded.holds(time_s + 0.0006),
        adapted_on(result),
    )
    rows = np.flatnonzero(is_coded & ~is_learned)
    learned = int(np.sum(is_coded & is_learned))
    return Paired(of_result(result.findings, rows), coding.at(time_s[rows]), adapted_on=learned)


def two_coders(first: FrameCoding | TimeCoding, second: FrameCoding | TimeCoding) -> list[Paired]:
    if isinstance(first, FrameCoding) and isinstance(second, FrameCoding):
        return _two_samples(first, second)
    if isinstance(first, TimeCoding) and isinstance(second, TimeCoding):
        both = first.coded & second.coded
        stretches = (
            np.arange(*pair, 1 / COMPARING_HZ)
            for pair in zip(both.start_s, both.end_s, strict=True)
        )
        time_s = np.concatenate([np.empty(0), *stretches])
        return [Paired(first.at(time_s), second.at(time_s))]
    if isinstance(first, TimeCoding):
        return [Paired(each.coded, each.judged) for each in two_coders(second, first)]
    assert isinstance(second, TimeCoding)
    if first.keys["time_s"].has_nulls() or first.keys["file"].n_unique() > 1:
        raise HeadcamError(
            f"{second.path} codes times in one video, and {first.path} does not. "
            "Compare each with the result instead."
        )
    time_s = first.keys["time_s"].to_numpy()
    rows = np.argsort(time_s)[second.coded.holds(np.sort(time_s))]
    return [Paired(first.presence[rows], second.at(time_s[rows]))]


def _two_samples(first: FrameCoding, second: FrameCoding) -> list[Paired]:
    def told(column: str) -> bool:
        return not (first.keys[column].has_nulls() or second.keys[column].has_nulls())

    name = pl.col("file").str.to_lowercase().str.extract(r"([^\\/]*)$")
    on = [column for column in ("fingerprint", "file", "frame") if told(column)]
    on += ["time_s"] if told("time_s") and "frame" not in on else []
    tables = [
        each.keys.with_columns(name, pl.col("time_s").round(3)).with_row_index()
        for each in (first, second)
    ]
    for coding, table in zip((first, second), tables, strict=True):
        if not on or table[on].is_duplicated().any():
            raise HeadcamError(
                f"The frames of {coding.path} cannot be told apart by what both files give. "
                "Give each a file's name and a frame's number."
            )
    both, pairs = tables[0].join(tables[1], on).sort(on), []
    for _, own in both.group_by(on[0] if len(on) > 1 else pl.lit(0), maintain_order=True):
        one, other = own["index", "index_right"].to_numpy().T
        has_boxes = first.entries and second.entries
        boxes = [
            _between(first.entries[i], second.entries[j])
            for i, j in zip(one, other, strict=True)
            if has_boxes
        ]
        pairs.append(Paired(first.presence[one], second.presence[other], boxes))
    return pairs


def _between(first: Entry, second: Entry) -> Comparison:
    """The first coder's sure marks stand where a result's parts would."""
    marks = [mark for mark in first.marks if not mark.ignore]
    scale = [second.width / first.width, second.height / first.height] * 2
    boxes = np.reshape([mark.box or (mark.point or ()) * 2 for mark in marks], (-1, 4)) * scale
    both = {kind: None for kind in ("hands", "heads") if getattr(first, kind) is None}
    parts = np.array([mark.parts[0] for mark in marks], int)
    return comparison(second.model_copy(update=both), boxes, parts, np.ones(len(marks)))


def _rows_of(keys: pl.DataFrame, result: Result, path: Path) -> np.ndarray:
    """The row of `result.frames` for each, or `NONE`."""
    frames = result.frames
    if not result.findings.is_video:
        return _looked_up(frames["source"].to_list(), keys["file"].fill_null("").to_list())
    if (keys["frame"].is_null() & keys["time_s"].is_null()).any():
        raise HeadcamError(f"An entry of {path} names the video but has no `frame`. Add it.")
    numbers, start_s = frames["frame"].to_numpy(), frames["time_s"].to_numpy()
    wanted, time_s = keys["frame"].fill_null(NONE).to_numpy(), keys["time_s"].to_numpy()
    by_number = np.searchsorted(numbers, wanted).clip(max=len(numbers) - 1)
    by_time = np.searchsorted((start_s[1:] + start_s[:-1]) / 2, time_s)
    is_near = (wanted == NONE) & (np.abs(start_s[by_time] - time_s) <= MAX_FRAME_AGE_S)
    return np.select([numbers[by_number] == wanted, is_near], [by_number, by_time], NONE)


def _looked_up(sources: list[str], files: list[str]) -> np.ndarray:
    """Letter case counts only where two of the stills differ in nothing else."""
    exact = {source: row for row, source in enumerate(sources)}
    loose = {name_key(source): row for source, row in exact.items()}
    names = (PureWindowsPath(file.strip()).name for file in files)
    return np.array([exact.get(name, loose.get(name_key(name), NONE)) for name in names], int)


def adapted_on(result: Result) -> np.ndarray:
    learned = {(file, frame) for file, frame in result.run.get("adapted_on", ())}
    if not learned:
        return np.zeros(result.frames.height, bool)
    frames = result.frames["source", "frame"].iter_rows()
    return np.array([(file, frame) in learned or (file, None) in learned for file, frame in frames])
