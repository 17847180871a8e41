"""Random views of a labelled picture: another framing, light, lens and codec."""

from collections.abc import Sequence
from dataclasses import dataclass

import cv2
import numpy as np
from numpy.typing import NDArray

from headcam.boxes import Floats, centres, intersections, sizes
from headcam.parts import MIRRORED, Part
from headcam.results.labels import Entry, Mark
from headcam.training import appearance
from headcam.vision.crops import warped

# A part with less than this share of its outline in view is neither required nor forbidden.
MIN_SHARE_IN_VIEW = 0.07
MIN_SIDE_PX = 5.0
LIKENESS_SHARE, DARKER_SKIN_SHARE = 0.2, 0.15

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
    entry: Entry,
    size_px: tuple[int, int],
    first_person: bool,
    rng: np.random.Generator,
    likenesses: Sequence[str] = (),
) -> Example:
    """`likenesses` are photographs of people who are not there, and so get no labels."""
    mirrored = rng.random() < 0.5
    scale, centre = (_nearly_whole if first_person else _around_a_part)(entry, size_px, rng)
    tilt_deg = rng.normal(0, 5 if rng.random() < 0.75 else 22)
    warp = cv2.getRotationMatrix2D((0.0, 0.0), tilt_deg, scale)
    stretch = np.exp(rng.normal(0, 0.06))
    warp *= [[-stretch if mirrored else stretch], [1 / stretch]]
    warp[:, 2] = np.divide(size_px, 2) - warp[:, :2] @ centre

    rgb = warped(read_rgb(entry.file), warp, size_px)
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
                appearance.mask_face(rgb, box, rng)
    boxes_px = np.array(boxes, np.float32).reshape(-1, 4)
    if likenesses and rng.random() < LIKENESS_SHARE:
        shown, photo = rgb.copy(), read_rgb(likenesses[int(rng.integers(len(likenesses)))])
        hidden = appearance.show_likeness(shown, photo, rng)
        if not intersections(boxes_px, np.hstack([hidden.min(0), hidden.max(0)])[None]).any():
            rgb = shown
    if rng.random() < DARKER_SKIN_SHARE:
        rgb = appearance.with_darker_skin(rgb, rng)
    return Example(
        appearance.degraded(appearance.relit(rgb, rng), rng),
        boxes_px,
        np.array(allowed, bool).reshape(-1, len(Part)),
        np.array(ignored, bool),
        (entry.hands is not None, entry.heads is not None),
    )


def side_by_side(left: Example, right: Example) -> Example:
    """Two views of one set as one, which then holds twice the labels for the same cost."""
    return Example(
        np.hstack([left.rgb, right.rgb]),
        np.concatenate([left.boxes_px, right.boxes_px + np.tile([left.rgb.shape[1], 0], 2)]),
        np.concatenate([left.allowed, right.allowed]),
        np.concatenate([left.ignored, right.ignored]),
        left.labelled,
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
            wanted_px = np.exp(rng.uniform(np.log(11), np.log(200)))
            scale = float(np.clip(wanted_px / sizes(box).max(), 0.7 * np.max(size_px / full), 2.4))
        centre = centres(box) + np.divide(size_px, scale) * rng.uniform(-0.5, 0.5, 2)
    slack = np.abs(full - np.divide(size_px, scale)) / 2
    return scale, np.clip(centre, full / 2 - slack, full / 2 + slack)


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
