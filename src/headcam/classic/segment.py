"""Cuts a head from its background with GrabCut, in a window that shows every head at one size."""

from dataclasses import dataclass

import cv2
import numpy as np

from headcam.boxes import Floats, centres
from headcam.classic.faces import box_around, head_height_px
from headcam.vision.crops import moved_box, warped

WINDOW_PX, HEAD_PX = 96, np.array([37.0, 42.0])
MIDDLE_PX = np.full(2, WINDOW_PX / 2)
# In radii of a head's ellipse: surely head, probably head, and perhaps head. GrabCut prefers a
# short outline, so from a smaller core it would keep nothing more.
CORE, LIKELY, LIMIT = 0.75, 1.0, 1.3
# GrabCut is slow, so it sees only this far from the centre.
CUT_REACH_PX = 30


@dataclass(frozen=True, eq=False)
class Window:
    rgb: np.ndarray
    warp: Floats  # from the picture

    @classmethod
    def around(cls, rgb: np.ndarray, head_px: Floats) -> "Window":
        scale = HEAD_PX[1] / head_height_px(head_px)
        warp = np.column_stack([scale * np.eye(2), MIDDLE_PX - scale * centres(head_px)])
        return cls(warped(rgb, warp, (WINDOW_PX, WINDOW_PX), cv2.BORDER_REPLICATE), warp)

    def in_picture(self, box_px: Floats) -> Floats:
        return moved_box(box_px, cv2.invertAffineTransform(self.warp))


@dataclass(frozen=True, eq=False)
class Cutout:
    window: Window
    mask: np.ndarray

    @property
    def centre_px(self) -> Floats:
        x, y, width, height = cv2.boundingRect(self.mask.view(np.uint8))
        return np.array([x + width / 2, y + height / 2])


def radii(centre_px: Floats) -> Floats:
    """How far each pixel of a window lies from a centre, in radii of a head's ellipse."""
    x, y = (np.arange(WINDOW_PX) + 0.5 - centre_px[:, None]) / (HEAD_PX[:, None] / 2)
    return np.hypot(x, y[:, None])


def cut_out(
    window: Window,
    centre_px: Floats = MIDDLE_PX,
    support: np.ndarray | bool = False,
) -> Cutout:
    """`support` is surely head, as is the core."""
    radius = radii(centre_px)
    seeds = np.select(
        [radius > LIMIT, (radius < CORE) | (support & (radius < LIKELY)), radius < LIKELY],
        [cv2.GC_BGD, cv2.GC_FGD, cv2.GC_PR_FGD],
        cv2.GC_PR_BGD,
    ).astype(np.uint8)
    x1, y1, x2, y2 = box_around(centre_px, np.full(2, 2 * CUT_REACH_PX)).clip(0).astype(int)
    near = np.ascontiguousarray(seeds[y1:y2, x1:x2])
    cv2.setRNGSeed(0)  # of this thread's k-means
    cv2.grabCut(window.rgb[y1:y2, x1:x2], near, None, None, None, 1, cv2.GC_INIT_WITH_MASK)  # type: ignore[call-overload]
    seeds[y1:y2, x1:x2] = near
    _, pieces = cv2.connectedComponents(np.isin(seeds, (cv2.GC_FGD, cv2.GC_PR_FGD)).view(np.uint8))
    return Cutout(window, pieces == pieces.flat[radius.argmin()])
