"""What each cell of a detector's output should say of a labelled picture."""

from typing import NamedTuple

import numpy as np

from headcam.boxes import Floats, areas, centres, sizes
from headcam.parts import HANDS, Part

# Distances from a box's centre, where 1 is its edge: cells say "here" up to the first and fade to
# "not here" at the second.
CORE_RADIUS, FADE_RADIUS = 0.35, 0.85


class CellTargets(NamedTuple):
    """Hands then heads along the first axis; cells along the last two."""

    presence: np.ndarray
    presence_weight: np.ndarray
    distances_cells: np.ndarray
    box_weight: np.ndarray
    allowed_hands: np.ndarray


def cell_targets(
    boxes: Floats,
    allowed: np.ndarray,
    ignored: np.ndarray,
    labelled: tuple[bool, bool],
    cells: tuple[int, int],
) -> CellTargets:
    """`boxes` are shares of the picture, `allowed` is (boxes, parts), `cells` rows by columns."""
    rows, columns = cells
    presence, weight, box_weight = np.zeros((3, 2, rows, columns), np.float32)
    distances = np.ones((2, 4, rows, columns), np.float32)
    allowed_hands = np.ones((len(HANDS), rows, columns), bool)
    y, x = np.mgrid[:rows, :columns] + 0.5
    weight[:], boxes = np.reshape(labelled, (2, 1, 1)), boxes * ([columns, rows] * 2)
    nearest = np.full((2, rows, columns), np.inf)
    for k in np.lexsort((-areas(boxes), ~ignored)):
        kind = int(allowed[k, Part.HEAD])
        (mid_x, mid_y), (half_x, half_y) = centres(boxes[k]), sizes(boxes[k]) / 2
        radius = np.hypot((x - mid_x) / max(half_x, 1), (y - mid_y) / max(half_y, 1))
        if ignored[k]:
            weight[kind][radius < 1.2] = 0
            continue
        radius[radius == radius.min()] = 0
        mine = (radius < FADE_RADIUS) & (radius < nearest[kind])
        if not mine.any():
            continue
        nearest[kind][mine] = radius[mine]
        closeness = np.minimum((FADE_RADIUS - radius[mine]) / (FADE_RADIUS - CORE_RADIUS), 1)
        presence[kind][mine] = closeness
        # A distant hand covers one cell and a near one a hundred; both are one hand.
        weight[kind][mine] = np.clip(np.sqrt(10 / closeness.sum()), 0.4, 2.5)
        box_weight[kind][mine] = closeness / closeness.sum()
        left, top, right, bottom = boxes[k]
        reach = np.stack([x - left, y - top, right - x, bottom - y])[:, mine]
        distances[kind][:, mine] = np.maximum(reach, 0.1)
        if kind == 0:
            allowed_hands[:, mine] = allowed[k, : len(HANDS), None]
    # A classroom of forty heads must not outweigh forty other pictures.
    box_weight /= np.maximum(box_weight.sum(axis=(1, 2), keepdims=True) / 4, 1)
    return CellTargets(presence, weight, distances, box_weight, allowed_hands)
