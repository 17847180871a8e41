"""Random views of a labelled picture: another framing, light, lens and codec."""

from dataclasses import dataclass

import cv2
import numpy as np
from numpy.typing import NDArray

from headcam.boxes import Floats, centres, sizes
from headcam.parts import MIRRORED, Part
from headcam.results.labels import Entry, Mark

# A part with less than this share of its outline in view is neither required nor forbidden.
MIN_SHARE_IN_VIEW = 0.12
MIN_SIDE_PX = 5.0

_ANGLES = np.linspace(0, 2 * np.pi, 16, endpoint=False)
_CIRCLE = np.stack([np.cos(_ANGLES), np.sin(_ANGLES)], axis=1)
# Between an ellipse and a rectangle, as heads and hands are.
_ROUNDED_SQUARE = np.sign(_CIRCLE) * np.abs(_CIRCLE) ** 0.8


@dataclass(frozen=True, eq=False)
class Example:
    rgb: np.ndarray  # (height, width, 3) uint8
    boxes_px: Floats  # (n, 4)
    allowed: NDArray[np.bool_]  # (n, parts): what each label may be
    ignored: NDArray[np.bool_]  # (n,)
    labelled: tuple[bool, bool]  # hands, heads


def read_rgb(file: str) -> np.ndarray:
    rgb = cv2.imread(file, cv2.IMREAD_COLOR_RGB | cv2.IMREAD_IGNORE_ORIENTATION)
    if rgb is None:
        raise FileNotFoundError(file)
    return rgb


def random_view(
    entry: Entry, size_px: tuple[int, int], first_person: bool, rng: np.random.Generator
) -> Example:
    mirrored = rng.random() < 0.5
    scale, centre = (_nearly_whole if first_person else _around_a_part)(entry, size_px, rng)
    tilt_deg = rng.normal(0, 5 if rng.random() < 0.75 else 18)
    warp = cv2.getRotationMatrix2D((0.0, 0.0), tilt_deg, scale)
    stretch = np.exp(rng.normal(0, 0.06))
    warp *= [[-stretch if mirrored else stretch], [1 / stretch]]
    warp[:, 2] = np.divide(size_px, 2) - warp[:, :2] @ centre

    rgb = _warped(read_rgb(entry.file), warp, scale, size_px)
    boxes, allowed, ignored = [], [], []
    for mark in entry.marks:
        box, share_in_view = _box_in_view(_outline(mark) @ warp[:, :2].T + warp[:, 2], size_px)
        if share_in_view > 0:
            parts = [MIRRORED[part] if mirrored else part for part in mark.parts]
            too_small = sizes(box).min() < MIN_SIDE_PX / 2 or sizes(box).max() < MIN_SIDE_PX
            boxes.append(box)
            allowed.append([part in parts for part in Part])
            ignored.append(mark.ignore or too_small or share_in_view < MIN_SHARE_IN_VIEW)
            if parts == [Part.HEAD] and not mark.ignore and rng.random() < 0.15:
                _mask_face(rgb, box, rng)
    return Example(
        _degraded(_relit(rgb, rng), rng),
        np.array(boxes, np.float32).reshape(-1, 4),
        np.array(allowed, bool).reshape(-1, len(Part)),
        np.array(ignored, bool),
        (entry.hands is not None, entry.heads is not None),
    )


def _nearly_whole(
    entry: Entry, size_px: tuple[int, int], rng: np.random.Generator
) -> tuple[float, Floats]:
    """Whose hand it is shows in where the arm enters, so most of the frame stays."""
    full = np.array([entry.width, entry.height])
    scale = float(np.max(size_px / full) * np.exp(rng.uniform(-0.12, 0.3)))
    slack = full - np.divide(size_px, scale)
    # Padding goes above: below, it would leave the wearer's arms ending in mid-air.
    down = 0.5 if slack[1] < 0 else rng.uniform(-0.4, 0.5)
    return scale, full / 2 + slack * (rng.uniform(-0.5, 0.5), down)


def _around_a_part(
    entry: Entry, size_px: tuple[int, int], rng: np.random.Generator
) -> tuple[float, Floats]:
    full = np.array([entry.width, entry.height])
    scale = float(np.max(size_px / full) * np.exp(rng.uniform(-0.35, 0.6)))
    centre = full * rng.uniform(0.3, 0.7, 2)
    boxes = [mark.box for mark in entry.marks if not mark.ignore]
    if boxes:
        box = np.array(boxes[rng.integers(len(boxes))])
        if rng.random() < 0.6:
            wanted_px = np.exp(rng.uniform(np.log(14), np.log(140)))
            scale = float(np.clip(wanted_px / sizes(box).max(), 0.75 * np.max(size_px / full), 2.2))
        centre = centres(box) + np.divide(size_px, scale) * rng.uniform(-0.5, 0.5, 2)
    slack = np.abs(full - np.divide(size_px, scale)) / 2
    return scale, np.clip(centre, full / 2 - slack, full / 2 + slack)


