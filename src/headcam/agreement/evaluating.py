"""How well results, or another coder, agree with a person's coding."""

import os
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import asdict, replace
from pathlib import Path

import numpy as np
import polars as pl

from headcam.agreement import intervals
from headcam.agreement.coding import FrameCoding, TimeCoding
from headcam.agreement.intervals import Agreement
from headcam.agreement.pairing import Paired, share_out, two_coders, with_frames, with_stretches
from headcam.agreement.reading import read_coding
from headcam.errors import HeadcamError
from headcam.files import StrPath, printable
from headcam.measures.combining import Results, each_result
from headcam.measures.rules import WHOLE
from headcam.measures.states import STATES
from headcam.results.scores import Scores, score
from headcam.results.storage import AGREEMENT_KEY, Result

# Whole recordings are resampled if there are this many. Otherwise so many stretches are.
MIN_RECORDINGS, STRETCHES = 10, 20


def evaluate(
    result: Results, labels: StrPath, *, blind: bool = False, codes: Mapping[str, str] | None = None
) -> Scores:
    """Scores results, their folders, or another coder's file, against a person's coding.

    `blind` says that the coding is of a random sample, made without seeing predictions.
    `codes` names the measure of each column, tier or label that has a name of your own.
    """
    path, codes, results = Path(labels), codes or {}, list[Result]()
    if isinstance(result, str | os.PathLike) and Path(result).is_file():
        first, coding = (read_coding(each, codes, set()) for each in (Path(result), path))
        pairs, notes = two_coders(first, coding), [*first.notes, *coding.notes]
    else:
        results = [each for _, each, _ in each_result(result)]
        videos = {
            s.casefold()
            for r in results
            if r.findings.is_video
            for s in r.frames["source"].unique()
        }
        coding = read_coding(path, codes, videos or None)
        pairs, notes = _paired(coding, results), list(coding.notes)
    if learned := sum(pair.adapted_on for pair in pairs):
        notes.append(f"{learned:,} frames taught the profile, so they are left out.")
    if not (count := sum(pair.coded.height for pair in pairs)):
        raise _nothing_shared(path, results, learned)
    is_blind = blind if coding.is_blind is None else coding.is_blind
    if coding.is_blind is False:
        notes.append("The coder saw the predictions on chosen frames, so these figures are biased.")
    elif results and not is_blind:
        notes.append("For corrected rates, code a blind random sample, or say so with --blind.")
    whole = sum(pair.coded.height > 0 for pair in pairs) >= MIN_RECORDINGS
    notes.append(f"95% intervals resample whole {'recordings' if whole else 'stretches'}.")
    boxes = [frame for pair in pairs for frame in pair.boxes]
    measures = list(_measures(pairs, results if is_blind else [], whole, bool(coding.is_blind)))
    left_out = coding.keys.height - count if isinstance(coding, FrameCoding) else learned
    return replace(
        score(boxes, len(boxes)),
        frames=count,
        frames_left_out=left_out,
        measures=measures,
        notes=notes,
    )


def with_agreement(result: Result, scores: Scores, labels: StrPath, recordings: int) -> Result:
    """A copy whose report shows those scores."""
    stored = {
        "labels": printable(Path(labels).name),
        "recordings": recordings,
        "rules": result.rules.bearing_on_frames(),
        **{
            key: value
            for key, value in asdict(scores).items()
            if key in ("frames", "measures", "notes")
        },
    }
    return replace(result, run=result.run | {AGREEMENT_KEY: stored})


def _paired(coding: FrameCoding | TimeCoding, results: Sequence[Result]) -> list[Paired]:
    if isinstance(coding, FrameCoding):
        shares = zip(share_out(coding, results), results, strict=True)
        return [with_frames(coding, rows, result) for rows, result in shares]
    if len(results) > 1:
        raise HeadcamError(f"{coding.path} codes one recording. Name only its result.")
    return [with_stretches(coding, results[0])]


def _nothing_shared(path: Path, results: Sequence[Result], learned: int) -> HeadcamError:
    if learned:
        return HeadcamError(
            f"The profile was learned from every frame of {path} that this result has, and those "
            "never count. Code a new sample with `headcam label`."
        )
    if not results:
        return HeadcamError(
            f"The two codings share no frame. Check that {path} is of the same ones."
        )
    return HeadcamError(
        f"No entry of {path} is a usable frame of this result. An entry's `file` must be a name "
        f"such as {results[0].frames['source'][0]!r}, and for a video it needs its `frame`."
    )


def _measures(
    pairs: Sequence[Paired],
    to_correct: Sequence[Result],
    by_recording: bool,
    are_random_frames: bool,
) -> Iterator[Agreement]:
    judged, coded = (
        pl.concat([getattr(p, side) for p in pairs], how="diagonal") for side in ("judged", "coded")
    )
    recording = np.repeat(np.arange(len(pairs)), [pair.coded.height for pair in pairs])
    for what in (what for what in STATES if what in judged and what in coded):
        told = (judged[what].is_not_null() & coded[what].is_not_null()).to_numpy()
        if not (count := int(told.sum())):
            continue
        says = judged[what].filter(told).to_numpy(), coded[what].filter(told).to_numpy()
        stretch = recording[told] if by_recording else np.arange(count) * STRETCHES // count
        tables = intervals.tables_by_stretch(*says, stretch)
        statistics = intervals.precision, intervals.recall, intervals.f1, intervals.kappa
        precision, recall, f1, kappa = (intervals.estimate(each, tables) for each in statistics)
        coded_share = round(float(says[1].mean()), 4)
        agreement = Agreement(what, count, coded_share, precision, recall, f1, kappa)
        if share_and_frames := _model_share(to_correct, what):
            share, frames = share_and_frames
            # Frames drawn one by one are independent, whatever runs the errors come in.
            worth = 1 / max(1 - count / frames, 1e-6) if are_random_frames else None
            corrected = intervals.estimate(intervals.corrected(share), tables, worth)
            agreement = replace(agreement, model_share=round(share, 4), corrected_share=corrected)
        yield agreement


def _model_share(results: Sequence[Result], what: str) -> tuple[float, int] | None:
    """Of all the results' usable time, and the number of frames in that."""
    is_whole = (
        (pl.col("condition") == WHOLE) & pl.col("person").is_null() & pl.col("value").is_not_null()
    )
    rows = [
        r.summary.filter(is_whole, measure=f"{what}_share")["value", "denominator", "usable_frames"]
        for r in results
    ]
    if not sum(map(len, rows)):
        return None
    shares, weights, frames = pl.concat(rows).to_numpy().T
    return float(np.average(shares, weights=weights)), int(frames.sum())
