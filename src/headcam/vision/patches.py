"""Which of a picture's patches the careful network reads, when it cannot afford them all."""

import cv2
import numpy as np

from headcam.vision import layout

PATCH_PX = 14
# Every fifth patch, a knight's move apart: each of the others then touches one that is read.
LATTICE_STEP = 5


def chosen_patches(quick_output: np.ndarray, size_px: tuple[int, int], share: float) -> np.ndarray:
    """Numbers, row by row, of a lattice of patches and of those most like a hand or a head."""
    columns, rows = (side // PATCH_PX for side in size_px)
    presence = quick_output[layout.PRESENCE].max(axis=0)
    # A part is marked at its middle, but its outline and arm must be read too.
    nearby = cv2.dilate(presence, np.ones((3, 3), np.uint8))
    interest = cv2.resize(presence + nearby, (columns, rows), interpolation=cv2.INTER_AREA)
    row, column = np.mgrid[:rows, :columns]
    interest[(2 * row + column) % LATTICE_STEP == 0] = np.inf
    return np.sort(np.argsort(-interest, axis=None, kind="stable")[: round(share * rows * columns)])
