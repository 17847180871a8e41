"""Layers that the networks share."""

import torch
from torch import Tensor, nn

from headcam.vision import layout


def standardised(rgb: Tensor) -> Tensor:
    """From (n, height, width, 3) bytes to channels first, with dim pictures brightened."""
    pixels = rgb.float()
    sample = pixels[:, ::4, ::4].flatten(1)
    mean = sample.mean(dim=1, keepdim=True)
    spread = (sample - mean).square().mean(dim=1, keepdim=True).sqrt()
    gain = 1 / (0.85 * spread + 8)
    return ((pixels - mean[..., None, None]) * gain[..., None, None]).permute(0, 3, 1, 2)


def output_layer(channels: int) -> nn.Conv2d:
    layer = nn.Conv2d(channels, layout.CHANNELS, 1)
    assert layer.bias is not None
    with torch.no_grad():
        layer.weight.mul_(0.2)
        layer.bias.zero_()
        layer.bias[layout.PRESENCE] = -4.0  # nearly every cell is background
        layer.bias[layout.BOXES] = 0.7
    return layer


def conv_unit(
    inputs: int, outputs: int, kernel: int, stride: int = 1, groups: int = 1
) -> nn.Sequential:
    convolution = nn.Conv2d(inputs, outputs, kernel, stride, kernel // 2, groups=groups, bias=False)
    return nn.Sequential(convolution, nn.BatchNorm2d(outputs), nn.ReLU())


def pretrained_unit(
    base: dict[str, Tensor], conv: str, norm: str, stride: int, linear: bool = False
) -> nn.Sequential:
    weight = base[f"{conv}.weight"]
    outputs, inputs_per_group, kernel, _ = weight.shape
    groups = outputs if inputs_per_group == 1 else 1
    unit = conv_unit(inputs_per_group * groups, outputs, kernel, stride, groups)
    unit[0].load_state_dict({"weight": weight})
    # On a CPU, the gradients of depthwise kernels cost more than all the others together.
    unit[0].requires_grad_(groups == 1)
    unit[1].load_state_dict({name: base[f"{norm}.{name}"] for name in unit[1].state_dict()})
    return nn.Sequential(unit[0], unit[1]) if linear else unit
