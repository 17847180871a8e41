"""Fixed changes to real frames, each with the labels that then hold."""

import cv2
import numpy as np

from headcam.results.labels import Entry, Mark

DIM_GAIN, DIM_NOISE = 0.25, 2.0
BLUR_SHARE_OF_WIDTH = 0.02
TILT_DEG = 30


def dim(rgb: np.ndarray, entry: Entry) -> tuple[np.ndarray, Entry]:
    noise = np.random.default_rng(0).normal(0, DIM_NOISE, (*rgb.shape[:2], 1))
    return np.clip(rgb * DIM_GAIN + noise, 0, 255).round().astype(np.uint8), entry


def grey(rgb: np.ndarray, entry: Entry) -> tuple[np.ndarray, Entry]:
    return np.dstack([cv2.cvtColor(rgb, cv2.COLOR_RGB2GRAY)] * 3), entry


def dim_and_grey(rgb: np.ndarray, entry: Entry) -> tuple[np.ndarray, Entry]:
    return dim(*grey(rgb, entry))


def blurred(rgb: np.ndarray, entry: Entry) -> tuple[np.ndarray, Entry]:
    """As by a turn of the head."""
    return cv2.blur(rgb, (round(BLUR_SHARE_OF_WIDTH * entry.width) | 1, 1)), entry


def tilted(rgb: np.ndarray, entry: Entry) -> tuple[np.ndarray, Entry]:
    """Turned about its centre. A part whose middle leaves the frame is ignored."""
    size = np.array([entry.width, entry.height])
    warp = cv2.getRotationMatrix2D((size / 2).tolist(), TILT_DEG, 1)

    def moved(mark: Mark) -> Mark:
        corners = np.reshape(mark.box or 2 * mark.point, (2, 2))
        middle = warp @ [*corners.mean(axis=0), 1]
        # The bounds of the ellipse in the box, once turned.
        half = np.linalg.norm(warp[:, :2] * np.ptp(corners, axis=0) / 2, axis=1)
        box = np.clip([middle - half, middle + half], 0, size).ravel().tolist()
        place = {"box": box} if mark.box else {"point": box[:2]}
        is_out = bool((middle < 0).any() or (middle > size).any())
        return mark.model_copy(update=place | {"ignore": mark.ignore or is_out})

    kinds = {"hands": entry.hands, "heads": entry.heads}
    marks = {kind: marks and [moved(mark) for mark in marks] for kind, marks in kinds.items()}
    return cv2.warpAffine(rgb, warp, size.tolist()), entry.model_copy(update=marks)


ALTERATIONS = {
    "Low light": dim,
    "Greyscale": grey,
    "Low light and greyscale": dim_and_grey,
    "Motion blur": blurred,
    f"Tilted by {TILT_DEG} degrees": tilted,
}
