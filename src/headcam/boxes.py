"""Geometry of boxes, as arrays whose last axis is x1, y1, x2, y2."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.floating[Any]]


def centres(boxes: Floats) -> Floats:
    return (boxes[..., :2] + boxes[..., 2:]) / 2


def sizes(boxes: Floats) -> Floats:
    return boxes[..., 2:] - boxes[..., :2]


def areas(boxes: Floats) -> Floats:
    return np.prod(np.maximum(sizes(boxes), 0), axis=-1)


def intersections(first: Floats, second: Floats) -> Floats:
    """The area that each of `first` shares with each of `second`."""
    low = np.maximum(first[:, None, :2], second[None, :, :2])
    high = np.minimum(first[:, None, 2:], second[None, :, 2:])
    return np.prod(np.maximum(high - low, 0), axis=-1)


def overlaps(first: Floats, second: Floats) -> Floats:
    """Intersection over union of each of `first` with each of `second`."""
    shared = intersections(first, second)
    return shared / np.maximum(areas(first)[:, None] + areas(second) - shared, 1e-12)


def holds(boxes: Floats, points: Floats) -> NDArray[np.bool_]:
    """Whether each box holds each point, edges included."""
    inside = (boxes[:, None, :2] <= points) & (points <= boxes[:, None, 2:])
    return inside[..., 0] & inside[..., 1]
