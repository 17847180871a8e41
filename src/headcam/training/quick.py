"""The quick network: MobileNetV4-small under a light feature pyramid."""

from typing import Any

import torch
from huggingface_hub import hf_hub_download
from safetensors.torch import load_file
from torch import Tensor, nn
from torch.nn import functional

from headcam.training.layers import conv_unit, output_layer, pretrained_unit, standardised

BASE_MODEL = "timm/mobilenetv4_conv_small.e2400_r224_in1k"
BASE_REVISION = "331fb803779522b685cf942e15f914fb6741c1eb"
BLOCKS_PER_STAGE = (2, 2, 6, 6)
STAGE_WIDTHS = (64, 96, 128)  # at strides 8, 16 and 32
PYRAMID_WIDTH, FINE_WIDTH = 64, 32


class Bottleneck(nn.Module):
    """MobileNetV4's universal inverted bottleneck, shaped after the weights that it is given."""

    def __init__(self, base: dict[str, Tensor], name: str, stride: int) -> None:
        super().__init__()
        self.residual = stride == 1
        self.layers = nn.Sequential()
        for layer in ("dw_start", "pw_exp", "dw_mid", "pw_proj"):
            if f"{name}.{layer}.conv.weight" in base:
                own_stride = stride if layer == "dw_mid" else 1
                names = f"{name}.{layer}.conv", f"{name}.{layer}.bn"
                linear = layer in ("dw_start", "pw_proj")
                self.layers.extend(pretrained_unit(base, *names, own_stride, linear))

    def forward(self, features: Tensor) -> Tensor:
        changed: Tensor = self.layers(features)
        return features + changed if self.residual else changed


def pretrained_mobilenet() -> tuple[nn.Module, nn.ModuleList]:
    """The stem and the four stages."""
    base = load_file(hf_hub_download(BASE_MODEL, "model.safetensors", revision=BASE_REVISION))
    # The layers at the highest resolution would take most of the training time.
    stem = pretrained_unit(base, "conv_stem", "bn1", 2).requires_grad_(False)
    stages = nn.ModuleList()
    for stage, count in enumerate(BLOCKS_PER_STAGE):
        blocks = nn.Sequential()
        for i in range(count):
            name, stride = f"blocks.{stage}.{i}", 1 if i else 2
            if f"{name}.conv.weight" in base:
                blocks.append(pretrained_unit(base, f"{name}.conv", f"{name}.bn1", stride))
            else:
                blocks.append(Bottleneck(base, name, stride))
        stages.append(blocks)
    stages[0].requires_grad_(False)
    return stem, stages


class Quick(nn.Module):
    """Takes pictures whose sides are multiples of 32, and answers for each 8x8 cell."""

    def __init__(self) -> None:
        super().__init__()
        self.stem, self.stages = pretrained_mobilenet()
        fine, middle, coarse = STAGE_WIDTHS
        self.head = nn.ModuleDict(
            {
                "coarse": conv_unit(coarse, PYRAMID_WIDTH, 3),
                "middle": conv_unit(middle, PYRAMID_WIDTH, 1),
                "mix": nn.Sequential(
                    conv_unit(PYRAMID_WIDTH, PYRAMID_WIDTH, 3),
                    conv_unit(PYRAMID_WIDTH, FINE_WIDTH, 1),
                ),
                "fine": conv_unit(fine, FINE_WIDTH, 1),
                "output": nn.Sequential(
                    conv_unit(FINE_WIDTH, FINE_WIDTH, 3), output_layer(FINE_WIDTH)
                ),
            }
        )
        self.to(memory_format=torch.channels_last)  # type: ignore[call-overload]

    def forward(self, rgb: Tensor) -> Tensor:
        return self.features_and_output(rgb)[1]

    def features_and_output(self, rgb: Tensor) -> tuple[Tensor, Tensor]:
        fine = self.stages[1](self.stages[0](self.stem(standardised(rgb))))
        middle = self.stages[2](fine)
        features = self.head["coarse"](self.stages[3](middle))
        features = functional.interpolate(features, scale_factor=2) + self.head["middle"](middle)
        mixed = functional.interpolate(self.head["mix"](features), scale_factor=2)
        return features, self.head["output"](mixed + self.head["fine"](fine))

    def parameter_groups(self) -> list[dict[str, Any]]:
        return [
            {"params": list(self.head.parameters()), "lr": 2e-3},
            {"params": [p for p in self.stages.parameters() if p.requires_grad], "lr": 7e-4},
        ]
