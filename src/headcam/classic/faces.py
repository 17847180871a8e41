"""Frontal faces by Viola and Jones's method, with OpenCV's stock cascade."""

import threading
from pathlib import Path

import cv2
import numpy as np

from headcam.boxes import Floats, areas, intersections, sizes

CASCADE_FILE = Path(cv2.data.haarcascades) / "haarcascade_frontalface_alt2.xml"  # type: ignore[attr-defined]
SCALE_STEP, MIN_NEIGHBOURS, MIN_FACE_PX = 1.15, 3, 20
MAX_FACES = 16
# The whole head, in shares of the cascade's box; and the face, in shares of the head's.
HEAD_AROUND_FACE = np.array([-0.02, -0.24, 1.02, 1.06])
FACE_IN_HEAD = np.array([0.1, 0.2, 0.9, 1.0])


class _Cascade(threading.local):
    """One cannot serve two threads."""

    def __init__(self) -> None:
        self.classifier = cv2.CascadeClassifier(str(CASCADE_FILE))


_CASCADE = _Cascade()


def find_heads(grey: np.ndarray) -> tuple[Floats, np.ndarray]:
    """The boxes of heads with a frontal face, and how many windows found each. Best first."""
    found, windows = _CASCADE.classifier.detectMultiScale2(
        grey, SCALE_STEP, MIN_NEIGHBOURS, minSize=(MIN_FACE_PX, MIN_FACE_PX)
    )
    faces_px, votes = np.reshape(found, (-1, 4)), np.reshape(windows, -1)
    order = np.lexsort((*faces_px.T, -votes))[:MAX_FACES]
    corner_px, size_px = np.split(faces_px[order], 2, axis=1)
    heads_px = np.tile(corner_px, 2) + np.tile(size_px, 2) * HEAD_AROUND_FACE
    is_double = np.tril(is_same_head(heads_px, heads_px), -1).any(axis=1)
    return heads_px[~is_double], votes[order][~is_double]


def is_same_head(first: Floats, second: Floats) -> np.ndarray:
    """Whether each of `first` and each of `second` share much of the smaller one."""
    return intersections(first, second) > 0.4 * np.minimum(areas(first)[:, None], areas(second))


def box_around(centre_px: Floats, size_px: Floats) -> Floats:
    return np.concatenate([centre_px - size_px / 2, centre_px + size_px / 2], axis=-1)


def head_height_px(box_px: Floats) -> float:
    return max(float(sizes(box_px)[1]), 1.0)
