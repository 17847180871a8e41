"""The second paper's descriptor of a head: a power-normalised histogram of oriented gradients."""

import cv2
import numpy as np

from headcam.boxes import Floats, sizes
from headcam.classic.faces import box_around
from headcam.classic.segment import HEAD_PX, Cutout
from headcam.vision.crops import warped

SIDE_PX, CELLS_ACROSS, ORIENTATIONS = 100, 8, 16
POWER = 0.5
# How much each row or column of pixels counts in each row or column of cells.
_CELL_SHARES = np.clip(
    1 - np.abs((np.arange(SIDE_PX) + 0.5) * CELLS_ACROSS / SIDE_PX - 0.5 - np.c_[:CELLS_ACROSS]),
    0,
    1,
).astype(np.float32)


def grey_square(rgb: np.ndarray, box_px: Floats) -> np.ndarray:
    """What the baseline describes: the box as it is."""
    return cv2.cvtColor(_square(rgb, box_px), cv2.COLOR_RGB2GRAY)


def without_background(rgb: np.ndarray, cutout: Cutout) -> np.ndarray:
    """The head alone on black, equalised. The picture is sharper than the cutout's window."""
    box_px = box_around(cutout.centre_px, 1.05 * HEAD_PX)
    grey = grey_square(rgb, cutout.window.in_picture(box_px))
    is_head = _square(255 * cutout.mask.view(np.uint8), box_px) > 127
    # Equalising only the head keeps its contrast from depending on how much background there is.
    grey[is_head], grey[~is_head] = cv2.equalizeHist(grey[is_head]).ravel(), 0
    return grey


def hog(grey: np.ndarray) -> Floats:
    """Cells row by row, each with its directions clockwise from rightwards; of length 1."""
    across, down = (cv2.Sobel(grey, cv2.CV_32F, *order, ksize=1) for order in ((1, 0), (0, 1)))
    strength, place = np.hypot(across, down), np.arctan2(down, across) * (ORIENTATIONS / 2 / np.pi)
    lower, pixels = np.floor(place), np.arange(SIDE_PX**2) * ORIENTATIONS
    binned = np.zeros(SIDE_PX**2 * ORIENTATIONS, np.float32)
    for step, share in enumerate((1 - (place - lower), place - lower)):
        binned[pixels + (lower.astype(int).ravel() + step) % ORIENTATIONS] = (strength * share).flat
    rows = (_CELL_SHARES @ binned.reshape(SIDE_PX, -1)).reshape(CELLS_ACROSS, SIDE_PX, -1)
    cells = (_CELL_SHARES @ rows).ravel()
    return cells / max(float(np.linalg.norm(cells)), 1e-6)


def power_normalised(descriptors: Floats) -> Floats:
    """Along the last axis, and of length 1 again."""
    powered = np.sign(descriptors) * np.abs(descriptors) ** POWER
    return powered / np.linalg.norm(powered, axis=-1, keepdims=True).clip(1e-6)


def _square(picture: np.ndarray, box_px: Floats) -> np.ndarray:
    scale = SIDE_PX / sizes(box_px).clip(1)
    warp = np.column_stack([np.diag(scale), -scale * box_px[:2]])
    return warped(picture, warp, (SIDE_PX, SIDE_PX), cv2.BORDER_REPLICATE)