def _warped(
    rgb: np.ndarray, warp: np.ndarray, scale: float, size_px: tuple[int, int]
) -> np.ndarray:
    while scale < 0.6:  # warpAffine would alias
        rgb = cv2.resize(rgb, None, fx=0.5, fy=0.5, interpolation=cv2.INTER_AREA)
        warp, scale = warp * [2, 2, 1], scale * 2
    # OpenCV counts from the centre of the first pixel, and boxes from its corner.
    between_centres = warp.copy()
    between_centres[:, 2] += warp[:, :2].sum(axis=1) / 2 - 0.5
    return cv2.warpAffine(rgb, between_centres, size_px)


def _outline(mark: Mark) -> Floats:
    if mark.polygon and len(mark.polygon) > 2:
        return np.array(mark.polygon)
    box = np.array(mark.box)
    return centres(box) + _ROUNDED_SQUARE * sizes(box) / 2


def _box_in_view(outline: Floats, size_px: tuple[int, int]) -> tuple[Floats, float]:
    box = np.concatenate([outline.min(axis=0), outline.max(axis=0)])
    if (box[:2] >= 0).all() and (box[2:] <= size_px).all():
        return box, 1.0
    hull = cv2.convexHull(outline.astype(np.float32))
    view = np.array([[0, 0], [1, 0], [1, 1], [0, 1]], np.float32) * np.array(size_px, np.float32)
    area, corners = cv2.intersectConvexConvex(hull, view)
    if area <= 0:
        return box, 0.0
    corners = corners.reshape(-1, 2)
    box = np.concatenate([corners.min(axis=0), corners.max(axis=0)])
    return box, area / max(cv2.contourArea(hull), 1e-6)


def _mask_face(rgb: np.ndarray, box: Floats, rng: np.random.Generator) -> None:
    """Shared footage is often anonymised, and a head is still a head."""
    size = sizes(box)
    x, y = (centres(box) + size * (rng.normal(0, 0.05), 0.12)).astype(int).tolist()
    half_x, half_y = np.maximum(size * rng.uniform(0.28, 0.42), 1).astype(int).tolist()
    face = rgb[max(y - half_y, 0) : y + half_y, max(x - half_x, 0) : x + half_x]
    if face.size:
        cv2.ellipse(rgb, (x, y), (half_x, half_y), 0, 0, 360, cv2.mean(face), -1, cv2.LINE_AA)


def _relit(rgb: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    saturation = 0.0 if rng.random() < 0.07 else rng.uniform(0.55, 1.35)
    mixing = saturation * np.eye(3) + (1 - saturation) * np.array([[0.3, 0.59, 0.11]])
    if saturation:
        mixing *= np.exp(rng.normal(0, 0.07 if rng.random() < 0.75 else 0.2, (3, 1)))
    gain = rng.uniform(0.2, 0.7) if rng.random() < 0.3 else rng.uniform(0.7, 1.25)
    curve = 255 * gain * np.linspace(0, 1, 256) ** np.exp(rng.normal(0.05, 0.25))
    curve += rng.uniform(0, 30) * (rng.random() < 0.2)
    rgb = cv2.LUT(cv2.transform(rgb, mixing), np.clip(curve, 0, 255).astype(np.uint8))
    if rng.random() < 0.35:  # a window or lamp lights one part of the view
        field = np.exp(rng.normal(-0.25, 0.45, (3, 4, 1))).repeat(3, axis=2).astype(np.float32)
        rgb = cv2.multiply(rgb, cv2.resize(field, rgb.shape[1::-1]), dtype=cv2.CV_8U)
    return rgb


def _degraded(rgb: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    if rng.random() < 0.25:
        streak = np.zeros((9, 9), np.float32)
        x, y = rng.integers(-3, 4, 2).tolist()
        cv2.line(streak, (4 - x, 4 - y), (4 + x, 4 + y), (1.0,))
        rgb = cv2.filter2D(rgb, -1, streak / streak.sum())
    if rng.random() < 0.3:
        rgb = cv2.GaussianBlur(rgb, (0, 0), rng.uniform(0.4, 1.2))
    if rng.random() < 0.2:
        noise = rng.standard_normal(rgb.shape, np.float32) * rng.uniform(1, 6)
        rgb = cv2.add(rgb, noise, dtype=cv2.CV_8U)
    if rng.random() < 0.5:
        quality = [cv2.IMWRITE_JPEG_QUALITY, int(rng.integers(25, 90))]
        rgb = np.asarray(cv2.imdecode(cv2.imencode(".jpg", rgb, quality)[1], cv2.IMREAD_COLOR))
    return rgb
