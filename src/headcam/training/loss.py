"""The cost of a detector's output against what it should say."""

from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from headcam.training.augment import Example
from headcam.vision import layout
from headcam.vision.targets import cell_targets


class Targets(NamedTuple):
    """`CellTargets` of a batch."""

    presence: Tensor
    presence_weight: Tensor
    distances_cells: Tensor
    box_weight: Tensor
    allowed_hands: Tensor


def targets_for(examples: list[Example], rows: int, columns: int) -> Targets:
    each = [
        cell_targets(
            e.boxes_px / np.tile(e.rgb.shape[1::-1], 2),
            e.allowed,
            e.ignored,
            e.labelled,
            (rows, columns),
        )
        for e in examples
    ]
    return Targets(*(torch.from_numpy(np.stack(column)) for column in zip(*each, strict=True)))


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
