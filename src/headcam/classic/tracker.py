"""The Hough-based tracker of one head: vote, back-project, segment, and learn from the mask."""

import cv2
import numpy as np

from headcam.boxes import Floats, centres, sizes
from headcam.classic.faces import box_around
from headcam.classic.forest import BACKGROUND, TARGET, UNKNOWN, Forest, features
from headcam.classic.segment import HEAD_PX, LIMIT, MIDDLE_PX, Cutout, Window, cut_out, radii

# The centre is sought within this many radii of where the camera's shift puts it.
SEARCH_RADII = 1.4
# A pixel supports the centre if this share of its votes went there.
MIN_SUPPORT = 0.12
# The head is lost if its votes fall below this share of their usual strength.
MIN_STRENGTH_SHARE = 0.3
# How far each frame's mask pulls the box's centre and size towards its own.
CENTRE_PULL, SIZE_PULL = 0.7, 0.03
# The same for a detected face's size, if that lies within this share of the head from its middle.
DETECTED_PULL, FRONTAL_OFFSET = 0.15, np.array([0.08, 0.15])
UNSURE_BAND_PX = 2


class HeadTracker:
    _segmented = staticmethod(cut_out)

    def __init__(self, rgb: np.ndarray, head_px: Floats) -> None:
        self.box_px = head_px
        self.cutout = self._segmented(Window.around(rgb, head_px))
        seen = features(self.cutout.window.rgb)
        kinds = _kinds(self.cutout, MIDDLE_PX)
        self._forest = Forest(seen, kinds, np.random.default_rng(0))
        self._forest.learn(self._forest.leaves(seen), kinds, MIDDLE_PX)
        self._usual_strength = 0.0
        self._usual_area = float(self.cutout.mask.sum())

    def follow(self, rgb: np.ndarray, shift_px: Floats) -> bool:
        """Whether the head was found again."""
        window, forest = Window.around(rgb, self.box_px + np.tile(shift_px, 2)), self._forest
        leaves = forest.leaves(features(window.rgb))
        votes = forest.vote_map(leaves) * (radii(MIDDLE_PX) < SEARCH_RADII)
        _, strength, _, peak = cv2.minMaxLoc(votes)
        if strength <= MIN_STRENGTH_SHARE * self._usual_strength:
            return False
        self._usual_strength += 0.1 * (strength - self._usual_strength)
        peak_px = np.array(peak, float)
        self.cutout = self._segmented(
            window, peak_px, forest.support(leaves, peak_px) > MIN_SUPPORT
        )
        # Votes alone would slide round the head with the face as it turns.
        centre_px = peak_px + CENTRE_PULL * (self.cutout.centre_px - peak_px)
        forest.learn(leaves, _kinds(self.cutout, centre_px), centre_px)
        growth = np.clip(self.cutout.mask.sum() / self._usual_area, 0.5, 2) ** (SIZE_PULL / 2)
        middle_px = centres(window.in_picture(box_around(centre_px, HEAD_PX)))
        self.box_px = box_around(middle_px, growth * sizes(self.box_px))
        return True

    def confirm(self, detected_px: Floats) -> None:
        """Only a frontal face tells the head's size: a turned one is small and off centre."""
        size_px, centre_px = sizes(self.box_px), centres(self.box_px)
        if (np.abs(centres(detected_px) - centre_px) < FRONTAL_OFFSET * size_px).all():
            self.box_px = box_around(
                centre_px, size_px + DETECTED_PULL * (sizes(detected_px) - size_px)
            )
            self._usual_area += DETECTED_PULL * (self.cutout.mask.sum() - self._usual_area)


class FixedBoxTracker(HeadTracker):
    """The paper's baseline, which takes all of a box of fixed shape for the head."""

    @staticmethod
    def _segmented(
        window: Window, centre_px: Floats = MIDDLE_PX, support: np.ndarray | bool = False
    ) -> Cutout:
        x1, y1, x2, y2 = box_around(centre_px, HEAD_PX).clip(0).round().astype(int)
        mask = np.zeros(window.rgb.shape[:2], bool)
        mask[y1:y2, x1:x2] = True
        return Cutout(window, mask)


def _kinds(cutout: Cutout, centre_px: Floats) -> np.ndarray:
    band = np.ones((2 * UNSURE_BAND_PX + 1,) * 2, np.uint8)
    is_near = (cv2.dilate(cutout.mask.view(np.uint8), band) > 0) & (radii(centre_px) < LIMIT)
    return np.select([cutout.mask, is_near], [TARGET, UNKNOWN], BACKGROUND)
