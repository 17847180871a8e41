"""Lines up a coding with a result's frames, or with a second coding."""

from dataclasses import dataclass, field, replace

import numpy as np
import polars as pl

from headcam.agreement.coding import FrameCoding, TimeCoding
from headcam.agreement.locating import is_fingerprint, rows_of, share_out, were_learned
from headcam.agreement.presence import ROUNDING_S, of_bouts, of_frames
from headcam.errors import HeadcamError
from headcam.measures.own_tables import name_key
from headcam.results.footage import rotation_of
from headcam.results.labels import Entry
from headcam.results.matching import Comparison, check_places, compare_row, comparison
from headcam.results.storage import Result

__all__ = ["Paired", "adapted_on", "share_out", "two_coders", "with_frames", "with_stretches"]

# Two codings of stretches are compared this often.
COMPARING_HZ = 10


@dataclass(frozen=True, eq=False)
class Paired:
    """The frames of one recording that both speak of, in order."""

    judged: pl.DataFrame
    coded: pl.DataFrame
    rows: np.ndarray  # of the result's frames, or of whatever else counts them
    boxes: list[Comparison] = field(default_factory=list)
    adapted_on: int = 0  # how many were left out for that
    everywhere: pl.DataFrame | None = None  # as `judged`, for all the result's frames


def adapted_on(result: Result) -> np.ndarray:
    """Whether its profile learned from each of its frames."""
    return were_learned(result, result.frames["source", "frame"])


def with_frames(coding: FrameCoding, own: np.ndarray, result: Result) -> Paired:
    """`own` are the coding's rows that are of this result."""
    keys, frames = coding.keys[own], result.frames
    rows = rows_of(keys, result, coding.path)
    is_usable = np.append(result.findings.coverage.usable_rows, False)[rows]
    # By the coding's name for the file too, in case that was renamed after adapting.
    is_learned = adapted_on(result)[rows] | were_learned(result, keys["file", "frame"])
    order = np.flatnonzero(is_usable & ~is_learned)
    order = order[np.argsort(rows[order], kind="stable")]
    own, rows = own[order], rows[order]
    for row in rows[1:][np.diff(rows) == 0].tolist():
        number, source = frames["frame", "source"].row(row)
        which = f"frame {number} of {source}" if result.findings.is_video else source
        count = np.sum(rows == row)
        raise HeadcamError(f"{coding.path} has {count} entries for {which}. Keep one.")
    entries = [coding.entries[i] for i in own] if coding.entries else []
    _check_turn(entries, result, coding)
    check_places(entries, str(coding.path))
    pairs = zip(frames[rows].iter_rows(named=True), entries, strict=False)
    boxes = [compare_row(result, row, entry, str(coding.path)) for row, entry in pairs]
    everywhere = of_frames(result.findings)
    learned = int(np.sum(is_usable & is_learned))
    return Paired(everywhere[rows], coding.presence[own], rows, boxes, learned, everywhere)


def _check_turn(entries: list[Entry], result: Result, coding: FrameCoding) -> None:
    analysed_deg = rotation_of(result)
    for entry in entries:
        if is_fingerprint(entry.fingerprint) and (entry.rotate_deg - analysed_deg) % 360:
            raise HeadcamError(
                f"{coding.path} was coded on frames turned by {entry.rotate_deg}°, and this result "
                f"is of frames turned by {analysed_deg}°. Analyse the recording as it was coded."
            )


def with_stretches(coding: TimeCoding, result: Result) -> Paired:
    """People code bouts and not each flicker, so the result's bouts stand against theirs."""
    findings = result.findings
    if not findings.is_video:
        raise HeadcamError(f"{coding.path} codes times, and stills have none. Give coded frames.")
    time_s, is_learned = result.frames["time_s"].to_numpy(), adapted_on(result)
    is_coded = findings.coverage.usable_rows & coding.coded.holds(time_s + ROUNDING_S)
    rows, learned = np.flatnonzero(is_coded & ~is_learned), int(np.sum(is_coded & is_learned))
    everywhere = of_bouts(findings, coding.yes)
    judged = everywhere[rows] if everywhere.width else everywhere
    return Paired(judged, coding.at(time_s[rows]), rows, [], learned, everywhere)


