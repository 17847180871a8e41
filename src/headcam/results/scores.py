"""How well a result agrees with labels. docs/evaluating.md defines each measure."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from headcam.agreement.intervals import Agreement
from headcam.boxes import Floats
from headcam.parts import HANDS, Part
from headcam.results.matching import Comparison, Flags, largest_matching

MIN_OVERLAP = 0.5


@dataclass(frozen=True)
class Detection:
    """A measure is None where nothing defines it."""

    labelled: int
    reported: int
    precision: float | None
    recall: float | None
    f1: float | None
    ap50: float | None


@dataclass(frozen=True)
class Scores:
    """Shares from 0 to 1, or None where the labels do not define one."""

    frames: int
    frames_left_out: int
    """Labelled frames that the result lacks, that either could not see, or that it learned from."""
    accuracy: float | None
    perfect_frames: float | None
    disambiguation_error: float | None
    any_hand: Detection
    hand_with_owner_and_side: Detection
    head: Detection
    measures: Sequence[Agreement] = ()
    """How well the two agree on each measure, frame by frame."""
    notes: Sequence[str] = ()
    """What the figures rest on, and what was left out."""

    @property
    def errors(self) -> int:
        """False and missed hands and heads. A hand with a wrong name is one of each."""
        kinds = self.hand_with_owner_and_side, self.head
        return round(sum((k.labelled + k.reported) * (1 - (k.f1 or 0)) for k in kinds))


def score(frames: Sequence[Comparison], labelled_frames: int) -> Scores:
    judged = [parts for frame in frames if (parts := _parts_right(frame))]
    errors = [error for frame in frames for error in _disambiguation_errors(frame)]
    return Scores(
        frames=len(frames),
        frames_left_out=labelled_frames - len(frames),
        accuracy=_share(sum(map(sum, judged)), sum(map(len, judged))),
        perfect_frames=_share(sum(map(all, judged)), len(judged)),
        disambiguation_error=_share(sum(errors), len(errors)),
        any_hand=_detection(frames, HANDS, named=False),
        hand_with_owner_and_side=_detection(frames, HANDS, named=True),
        head=_detection(frames, [Part.HEAD], named=True),
    )


def _share(count: float, total: float) -> float | None:
    return count / total if total else None


def _scored(frame: Comparison, parts: Sequence[Part]) -> Flags:
    return np.asarray(frame.allowed[:, parts].any(axis=1) & ~frame.ignored)


def _involved(frame: Comparison, parts: Sequence[Part], named: bool) -> tuple[Flags, Flags, Flags]:
    """Which found parts and scored marks are of `parts`, and which pairs may match."""
    found, scored = np.isin(frame.found_parts, parts), _scored(frame, parts)
    kind = [Part.HEAD] if Part.HEAD in parts else list(HANDS)
    # Whatever is reported on an ignored hand is excused, whosever it is said to be.
    excuses = frame.ignored & frame.allowed[:, kind].any(axis=1)
    may_match = frame.allowed[:, frame.found_parts].T if named else scored[None]
    return found, scored, found[:, None] & (may_match & scored | excuses)


def verdicts(frame: Comparison, parts: Sequence[Part], named: bool) -> Floats:
    """For each found part: 1 if right, 0 if wrong, NaN if excused or not one of `parts`."""
    found, scored, may_match = _involved(frame, parts, named)
    fits = frame.hits & may_match
    excusable = np.asarray(fits[:, frame.ignored].any(axis=1))
    order = np.argsort(excusable, kind="stable")
    matched = order[list(largest_matching(fits[order][:, scored]).values())]
    right = np.where(found & ~excusable, 0, np.nan)
    right[matched] = 1
    return right


def _counts(frame: Comparison, parts: Sequence[Part], named: bool) -> tuple[int, int, int]:
    """How many were right, reported and labelled."""
    right = verdicts(frame, parts, named)
    return int((right == 1).sum()), int(np.isfinite(right).sum()), int(_scored(frame, parts).sum())


def _parts_right(frame: Comparison) -> list[bool]:
    """The paper's accuracy: for each part, whether it is where it should be and nowhere else."""
    side_unknown = frame.allowed[(frame.allowed.sum(axis=1) > 1) & ~frame.ignored].any(axis=0)
    return [
        len(set(_counts(frame, [part], named=True))) == 1
        for part in Part
        if frame.labelled[part] and not side_unknown[part]
    ]


def _disambiguation_errors(frame: Comparison) -> list[bool]:
    """For each labelled hand, whether it was missed or given to the wrong person."""
    hands = ~frame.allowed[:, Part.HEAD]
    hits = frame.hits & (frame.found_parts != Part.HEAD)[:, None] & hands
    is_wearers = frame.allowed[:, : Part.PARTNER_LEFT].any(axis=1)
    right = hits & ((frame.found_parts < Part.PARTNER_LEFT)[:, None] == is_wearers)
    # Where two people's hands truly overlap, each one's own report is no error in the other.
    wrong = hits & ~right.any(axis=1, keepdims=True)
    errors: list[bool] = (~right.any(axis=0) | wrong.any(axis=0))[hands & ~frame.ignored].tolist()
    return errors


def _detection(frames: Sequence[Comparison], parts: Sequence[Part], named: bool) -> Detection:
    frames = [frame for frame in frames if frame.labelled[parts[0]]]
    counts = [(0, 0, 0), *(_counts(frame, parts, named) for frame in frames)]
    right, reported, labelled = map(sum, zip(*counts, strict=True))
    has_boxes = labelled and all(frame.is_box[_scored(frame, parts)].all() for frame in frames)
    return Detection(
        labelled,
        reported,
        precision=_share(right, reported),
        recall=_share(right, labelled),
        f1=_share(2 * right, reported + labelled),
        ap50=_average_precision(frames, parts, named) / labelled if has_boxes else None,
    )


def _average_precision(frames: Sequence[Comparison], parts: Sequence[Part], named: bool) -> float:
    """PASCAL VOC's, over all points, times the number of labels."""
    ranked = []
    for frame in frames:
        found, free, may_match = _involved(frame, parts, named)
        overlap = frame.overlap * may_match
        for i in sorted(np.flatnonzero(found), key=lambda i: -frame.confidence[i]):
            is_right = (overlap[i] * free).max(initial=0) >= MIN_OVERLAP
            if is_right:
                free[(overlap[i] * free).argmax()] = False
            if is_right or overlap[i, frame.ignored].max(initial=0) < MIN_OVERLAP:
                ranked.append((frame.confidence[i], is_right))
    right = np.array([is_right for _, is_right in sorted(ranked, key=lambda r: -r[0])], bool)
    precision = right.cumsum() / np.arange(1, len(right) + 1)
    return float(np.maximum.accumulate(precision[::-1])[::-1][right].sum())
