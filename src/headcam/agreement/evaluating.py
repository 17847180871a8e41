"""How well results, or another coder, agree with a person's coding."""

import os
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
import polars as pl

from headcam.agreement.coding import Coding, FrameCoding, TimeCoding
from headcam.agreement.intervals import MIN_UNITS, Agreement, Sample, agreement
from headcam.agreement.locating import is_fingerprint, share_out
from headcam.agreement.pairing import Paired, two_coders, with_frames, with_stretches
from headcam.agreement.populations import Frames
from headcam.agreement.presence import Names
from headcam.agreement.reading import read_coding
from headcam.errors import HeadcamError
from headcam.files import StrPath
from headcam.measures.combining import Results, each_result
from headcam.measures.own_tables import name_key
from headcam.measures.states import STATES
from headcam.recording.inputs import VIDEO_SUFFIXES
from headcam.results.scores import Scores, score
from headcam.results.storage import RUN_FILE, Result

# The frames that a coder cannot tell are not a random few, so there must not be many.
MAX_UNTOLD_SHARE = 0.2


@dataclass(frozen=True, eq=False)
class Evaluation:
    scores: Scores
    coding: Coding
    compared: Sequence[
        tuple[Result, Path | None]
    ] = ()  # those with coded frames, and their folders


def evaluate(
    result: Results, labels: StrPath, *, blind: bool = False, codes: Mapping[str, str] | None = None
) -> Scores:
    """Scores results, their folders, or another coder's file, against a person's coding.

    `blind` says that the coding is of a random sample, made without seeing predictions.
    `codes` names the measure of each column, tier or label that has a name of your own.
    """
    return evaluation(result, Path(labels), blind, codes or {}).scores


def evaluation(judged: Results, labels: Path, blind: bool, codes: Mapping[str, str]) -> Evaluation:
    if isinstance(judged, str | os.PathLike) and Path(judged).is_file():
        return _of_coder(Path(judged), labels, Names(codes))
    return _of_results(judged, labels, blind, Names(codes))


def _of_coder(judged: Path, labels: Path, names: Names) -> Evaluation:
    if judged.name == RUN_FILE or judged.suffix.lower() in VIDEO_SUFFIXES:
        raise HeadcamError(f"{judged} is not a result. Name the folder that `analyze` wrote.")
    first, second = (read_coding(path, names, ()) for path in (judged, labels))
    pairs = two_coders(first, second)
    if not any(len(pair.rows) for pair in pairs):
        raise HeadcamError(f"{judged} and {labels} share no frame. Have both code the same ones.")
    notes = [f"{each.path.name}: {note}" for each in (first, second) for note in each.notes]
    if first.saw_predictions or second.saw_predictions:
        notes.append("A coder saw the predictions, so these figures may be biased.")
    scores = _scores(second, pairs, None, notes)
    # Average precision needs a ranking, and a person gives none.
    kinds = ("any_hand", "hand_with_owner_and_side", "head")
    unranked = {kind: replace(getattr(scores, kind), ap50=None) for kind in kinds}
    return Evaluation(replace(scores, **unranked), second)


def _of_results(given: Results, labels: Path, blind: bool, names: Names) -> Evaluation:
    found = [(result, folder) for _, result, folder in each_result(given)]
    if not (results := [result for result, _ in found]):
        raise HeadcamError("There is no result to evaluate. Name some.")
    videos = [result.frames["source"].unique() for result in results if result.findings.is_video]
    coding = read_coding(labels, names, {name_key(name) for own in videos for name in own})
    if isinstance(coding, FrameCoding) and len(videos) == len(results):
        coding = coding.in_video()
    pairs, notes, frames = _paired(coding, results), list(coding.notes), None
    if learned := sum(pair.adapted_on for pair in pairs):
        notes.append(f"Frames left out, as the profile learned from them: {learned:,}.")
    is_told = any(column.count() for pair in pairs for column in pair.coded)
    if not any(len(pair.rows) for pair in pairs) or (learned and not is_told):
        raise _nothing_shared(coding, results, learned)
    if isinstance(coding, TimeCoding):
        notes.append("It is compared with the result's bouts, in which short gaps are joined.")
    if coding.saw_predictions:
        notes.append("The coder saw the predictions on chosen frames, so these figures are biased.")
    elif not (blind or coding.is_random):
        notes.append("For corrected shares, code a blind random sample, or say so with --blind.")
    elif objection := (frames := Frames(results, pairs)).objection(coding.is_random):
        notes.append(f"There are no corrected shares: {objection}.")
        frames = None
    elif len(results) > 1:
        notes.append(f"Shares are of the {len(results):,} recordings together.")
    compared = [each for each, pair in zip(found, pairs, strict=True) if len(pair.rows)]
    return Evaluation(_scores(coding, pairs, frames, notes), coding, compared)


