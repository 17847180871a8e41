"""The pose network: most of ResNet-18 on the crop of one head."""

from typing import Any

import torch
from huggingface_hub import hf_hub_download
from safetensors.torch import load_file
from torch import Tensor, nn
from torch.nn import functional

from headcam.training.layers import conv_unit, pretrained_unit, standardised
from headcam.vision import crops

BASE_MODEL = "timm/resnet18.a1_in1k"
BASE_REVISION = "491b427b45c94c7fb0e78b5474cc919aff584bbf"
LAST_WIDTH, NARROW_WIDTH, HIDDEN_WIDTH = 512, 96, 256
LAST_CELLS = 4  # on each side


class Residual(nn.Module):
    def __init__(self, base: dict[str, Tensor], name: str) -> None:
        super().__init__()
        halves = f"{name}.downsample.0.weight" in base
        self.layers = pretrained_unit(base, f"{name}.conv1", f"{name}.bn1", 2 if halves else 1)
        self.layers.extend(pretrained_unit(base, f"{name}.conv2", f"{name}.bn2", 1, linear=True))
        self.shortcut = nn.Sequential()
        if halves:
            layers = f"{name}.downsample.0", f"{name}.downsample.1"
            self.shortcut = pretrained_unit(base, *layers, 2, linear=True)

    def forward(self, features: Tensor) -> Tensor:
        return (self.layers(features) + self.shortcut(features)).relu_()


class Pose(nn.Module):
    """Gives the values that `vision.crops` names."""

    def __init__(self) -> None:
        super().__init__()
        base = load_file(hf_hub_download(BASE_MODEL, "model.safetensors", revision=BASE_REVISION))
        stem = pretrained_unit(base, "conv1", "bn1", 2).append(nn.MaxPool2d(3, 2, 1))
        # The last block holds two fifths of the weights, and the first two are slow to train.
        names = [f"layer{stage}.{i}" for stage in range(1, 5) for i in range(2)][:-1]
        blocks = [Residual(base, name) for name in names]
        self.stem = nn.Sequential(stem, *blocks[:2]).requires_grad_(False)
        self.blocks = nn.Sequential(*blocks[2:])
        # The cells stay apart, as pooling them would lose where the face is.
        self.head = conv_unit(LAST_WIDTH, NARROW_WIDTH, 1)
        self.hidden = nn.Conv2d(NARROW_WIDTH, HIDDEN_WIDTH, LAST_CELLS)
        self.output = nn.Conv2d(HIDDEN_WIDTH, 12, 1)
        self.start = nn.Buffer(torch.tensor([0, 0, 1, 0, 1, 0, 2.5, 1, 0.25, 0.3, 0.75, 0.9]))
        self.gain = nn.Buffer(torch.tensor([0.5] * 6 + [1, 3] + [0.1] * 4))
        self.to(memory_format=torch.channels_last)  # type: ignore[call-overload]

    def forward(self, rgb: Tensor) -> Tensor:
        features = self.hidden(self.head(self.blocks(self.stem(standardised(rgb))))).relu()
        with torch.autocast("cpu", enabled=False):  # bfloat16 is too coarse for angles
            values = self.output(features.float()).flatten(1) * self.gain + self.start
            away = functional.normalize(values[:, :3])
            right = functional.normalize(_cross(values[:, 3:6], away))
            rotation = torch.stack([right, _cross(away, right), away], dim=2)
            return torch.cat([rotation.flatten(1), values[:, 6:]], dim=1)


def _cross(first: Tensor, second: Tensor) -> Tensor:
    return first.roll(-1, 1) * second.roll(1, 1) - first.roll(1, 1) * second.roll(-1, 1)


class PoseLoss(nn.Module):
    def __init__(self, pose: Pose) -> None:
        super().__init__()
        self.pose = pose

    def forward(self, rgb: Tensor, truth: Tensor) -> Tensor:
        """`truth` is laid out as the output, with the label's own error, and NaN if unknown."""
        output = self.pose(rgb)
        chord = (output - truth.nan_to_num())[:, crops.ROTATION].norm(dim=1)
        error_deg = torch.rad2deg(chord / 2**0.5)
        # A rough label pulls only weakly, and less still once it is met to within its own error.
        label_error_deg = truth[:, crops.LOG_ERROR_DEG].exp()
        softened = torch.hypot(error_deg, label_error_deg) - label_error_deg
        rotation = (softened / (1 + label_error_deg / 20)).mean() / 5

        own_error_deg = error_deg.detach() ** 2 / torch.hypot(error_deg.detach(), label_error_deg)
        expected = output[:, crops.LOG_ERROR_DEG]
        error = (expected + (own_error_deg + 1) / expected.exp()).mean() / 4

        known = truth.isfinite()
        truth = truth.nan_to_num()
        face = functional.binary_cross_entropy_with_logits(
            output[:, crops.FACE_LOG_ODDS],
            truth[:, crops.FACE_LOG_ODDS],
            known[:, crops.FACE_LOG_ODDS].float(),
        )
        box = 8 * ((output - truth).abs() * known)[:, crops.FACE_BOX].mean()
        return torch.stack([rotation, error, face, box])

    def parameter_groups(self) -> list[dict[str, Any]]:
        return [{"params": [p for p in self.parameters() if p.requires_grad], "lr": 1.2e-3}]
