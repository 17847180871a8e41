"""The two networks in training together.

The quick one tells the careful one where to look, as it will in video. In return it learns the
careful one's features, which the shared batch has already paid for.
"""

from typing import Any

import cv2
import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from headcam.training.augment import Example
from headcam.training.careful import HEAD_WIDTH, Careful
from headcam.training.loss import detection_loss, targets_for
from headcam.training.quick import PYRAMID_WIDTH, Quick
from headcam.vision import layout
from headcam.vision.networks import CAREFUL_SIZE, QUICK_SIZE, InputSize
from headcam.vision.patches import chosen_patches

FEATURE_WEIGHT = 3.0


class Pair(nn.Module):
    def __init__(self, careful: Careful, quick: Quick) -> None:
        super().__init__()
        self.careful, self.quick = careful, quick
        self.translate = nn.Conv2d(PYRAMID_WIDTH, HEAD_WIDTH, 1)

    def forward(self, examples: list[Example], patch_share: float) -> Tensor:
        """The careful network's loss, the quick one's, and the cost of their unlike features."""
        height, width, _ = examples[0].rgb.shape
        pixels = width * height * QUICK_SIZE.pixels // CAREFUL_SIZE.pixels
        small_px = InputSize(pixels, QUICK_SIZE.multiple_px).for_picture(width, height)
        small = np.stack([cv2.resize(example.rgb, small_px) for example in examples])
        quick_features, quick_output = self.quick.features_and_output(torch.from_numpy(small))

        hints = quick_output.detach().float().numpy()
        chosen = np.stack([chosen_patches(hint, (width, height), patch_share) for hint in hints])
        features, output = self.careful.features_and_output(
            torch.from_numpy(np.stack([example.rgb for example in examples])),
            torch.from_numpy(chosen),
        )
        losses = [
            detection_loss(cells, targets_for(examples, *cells.shape[2:]))
            for cells in (output, quick_output)
        ]
        misfit = feature_misfit(self.translate(quick_features), features, output)
        return torch.stack([*losses, FEATURE_WEIGHT * misfit])

    def parameter_groups(self) -> list[dict[str, Any]]:
        own = {"params": list(self.translate.parameters()), "lr": 2e-3}
        return [*self.careful.parameter_groups(), *self.quick.parameter_groups(), own]


def feature_misfit(student: Tensor, teacher: Tensor, teacher_output: Tensor) -> Tensor:
    """One less the cosine between features, counted most where the teacher suspects a part."""
    grid = student.shape[2:]
    teacher = functional.interpolate(teacher.detach().float(), grid, mode="bilinear")
    teacher = teacher - teacher.mean(dim=(0, 2, 3), keepdim=True)
    presence = teacher_output[:, layout.PRESENCE].detach().float().sigmoid().amax(dim=1)
    weight = 0.1 + functional.adaptive_max_pool2d(presence, tuple(grid))
    misfit = 1 - functional.cosine_similarity(student.float(), teacher, dim=1)
    return (misfit * weight).sum() / weight.sum()
