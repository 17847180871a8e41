"""The crops that the pose and look-alike networks read, and what the first answers."""

import cv2
import numpy as np

from headcam.boxes import Floats, centres, sizes

CROP_PX, CROP_HEAD_SIZES = 112, 1.2
# A figure's size, its head's size, and how far that lies above its middle.
FIGURE_PX, FIGURE_HEAD_PX, FIGURE_HEAD_RISE_PX = (64, 96), 30, 28

ROTATION = slice(0, 9)  # row by row
LOG_ERROR_DEG = 9  # how far off the network expects that rotation to be
FACE_LOG_ODDS = 10
FACE_BOX = slice(11, 15)  # in shares of the crop


def crop_warp(box_px: Floats, linear: Floats) -> Floats:
    """The 2x3 map from the picture to the crop, which also applies `linear` about the head."""
    side_px = np.linalg.norm(linear * sizes(box_px), axis=1).max()
    linear = linear * CROP_PX / (CROP_HEAD_SIZES * max(side_px, 1))
    return np.column_stack([linear, CROP_PX / 2 - linear @ centres(box_px)])


def warped(
    rgb: np.ndarray, warp: np.ndarray, size_px: tuple[int, int], border: int = cv2.BORDER_CONSTANT
) -> np.ndarray:
    """`warp` maps coordinates in which a picture's corner is 0, not its first pixel's centre."""
    step = int(1 / np.sqrt(abs(np.linalg.det(warp[:, :2]))) + 0.4)
    if 1 < step <= min(rgb.shape[:2]):  # interpolating alone would skip pixels
        corners = moved_box(np.array([0, 0, *size_px]), cv2.invertAffineTransform(warp))
        last = np.array(rgb.shape[1::-1]) // step
        low = np.clip(corners[:2] // step - 1, 0, last - 1).astype(int)
        high = np.clip(corners[2:] // step + 2, low + 1, last).astype(int)
        region = rgb[low[1] * step : high[1] * step, low[0] * step : high[0] * step]
        rgb = cv2.resize(region, (high - low).tolist(), interpolation=cv2.INTER_AREA)
        warp = np.column_stack([warp[:, :2] * step, warp @ [*(low * step), 1]])
    by_centres = np.column_stack([warp[:, :2], warp @ [0.5, 0.5, 1] - 0.5])
    return cv2.warpAffine(rgb, by_centres, size_px, borderMode=border)


def moved_box(box: Floats, warp: np.ndarray, rounded: bool = False) -> Floats:
    """The box around a warped box or, if `rounded`, around the ellipse in it."""
    half = np.linalg.norm(warp[:, :2] * sizes(box), ord=2 if rounded else 1, axis=1) / 2
    centre = warp @ [*centres(box), 1]
    return np.append(centre - half, centre + half)


def figure_warp(box_px: Floats, size_px: tuple[int, int] = FIGURE_PX) -> Floats:
    """The same for a head with the clothes below it."""
    scale = FIGURE_HEAD_PX / max(sizes(box_px).max(), 1)
    place_px = np.divide(size_px, 2) - (0, FIGURE_HEAD_RISE_PX)
    return np.column_stack([scale * np.eye(2), place_px - scale * centres(box_px)])
