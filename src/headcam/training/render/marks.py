"""Exact labels, from the part that each drawn pixel belongs to."""

from collections.abc import Sequence

import cv2
import numpy as np

from headcam.angles import angles_deg, facing
from headcam.results.labels import Hand, Mark
from headcam.results.tables import ANGLE_COLUMNS
from headcam.training.render.looks import TAGS_PER_PERSON
from headcam.training.render.motion import X, Y, Z, unit
from headcam.training.render.pose import SIDES

# A part that shows less than this area, or this many pixels, is labelled `ignore`.
MIN_HAND_M2, MIN_HEAD_M2, MIN_PIXELS = 0.0006, 0.003, 16


def head_angles(rotation: np.ndarray, place_m: np.ndarray) -> dict[str, float]:
    """Yaw, pitch and roll against the line of sight. Both arguments are in the camera's axes."""
    # A body's left, down and back are the axes of a head at rest.
    angles = angles_deg(facing(unit(place_m)) @ rotation @ np.stack([X, -Z, Y], axis=1))
    return dict(zip(ANGLE_COLUMNS, angles.round(1).tolist(), strict=True))


def marks_of(
    tags: np.ndarray,
    pixel_width_m: np.ndarray,
    supersampling: float,
    angles: Sequence[dict[str, float]],
) -> tuple[list[Hand], list[Mark]]:
    """`angles` are those of each person's head."""
    hands, heads = [], []
    rows, columns = np.nonzero(tags >= 0)
    tag_of_pixel = tags[rows, columns]
    for tag in np.unique(tag_of_pixel).tolist():
        y, x = rows[tag_of_pixel == tag], columns[tag_of_pixel == tag]
        person, which = divmod(tag, TAGS_PER_PERSON)
        hull = (cv2.convexHull(np.stack([x, y], 1).astype(np.int32))[:, 0] + 0.5) / supersampling
        box = np.array([x.min(), y.min(), x.max() + 1, y.max() + 1]) / supersampling
        least_m2 = MIN_HAND_M2 if which < len(SIDES) else MIN_HEAD_M2
        common = {
            "box": box.round(1).tolist(),
            "polygon": hull.round(1).tolist(),
            "person": person or None,
            "ignore": bool(
                np.sum(pixel_width_m[y, x] ** 2) < least_m2
                or len(x) < MIN_PIXELS * supersampling**2
            ),
        }
        if which < len(SIDES):
            whose = {"owner": "partner" if person else "wearer", "side": ("left", "right")[which]}
            hands.append(Hand.model_validate(common | whose))
        else:
            heads.append(Mark.model_validate(common | angles[person]))
    return hands, heads
