"""Starts, runs and ends the trackers of all heads in a video, and reads each head's pose."""

from concurrent.futures import Executor
from dataclasses import dataclass, field

import cv2
import numpy as np

from headcam.boxes import Floats, centres, overlaps, sizes
from headcam.classic.descriptor import hog, power_normalised, without_background
from headcam.classic.faces import FACE_IN_HEAD, MAX_FACES, is_same_head
from headcam.classic.segment import Cutout, Window, cut_out
from headcam.classic.tracker import HeadTracker
from headcam.classic.yaw import shipped_classifier
from headcam.scene.evidence import HeadReading, Shift
from headcam.scene.tracks import MAX_GAP_S, MAX_SHIFT_SPREAD

# The cascade's stray finds have few windows, and seldom come again. So a tracker starts only from
# a clear one, and each find of its face lets it go on unconfirmed for longer.
MIN_STARTING_VOTES = 5
TRUST_PER_FIND_S, MAX_TRUST_S = 0.5, 30.0
MIN_OVERLAP = 0.3
COLOUR_BINS = [4, 6, 6]
LAB_RANGES = [0, 256, 98, 170, 92, 176]


@dataclass(frozen=True, eq=False)
class Head:
    box_px: Floats
    cutout: Cutout


@dataclass(eq=False)
class _Followed:
    tracker: HeadTracker
    found_s: float
    finds: int = 1


@dataclass(eq=False)
class HeadTrackers:
    pool: Executor
    kind: type[HeadTracker] = HeadTracker
    _followed: list[_Followed] = field(default_factory=list)
    _last_s: float = -np.inf

    def heads(
        self, rgb: np.ndarray, time_s: float, shift: Shift | None, found: tuple[Floats, np.ndarray]
    ) -> list[Head]:
        """The heads in a video's next frame, given what `find_heads` found in it."""
        if not shift or max(shift.spread) > MAX_SHIFT_SPREAD or time_s - self._last_s > MAX_GAP_S:
            self._followed = []
        self._last_s, frame_px = time_s, np.array(rgb.shape[1::-1])
        shift_px = frame_px * (shift.mean if shift else (0, 0))
        found_px, votes = found

        def goes_on(one: _Followed) -> bool:
            if not one.tracker.follow(rgb, shift_px):
                return False
            fit = overlaps(one.tracker.box_px[None], found_px)[0]
            if fit.max(initial=0) > MIN_OVERLAP:
                one.found_s, one.finds = time_s, one.finds + 1
                one.tracker.confirm(found_px[fit.argmax()])
            is_held = time_s - one.found_s <= min(TRUST_PER_FIND_S * one.finds, MAX_TRUST_S)
            centre_px = centres(one.tracker.box_px)
            return is_held and bool(((centre_px > 0) & (centre_px < frame_px)).all())

        alive = list(self.pool.map(goes_on, self._followed))
        kept = [one for one, is_alive in zip(self._followed, alive, strict=True) if is_alive]
        # Of two trackers on one head, the one that saw its face last stays.
        kept.sort(key=lambda one: -one.found_s)
        boxes_px = np.reshape([one.tracker.box_px for one in kept], (-1, 4))
        is_double = np.tril(overlaps(boxes_px, boxes_px) > MIN_OVERLAP, -1).any(axis=1)
        self._followed = [kept[i] for i in np.flatnonzero(~is_double)]

        is_new = ~is_same_head(found_px, boxes_px).any(axis=1)
        is_clear = is_new & (votes >= MIN_STARTING_VOTES)
        starting_px = found_px[is_clear][: MAX_FACES - len(self._followed)]
        started = self.pool.map(lambda box_px: self.kind(rgb, box_px), starting_px)
        self._followed += [_Followed(tracker, time_s) for tracker in started]
        tracked = [Head(one.tracker.box_px, one.tracker.cutout) for one in self._followed]
        return tracked + lone_heads(rgb, found_px[is_new & ~is_clear])


def lone_heads(rgb: np.ndarray, boxes_px: Floats) -> list[Head]:
    """Those that no tracker follows."""
    return [Head(box_px, cut_out(Window.around(rgb, box_px))) for box_px in boxes_px]


def read_head(rgb: np.ndarray, head: Head) -> HeadReading:
    descriptor = power_normalised(hog(without_background(rgb, head.cutout)))
    chances = shipped_classifier().chances(descriptor)
    unknown = np.full((3, 3), np.nan)
    return HeadReading(unknown, np.nan, np.nan, FACE_IN_HEAD, _look(rgb, head), chances)


def _look(rgb: np.ndarray, head: Head) -> Floats:
    """The colours of the head and of the clothes below it, by which people are told apart."""
    below_px = head.box_px + np.tile([0, 1.2 * sizes(head.box_px)[1]], 2)
    histograms = [
        cv2.calcHist(
            [cv2.cvtColor(window.rgb, cv2.COLOR_RGB2Lab)],
            [0, 1, 2],
            head.cutout.mask.view(np.uint8),
            COLOUR_BINS,
            LAB_RANGES,
        )
        for window in (head.cutout.window, Window.around(rgb, below_px))
    ]
    # All heads have much the same colours, so clothes count for more.
    look = np.sqrt(np.concatenate([histograms[0], 3 * histograms[1]]).ravel() + 1e-6)
    return look / np.linalg.norm(look)
