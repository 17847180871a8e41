"""Finds which result, and which of its frames, each row of a coding is of."""

import re
from collections.abc import Sequence
from pathlib import Path, PureWindowsPath

import numpy as np
import polars as pl

from headcam.agreement.coding import FrameCoding
from headcam.errors import HeadcamError
from headcam.measures.gaze import MAX_FRAME_AGE_S
from headcam.measures.own_tables import name_key, ways_to_name
from headcam.results.storage import Result

NONE = -1


def is_fingerprint(text: str | None) -> bool:
    """One of ours, since a lab's files may use the key for something else."""
    return bool(text and re.fullmatch("[0-9a-f]{64}", text))


def share_out(coding: FrameCoding, results: Sequence[Result]) -> list[np.ndarray]:
    """Which rows are of each result: by fingerprint, or else by the end of the file's path."""
    keys = coding.keys
    if len(results) > 1 and keys["file"].has_nulls():
        raise HeadcamError(f"{coding.path} does not say which recording it is of. Name one result.")
    prints = [each for each in keys["fingerprint"].unique() if is_fingerprint(each)]
    has_print = pl.col("fingerprint").is_in(prints).fill_null(False)
    files = keys.filter(~has_print)["file"].drop_nulls().unique(maintain_order=True).to_list()
    fits = np.array([_fits(files, result) for result in results], int)
    rows = []
    for result, fit in zip(results, fits, strict=True):
        is_best = (fit > 0) & (fit == fits.max(axis=0))
        if result.findings.is_video and result.frames["source"].n_unique() == 1:
            # Of child1/visit.mp4 and child2/visit.mp4, only the better fit is this video.
            is_best &= fit == fit.max(initial=0)
        own = [file for file, chosen in zip(files, is_best, strict=True) if chosen]
        by_name = pl.col("file").is_in(own).fill_null(True)
        by_content = pl.col("fingerprint") == result.run["input"]["fingerprint"]
        is_own = keys.select(pl.when(has_print).then(by_content).otherwise(by_name))
        rows.append(np.flatnonzero(is_own.to_series()))
    for row in np.flatnonzero(np.bincount(np.concatenate(rows)) > 1)[:1].tolist():
        raise HeadcamError(
            f"In {coding.path}, {keys['file'][row]!r} fits several results. Add its folder to its "
            "name, or give only one result of each recording."
        )
    return rows


def _fits(files: list[str], result: Result) -> list[int]:
    """How many names at the end of each file's path are also those of one of the result's."""
    given, sources = Path(result.run["input"]["path"]), result.frames["source"].unique()
    paths = [given, *map(Path, result.run.get("videos", ()))]
    paths += [folder / source for source in sources for folder in (given, given.parent)]
    names, parts = ways_to_name(paths), (name_key(file).split("/") for file in files)
    return [sum("/".join(own[i:]) in names for i in range(len(own))) for own in parts]


def rows_of(keys: pl.DataFrame, result: Result, path: Path) -> np.ndarray:
    """The row of `result.frames` for each, or `NONE`."""
    frames, files = result.frames, keys["file"].fill_null("").to_list()
    if not result.findings.is_video:
        return _looked_up(frames["source"].to_list(), files)
    if (keys["frame"].is_null() & keys["time_s"].is_null()).any():
        raise HeadcamError(f"An entry of {path} names the video but has no `frame`. Add it.")
    numbers, wanted = frames["frame"].to_numpy(), keys["frame"].fill_null(NONE).to_numpy()
    rows = np.searchsorted(numbers, wanted).clip(max=len(numbers) - 1)
    rows[numbers[rows] != wanted] = NONE
    time_s = keys["time_s"].to_numpy()[wanted == NONE]
    rows[wanted == NONE] = _nearest(frames["time_s"].to_numpy(), time_s)
    # Frames count on through a recording's videos, so one counted within its own is another.
    if len(videos := frames["source"].unique().to_list()) > 1:
        named, found = (
            _looked_up(videos, own) for own in (files, frames["source"][rows].to_list())
        )
        rows[(named != NONE) & (named != found)] = NONE
    return rows


def _nearest(start_s: np.ndarray, time_s: np.ndarray) -> np.ndarray:
    """Where more times were coded than frames analysed, each frame takes its nearest."""
    rows = np.searchsorted((start_s[1:] + start_s[:-1]) / 2, time_s)
    apart_s = np.abs(start_s[rows] - time_s)
    order = np.argsort(apart_s, kind="stable")
    is_nearest = np.isin(np.arange(len(rows)), order[np.unique(rows[order], return_index=True)[1]])
    return np.where(is_nearest & (apart_s <= MAX_FRAME_AGE_S), rows, NONE)


def _looked_up(sources: list[str], files: list[str]) -> np.ndarray:
    """Letter case counts only where two of the sources differ in nothing else."""
    exact = {source: row for row, source in enumerate(sources)}
    loose = {name_key(source): row for source, row in exact.items()}
    names = {file: file_name(file) for file in set(files)}
    row_of = {file: exact.get(n, loose.get(name_key(n), NONE)) for file, n in names.items()}
    return np.array([row_of[file] for file in files], int)


def file_name(path: str) -> str:
    return PureWindowsPath(path.strip()).name


def were_learned(result: Result, frames: pl.DataFrame) -> np.ndarray:
    """Whether its profile learned from each of these, given by file and frame."""
    taught, own = result.run.get("adapted_on", ()), result.run["input"]["fingerprint"]
    learned = {(name_key(file_name(file)), frame) for file, frame, _ in taught}
    renamed = {frame for _, frame, fingerprint in taught if fingerprint == own}
    if not learned:
        return np.zeros(frames.height, bool)
    key_of = {file: name_key(file_name(file or "")) for file in frames[:, 0].unique()}
    keys = ((key_of[file], frame) for file, frame in frames.iter_rows())
    return np.array(
        [k in learned or (k[0], None) in learned or k[1] in renamed for k in keys], bool
    )