def two_coders(first: FrameCoding | TimeCoding, second: FrameCoding | TimeCoding) -> list[Paired]:
    if isinstance(first, FrameCoding):
        if isinstance(second, FrameCoding):
            return _two_samples(first, second)
        return [_sample_and_stretches(first, second)]
    if isinstance(second, FrameCoding):
        pair = _sample_and_stretches(second, first)
        return [replace(pair, judged=pair.coded, coded=pair.judged)]
    both = first.coded & second.coded
    rows = np.arange(np.ceil(both.end_s.max(initial=0) * COMPARING_HZ), dtype=int)
    rows = rows[both.holds(rows / COMPARING_HZ + ROUNDING_S)]
    return [Paired(first.at(rows / COMPARING_HZ), second.at(rows / COMPARING_HZ), rows)]


def _sample_and_stretches(sample: FrameCoding, stretches: TimeCoding) -> Paired:
    if sample.keys["time_s"].has_nulls() or sample.keys["file"].n_unique() > 1:
        raise HeadcamError(
            f"{stretches.path} codes times in one video, and {sample.path} does not. "
            "Compare each with the result instead."
        )
    time_s = sample.keys["time_s"].to_numpy()
    own = np.argsort(time_s)[stretches.coded.holds(np.sort(time_s) + ROUNDING_S)]
    return Paired(sample.presence[own], stretches.at(time_s[own]), time_s[own] * COMPARING_HZ)


def _two_samples(first: FrameCoding, second: FrameCoding) -> list[Paired]:
    if not (first.keys["frame"].has_nulls() and second.keys["frame"].has_nulls()):
        first, second = first.in_video(), second.in_video()
    one, other = _shared_keys(first, second)
    on = one.columns
    both = one.with_row_index("first").join(other.with_row_index("second"), on).sort(on)
    recording, pairs = on[0] if len(on) > 1 else pl.lit(0), []
    for _, own in both.group_by(recording, maintain_order=True):
        these, those = own["first", "second"].to_numpy().T
        boxes = [
            _between(first.entries[i], second.entries[j])
            for i, j in zip(these, those, strict=True)
            if first.entries and second.entries
        ]
        rows = own[on[-1]].to_numpy() if on[-1] in ("frame", "time_s") else np.arange(own.height)
        pairs.append(Paired(first.presence[these], second.presence[those], rows, boxes))
    return pairs


def _shared_keys(*codings: FrameCoding) -> list[pl.DataFrame]:
    """What both say of which frame each row is, the recording first."""
    on = [c for c in codings[0].keys.columns if not any(o.keys[c].has_nulls() for o in codings)]
    on = [column for column in on if column != "time_s" or "frame" not in on]
    if not all(is_fingerprint(f) for each in codings for f in each.keys["fingerprint"].unique()):
        on = [column for column in on if column != "fingerprint"]
    paths = [{f: name_key(f).split("/") for f in c.keys["file"].unique() if f} for c in codings]

    def endings(own: dict[str, list[str]], depth: int) -> dict[str, str]:
        return {file: "/".join(parts[-depth:]) for file, parts in own.items()}

    # The coders' folders may differ, so only as much of a path counts as tells the files apart.
    depth = 1
    while "fingerprint" not in on and any(
        len(set(endings(own, depth).values())) < len(set(map(tuple, own.values()))) for own in paths
    ):
        depth += 1
    tables = []
    for coding, own in zip(codings, paths, strict=True):
        file, time_s = pl.col("file").replace(endings(own, depth)), pl.col("time_s").round(3)
        tables.append(coding.keys.with_columns(file, time_s).select(on))
        if not on or tables[-1].is_duplicated().any() or (len(own) > 1 and "file" not in on):
            raise HeadcamError(
                f"The frames of {coding.path} cannot be told apart by what both files give. "
                "In both, give each frame once, with its file's name and its number."
            )
    return tables


def _between(first: Entry, second: Entry) -> Comparison:
    """The first coder's marks stand where a result's parts would, if they are as definite."""
    marks, unscored = [], dict[str, None]()
    for kind, own in (("hands", first.hands), ("heads", first.heads)):
        if own is None or any(m.ignore or not m.box or len(m.parts) > 1 for m in own):
            unscored[kind] = None
        else:
            marks += [(mark.box, mark.parts[0]) for mark in own]
    scale = [second.width / first.width, second.height / first.height] * 2
    boxes = np.array([box for box, _ in marks], float).reshape(-1, 4) * scale
    parts = np.array([part for _, part in marks], int)
    return comparison(second.model_copy(update=unscored), boxes, parts, np.ones(len(marks)))
