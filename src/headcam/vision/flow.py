"""Optical flow between two frames: the camera's shift, and where boxes go."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise

import cv2
import numpy as np

from headcam.boxes import Floats, centres, sizes
from headcam.scene.evidence import Shift
from headcam.vision.networks import InputSize

FLOW_SIZE = InputSize(144 * 80, 4)
# Where in a box its motion is read, as shares of its size from its centre.
_PROBES = np.array([[0, 0], [-1, -1], [1, -1], [-1, 1], [1, 1]]) * 0.18
# Frames that correlate this much less than perfectly after warping are partly another view.
NOTABLE_MISMATCH = 0.05
# Past this mismatch the flow may have lost a fast turn, which a match this good finds again.
LOST_MISMATCH, MIN_TURN_MATCH = 0.08, 0.5


@dataclass(frozen=True, eq=False)
class Flow:
    field: np.ndarray  # (rows, columns, 2), in shares of the frame
    mismatch: float  # 0 if the flow explains the second frame; about 1 across a cut

    @property
    def change(self) -> float:
        """How far this step takes us from what came before; 1 for an ordinary one."""
        return 1 + (self.mismatch / NOTABLE_MISMATCH) ** 2

    def shift(self, share: float = 1.0) -> Shift:
        """The paper's normal distribution, fitted by quantiles so that hands do not pull it.

        `share` is how much of this step in time it is for.
        """
        low, middle, high = self._quantiles
        spread = share * (high - low) / 2 + 0.2 * self.mismatch**2
        return Shift(tuple((share * middle).tolist()), tuple(spread.tolist()))

    @cached_property
    def _quantiles(self) -> Floats:
        sample = np.sort(self.field[3::6, 3::6].reshape(-1, 2), axis=0)
        return sample[[round(len(sample) * share) for share in (0.16, 0.5, 0.84)]]

    def carried(self, boxes: Floats, backwards: bool) -> Floats:
        rows, columns, _ = self.field.shape
        probes = (centres(boxes)[:, None] + sizes(boxes)[:, None] * _PROBES) * (columns, rows)
        x, y = np.clip(probes.astype(int), 0, (columns - 1, rows - 1)).T
        motion = self.field[y, x].mean(axis=0)[:, [0, 1, 0, 1]]
        return np.asarray(boxes - motion if backwards else boxes + motion)


def flows_between(pictures: Sequence[np.ndarray]) -> list[Flow]:
    size = FLOW_SIZE.for_picture(pictures[0].shape[1], pictures[0].shape[0])
    greys = [_small_grey(rgb, size) for rgb in pictures]
    solver = cv2.DISOpticalFlow.create(cv2.DISOPTICAL_FLOW_PRESET_ULTRAFAST)
    solver.setFinestScale(0)
    solver.setPatchStride(6)
    solver.setGradientDescentIterations(6)
    grid = np.dstack(np.meshgrid(*map(np.arange, size))).astype(np.float32)
    per_px = np.tile(1 / np.array(size, np.float32), (*grid.shape[:2], 1))

    def moved_back(grey: np.ndarray, field_px: np.ndarray) -> np.ndarray:
        places = grid + field_px
        return cv2.remap(grey, places, None, cv2.INTER_LINEAR, None, cv2.BORDER_REPLICATE)  # type: ignore[call-overload]

    def solved(before: np.ndarray, after: np.ndarray, turn_px: np.ndarray | None = None) -> Flow:
        nearer = after if turn_px is None else moved_back(after, turn_px)
        field_px = solver.calc(before, nearer, None)  # type: ignore[call-overload]
        field_px += 0 if turn_px is None else turn_px
        warped = moved_back(after, field_px)
        # For pictures of equal contrast this is one less their correlation.
        error, first, second = (
            cv2.meanStdDev(image)[1].item() ** 2
            for image in (cv2.subtract(before, warped, dtype=cv2.CV_16S), before, after)
        )
        return Flow(field_px * per_px, min(error / (first + second + 20), 1.0))

    flows = []
    for before, after in pairwise(greys):
        after = _lit_like(after, before)
        flow = solved(before, after)
        if flow.mismatch > LOST_MISMATCH and (turn_px := _fast_turn_px(before, after)) is not None:
            flow = min(flow, solved(before, after, turn_px), key=lambda flow: flow.mismatch)
        flows.append(flow)
    return flows


def _fast_turn_px(before: np.ndarray, after: np.ndarray) -> np.ndarray | None:
    """Where the first picture's middle is in the second, which may be too far for the flow."""
    before, after = (cv2.pyrDown(grey) for grey in (before, after))
    corner = np.round(np.multiply(before.shape, (0.25, 0.35))).astype(int)
    middle = before[corner[0] : -corner[0], corner[1] : -corner[1]]
    _, best, _, place = cv2.minMaxLoc(cv2.matchTemplate(after, middle, cv2.TM_CCOEFF_NORMED))
    return (2 * (place - corner[::-1])).astype(np.float32) if best > MIN_TURN_MATCH else None


def _lit_like(grey: np.ndarray, model: np.ndarray) -> np.ndarray:
    """A lamp or the camera's exposure changes every pixel at once, yet nothing has moved."""
    (mean, spread), (model_mean, model_spread) = np.squeeze([*map(cv2.meanStdDev, (grey, model))])
    gain = (model_spread + 1) / (spread + 1)
    return cv2.addWeighted(grey, gain, grey, 0, model_mean - gain * mean)


def _small_grey(rgb: np.ndarray, size: tuple[int, int]) -> np.ndarray:
    # Halving is far quicker than averaging areas at any other ratio.
    double = cv2.resize(cv2.cvtColor(rgb, cv2.COLOR_RGB2GRAY), (2 * size[0], 2 * size[1]))
    return cv2.resize(double, size, interpolation=cv2.INTER_AREA)
