"""What each cell of a network's output should say, and the cost of saying otherwise."""

from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from headcam.boxes import areas, centres, sizes
from headcam.parts import HANDS, Part
from headcam.training.augment import Example
from headcam.vision import layout

# Distances from a box's centre, where 1 is its edge: cells say "here" up to the first and fade to
# "not here" at the second.
CORE_RADIUS, FADE_RADIUS = 0.35, 0.85


class Targets(NamedTuple):
    """Hands then heads along the second axis; cells along the last two."""

    presence: Tensor
    presence_weight: Tensor
    distances_cells: Tensor
    box_weight: Tensor
    allowed_hands: Tensor


def targets_for(examples: list[Example], rows: int, columns: int) -> Targets:
    n = len(examples)
    presence, weight, box_weight = np.zeros((3, n, 2, rows, columns), np.float32)
    distances = np.ones((n, 2, 4, rows, columns), np.float32)
    allowed = np.ones((n, len(HANDS), rows, columns), bool)
    y, x = np.mgrid[:rows, :columns] + 0.5
    for i, example in enumerate(examples):
        weight[i] = np.reshape(example.labelled, (2, 1, 1))
        boxes = example.boxes_px * np.tile(np.divide((columns, rows), example.rgb.shape[1::-1]), 2)
        nearest = np.full((2, rows, columns), np.inf)
        for k in np.lexsort((-areas(boxes), ~example.ignored)):
            kind = int(example.allowed[k, Part.HEAD])
            (mid_x, mid_y), (half_x, half_y) = centres(boxes[k]), sizes(boxes[k]) / 2
            radius = np.hypot((x - mid_x) / max(half_x, 1), (y - mid_y) / max(half_y, 1))
            if example.ignored[k]:
                weight[i, kind][radius < 1.2] = 0
                continue
            radius[radius == radius.min()] = 0
            mine = (radius < FADE_RADIUS) & (radius < nearest[kind])
            if not mine.any():
                continue
            nearest[kind][mine] = radius[mine]
            closeness = np.minimum((FADE_RADIUS - radius[mine]) / (FADE_RADIUS - CORE_RADIUS), 1)
            presence[i, kind][mine] = closeness
            # A distant hand covers one cell and a near one a hundred; both are one hand.
            weight[i, kind][mine] = np.clip(np.sqrt(10 / closeness.sum()), 0.4, 2.5)
            box_weight[i, kind][mine] = closeness / closeness.sum()
            left, top, right, bottom = boxes[k]
            reach = np.stack([x - left, y - top, right - x, bottom - y])[:, mine]
            distances[i, kind][:, mine] = np.maximum(reach, 0.1)
            if kind == 0:
                allowed[i][:, mine] = example.allowed[k, : len(HANDS), None]
        # A classroom of forty heads must not outweigh forty other pictures.
        box_weight[i] /= np.maximum(box_weight[i].sum(axis=(1, 2), keepdims=True) / 4, 1)
    return Targets(*map(torch.from_numpy, (presence, weight, distances, box_weight, allowed)))


def detection_loss(output: Tensor, targets: Targets) -> Tensor:
    """The mean over pictures of the costs of presence, box, and owner with side."""
    output = output.float()
    logits = output[:, layout.PRESENCE]
    surprise = functional.binary_cross_entropy_with_logits(
        logits, targets.presence, reduction="none"
    )
    # The focal factor keeps thousands of easy background cells from drowning the rest.
    focus = (logits.sigmoid() - targets.presence).square()
    presence = (surprise * focus * targets.presence_weight).sum()

    found = torch.unflatten(output[:, layout.BOXES], 1, (2, 4)).clamp(-4, 6).exp()
    true = targets.distances_cells
    shared = _area(torch.minimum(found, true))
    misfit = 1 - shared / (_area(found) + _area(true) - shared)
    misfit = misfit + 0.2 * (found.log() - true.log()).abs().mean(dim=2)
    box = (misfit * targets.box_weight).sum()

    which = output[:, layout.WHICH_HAND].log_softmax(dim=1)
    log_allowed = which.masked_fill(~targets.allowed_hands, -torch.inf).logsumexp(dim=1)
    identity = -(log_allowed * targets.box_weight[:, 0]).sum()
    return (0.35 * presence + box + 0.6 * identity) / len(output)


def _area(distances: Tensor) -> Tensor:
    left, up, right, down = distances.unbind(dim=2)
    return (left + right) * (up + down)