def _paired(coding: FrameCoding | TimeCoding, results: Sequence[Result]) -> list[Paired]:
    if isinstance(coding, FrameCoding):
        shares = zip(share_out(coding, results), results, strict=True)
        return [with_frames(coding, rows, result) for rows, result in shares]
    if len(results) > 1:
        raise HeadcamError(f"{coding.path} codes one recording. Name only its result.")
    return [with_stretches(coding, results[0])]


def _nothing_shared(coding: Coding, results: Sequence[Result], learned: int) -> HeadcamError:
    path, frames = coding.path, results[0].frames
    if learned:
        return HeadcamError(
            f"The profile was learned from every frame of {path} that this result has, and those "
            "never count. Code a new sample with `headcam label`."
        )
    if not isinstance(coding, FrameCoding):
        return HeadcamError(
            f"{path} codes no time that this result could see. Check that it is of this video."
        )
    prints = set(coding.keys["fingerprint"]) - {r.run["input"]["fingerprint"] for r in results}
    if any(map(is_fingerprint, prints)):
        return HeadcamError(
            f"{path} was coded on another recording, or this one has changed since. "
            "Name the results that it was sampled from."
        )
    return HeadcamError(
        f"No entry of {path} is a usable frame of this result. An entry's `file` must be a name "
        f"such as {frames['source'][0]!r}, and for a video its `frame` one that was analysed."
    )


def _scores(
    coding: Coding, pairs: Sequence[Paired], frames: Frames | None, notes: Sequence[str]
) -> Scores:
    pairs = [pair for pair in pairs if len(pair.rows)]
    measures = list(_measures(pairs, frames, coding.is_random))
    boxes = [frame for pair in pairs for frame in pair.boxes if frame.labelled.any()]
    if not (measures or boxes):
        coded = ", ".join(what for what in STATES if any(what in p.coded for p in pairs))
        raise HeadcamError(
            f"In no frame do both sides tell of one measure; {coding.path} has {coded}. "
            "Code one that both have, or name yours with --code."
        )
    count = sum(int(np.sum(_tells(pair.judged) & _tells(pair.coded))) for pair in pairs)
    labelled = sum(len(pair.rows) + pair.adapted_on for pair in pairs)
    labelled = coding.keys.height if isinstance(coding, FrameCoding) else labelled
    notes, compared = list(notes), {each.measure for each in measures}
    told = {column.name for pair in pairs for column in pair.coded if column.count()}
    if lacking := [what for what in STATES if what in told - compared]:
        notes.append(f"Coded, but with nothing to compare it with: {', '.join(lacking)}.")
    if frames and any(each.corrected_share is None for each in measures):
        notes.append(
            f"No share is corrected where the coder could not tell {MAX_UNTOLD_SHARE:.0%}."
        )
    units = "recordings" if len(pairs) >= MIN_UNITS else "stretches"
    notes.append(f"In brackets are 95% intervals, from resampling whole {units}.")
    scores = score(boxes, len(boxes))
    return replace(
        scores, frames=count, frames_left_out=labelled - count, measures=measures, notes=notes
    )


def _tells(presence: pl.DataFrame) -> np.ndarray:
    """Whether each frame has any yes or no."""
    return np.any([column.is_not_null().to_numpy() for column in presence], axis=0)


def _measures(
    pairs: Sequence[Paired], frames: Frames | None, by_frame: bool
) -> Iterator[Agreement]:
    recording = np.repeat(np.arange(len(pairs)), [len(pair.rows) for pair in pairs])
    rows = np.concatenate([pair.rows for pair in pairs])

    def says(table: pl.DataFrame, what: str, count: int) -> np.ndarray:
        return table[what].cast(float).to_numpy() if what in table else np.full(count, np.nan)

    for what in STATES:
        judged = np.concatenate([says(pair.judged, what, len(pair.rows)) for pair in pairs])
        coded = np.concatenate([says(pair.coded, what, len(pair.rows)) for pair in pairs])
        if (told := np.isfinite(judged + coded)).any():
            sample = Sample(judged[told] > 0, coded[told] > 0, recording[told], rows[told])
            is_whole = told.sum() > (1 - MAX_UNTOLD_SHARE) * np.isfinite(judged).sum()
            population = frames.population(what, by_frame) if frames and is_whole else None
            yield agreement(what, sample, population)
