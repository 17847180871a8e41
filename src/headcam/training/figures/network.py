"""The look-alike network: MobileNetV4-small on a head and the clothes below it."""

from typing import Any

import torch
from torch import Tensor, nn
from torch.nn import functional

from headcam.training.layers import conv_unit, standardised
from headcam.training.quick import STAGE_WIDTHS, pretrained_mobilenet
from headcam.vision.crops import FIGURE_PX

LOOK_WIDTH, HIDDEN_WIDTH = 64, 256
TEMPERATURE = 0.09


class Figure(nn.Module):
    """Gives unit vectors that are close for two views of one person in the same clothes."""

    def __init__(self) -> None:
        super().__init__()
        stem, stages = pretrained_mobilenet()
        self.frozen, self.stages = nn.Sequential(stem, stages[0]), nn.Sequential(*stages[1:])
        self.widen = conv_unit(STAGE_WIDTHS[-1], HIDDEN_WIDTH, 1)
        self.output = nn.Conv2d(HIDDEN_WIDTH, LOOK_WIDTH, (FIGURE_PX[1] // 32, FIGURE_PX[0] // 32))
        self.to(memory_format=torch.channels_last)  # type: ignore[call-overload]

    def forward(self, rgb: Tensor) -> Tensor:
        features = self.widen(self.stages(self.frozen(standardised(rgb))))
        return functional.normalize(self.output(features).flatten(1).float())


class FigureLoss(nn.Module):
    def __init__(self, figure: Figure) -> None:
        super().__init__()
        self.figure = figure

    def forward(self, rgb: Tensor) -> Tensor:
        """Each picture must pick out its pair, which lies next to it, from all the others."""
        looks = self.figure(rgb)
        with torch.autocast("cpu", enabled=False):
            likeness = (looks @ looks.T).fill_diagonal_(-9) / TEMPERATURE
            return functional.cross_entropy(likeness, torch.arange(len(rgb)) ^ 1)[None]

    def parameter_groups(self) -> list[dict[str, Any]]:
        return [{"params": [p for p in self.parameters() if p.requires_grad], "lr": 1.5e-3}]
