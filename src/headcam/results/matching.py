"""Lines up what was found in a frame with its labels."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from headcam.boxes import Floats, centres, holds, overlaps
from headcam.errors import HeadcamError
from headcam.parts import Part
from headcam.results.labels import Entry
from headcam.results.storage import Result
from headcam.results.tables import BOX_COLUMNS, part_numbers, rows_of_frame
from headcam.scene.evidence import Answer

Flags = NDArray[np.bool_]
MAX_ASPECT_MISFIT = 0.02


@dataclass(frozen=True, eq=False)
class Comparison:
    """The found parts and the labelled marks of one frame."""

    labelled: Flags  # (parts,) which were coded at all
    found_parts: np.ndarray  # (found,)
    confidence: Floats  # (found,)
    allowed: Flags  # (marks, parts)
    ignored: Flags  # (marks,)
    hits: Flags  # (found, marks): its centre is in the labelled box, or its box holds the point
    is_box: Flags  # (marks,)
    overlap: Floats  # (found, marks); for a point, 1 if it is hit


def check_places(entries: Sequence[Entry], labels_name: str) -> None:
    places = [
        (entry, np.reshape(mark.box or mark.point or (), (-1, 2)))
        for entry in entries
        for mark in entry.marks
    ]
    if places and all((corners <= 1).all() for _, corners in places):
        raise HeadcamError(f"The places in {labels_name} all lie from 0 to 1. Give them in pixels.")
    for entry, corners in places:
        if (corners[0] > (entry.width, entry.height)).any() or (corners[-1] < 0).any():
            raise HeadcamError(
                f"{labels_name} has a mark at {corners.ravel().tolist()}, outside {entry.file} "
                f"({entry.width}x{entry.height}). Correct the mark or the size."
            )


def compare_row(result: Result, row: dict[str, Any], entry: Entry, labels_name: str) -> Comparison:
    """`row` is the entry's frame in `result.frames`."""
    scale = np.array([entry.width / row["width"], entry.height / row["height"]])
    if abs(scale[0] / scale[1] - 1) > MAX_ASPECT_MISFIT:
        raise HeadcamError(
            f"{labels_name} gives {entry.file or row['source']} as {entry.width}x{entry.height}, "
            f"but upright it is {row['width']}x{row['height']}. Label the frame as it was analysed."
        )
    found = rows_of_frame(result.parts, row["frame"])
    boxes_px = found.select(BOX_COLUMNS).to_numpy() * np.tile(scale, 2)
    # Where rounded probabilities tie, the detector's odds decide the rank.
    confidence = found["probability"].to_numpy() + 1e-5 * found["detector_log_odds"].to_numpy()
    return comparison(entry, boxes_px, part_numbers(found), confidence)


def compare_answer(answer: Answer, entry: Entry) -> Comparison:
    boxes_px = answer.boxes * ([entry.width, entry.height] * 2)
    return comparison(entry, boxes_px, answer.parts, answer.probability)


def comparison(entry: Entry, boxes: Floats, parts: np.ndarray, confidence: Floats) -> Comparison:
    """`boxes` are in the entry's pixels."""
    marks = entry.marks
    true_boxes = np.array([mark.box or [np.nan] * 4 for mark in marks]).reshape(-1, 4)
    points = np.array([mark.point or [np.nan] * 2 for mark in marks]).reshape(-1, 2)
    is_box = ~np.isnan(true_boxes[:, 0])
    hits = np.where(is_box, holds(true_boxes, centres(boxes)).T, holds(boxes, points))
    allowed = np.array([[part in mark.parts for part in Part] for mark in marks], bool)
    return Comparison(
        np.array(entry.labelled_parts),
        parts,
        confidence,
        allowed.reshape(-1, len(Part)),
        np.array([mark.ignore for mark in marks], bool),
        hits,
        is_box,
        np.where(is_box, overlaps(boxes, true_boxes), hits),
    )


def largest_matching(fits: Flags) -> dict[int, int]:
    """As many one-to-one pairs as possible, as column to row. Earlier rows are served first."""
    row_of: dict[int, int] = {}

    def place(row: int, tried: set[int]) -> bool:
        for column in np.flatnonzero(fits[row]).tolist():
            if column not in tried:
                tried.add(column)
                if column not in row_of or place(row_of[column], tried):
                    row_of[column] = row
                    return True
        return False

    for row in range(len(fits)):
        place(row, set())
    return row_of
