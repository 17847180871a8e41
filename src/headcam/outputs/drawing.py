"""Boxes, names and head directions on a picture."""

from typing import Any

import cv2
import numpy as np
import polars as pl

from headcam.angles import rotations
from headcam.boxes import centres, sizes
from headcam.parts import Part
from headcam.results.tables import ANGLE_COLUMNS, BOX_COLUMNS, part_numbers

# From Okabe and Ito's palette for colour-blind readers: cool for the wearer, warm for partners.
COLOURS_RGB = {
    Part.WEARER_LEFT: (0, 114, 178),
    Part.WEARER_RIGHT: (86, 180, 233),
    Part.PARTNER_LEFT: (213, 94, 0),
    Part.PARTNER_RIGHT: (240, 228, 66),
    Part.HEAD: (255, 255, 255),
}
BLACK, WHITE = (0, 0, 0), (255, 255, 255)
DIRECTION_RGB = (0, 220, 160)
GAZE_RGB, GAZE_AGE_S = (255, 60, 200), 0.05
FONT = cv2.FONT_HERSHEY_SIMPLEX


def draw_parts(rgb: np.ndarray, parts: pl.DataFrame) -> None:
    thickness = max(round(max(rgb.shape) / 450), 2)
    for part, row in zip(map(Part, part_numbers(parts)), parts.iter_rows(named=True), strict=True):
        x1, y1, x2, y2 = (round(row[corner]) for corner in BOX_COLUMNS)
        cv2.rectangle(rgb, (x1, y1), (x2, y2), BLACK, thickness + 2)
        cv2.rectangle(rgb, (x1, y1), (x2, y2), COLOURS_RGB[part], thickness)
        if row["yaw_deg"] is not None:
            _draw_direction(rgb, row, thickness)
        draw_caption(rgb, _caption(part, row), (x1, y1), COLOURS_RGB[part])


def draw_gaze(rgb: np.ndarray, gaze: pl.DataFrame, time_s: float) -> None:
    """A ring on the sample nearest in time, filled if that is on a hand or head."""
    times_s = gaze["time_s"].to_numpy()
    first, end = np.searchsorted(times_s, [time_s - GAZE_AGE_S, time_s + GAZE_AGE_S])
    if first == end:
        return
    sample = gaze.row(int(first + np.abs(times_s[first:end] - time_s).argmin()), named=True)
    if sample["valid"]:
        place = np.clip([sample["x"], sample["y"]], -1e4, 1e5).round().astype(int).tolist()
        radius = max(round(max(rgb.shape) / 70), 5)
        for colour, width in ((BLACK, radius // 4 + 3), (GAZE_RGB, radius // 4 + 1)):
            cv2.circle(rgb, place, radius, colour, width, cv2.LINE_AA)
        if sample["part"]:
            cv2.circle(rgb, place, radius // 2, GAZE_RGB, cv2.FILLED, cv2.LINE_AA)


def _caption(part: Part, row: dict[str, Any]) -> str:
    if part.side:
        return f"{row['person'] or part.owner} {part.side}"
    return f"{row['person'] or 'head'} {row['person_name'] or ''}".strip()


def _draw_direction(rgb: np.ndarray, row: dict[str, Any], thickness: int) -> None:
    """A line out of the face. It ends in a dot if that comes nearer, and in a ring if not."""
    box = np.array([row[corner] for corner in BOX_COLUMNS])
    forward = -rotations(np.array([row[angle] or 0 for angle in ANGLE_COLUMNS]))[:, 2]
    ends = centres(box) + np.outer([0, sizes(box).max()], forward[:2])
    start, tip = ends.round().astype(int).tolist()
    for colour, width in ((BLACK, thickness + 2), (DIRECTION_RGB, thickness)):
        cv2.line(rgb, start, tip, colour, width, cv2.LINE_AA)
        fill = cv2.FILLED if forward[2] < 0 else width - 1
        cv2.circle(rgb, tip, thickness + width, colour, fill, cv2.LINE_AA)


def draw_caption(
    rgb: np.ndarray, text: str, above_px: tuple[int, int] = (0, 0), colour: tuple[int, ...] = BLACK
) -> None:
    """The caption sits on `above_px`, or as near as keeps it inside the picture."""
    scale = max(max(rgb.shape) / 2000, 0.35)
    weight = max(round(1.6 * scale), 1)
    (width, height), below = cv2.getTextSize(text, FONT, scale, weight)
    x = max(min(above_px[0], rgb.shape[1] - width - 4), 0)
    y = max(above_px[1], height + below + 2)
    cv2.rectangle(rgb, (x, y - height - below - 2), (x + width + 3, y), colour, cv2.FILLED)
    ink = BLACK if sum(colour) > 400 else WHITE
    cv2.putText(rgb, text, (x + 2, y - below), FONT, scale, ink, weight, cv2.LINE_AA)
