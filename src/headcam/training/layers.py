"""The first and last layers, which both networks share."""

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
