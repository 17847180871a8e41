"""Writes trained networks as 8-bit ONNX."""

from collections.abc import Sequence
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import onnx
import torch
from torch import nn

from headcam.vision.networks import without_telemetry

without_telemetry()
from onnxruntime import quantization  # noqa: E402

FREE_AXES = {
    "rgb": {1: "height", 2: "width"},
    "chosen": {1: "patches"},
    "cells": {2: "rows", 3: "columns"},
}


def export_careful(network: nn.Module, path: Path) -> None:
    """A transformer's activations vary too much for fixed ranges, so only its weights are set."""
    with TemporaryDirectory() as folder:
        quantization.quantize_dynamic(
            _as_float_onnx(
                network, Path(folder), rgb=_blank(252, 448), chosen=torch.arange(9)[None]
            ),
            path,
            op_types_to_quantize=["MatMul"],
            per_channel=True,
            reduce_range=True,  # full-range products saturate on AVX2
            extra_options={"MatMulConstBOnly": True},
        )


def export_convolutional(network: nn.Module, path: Path, pictures: Sequence[np.ndarray]) -> None:
    """`pictures` set the range of each layer."""
    inputs = ({"rgb": rgb[None]} for rgb in pictures)

    class Reader(quantization.CalibrationDataReader):  # type: ignore[misc]
        def get_next(self) -> dict[str, np.ndarray] | None:
            return next(inputs, None)

    with TemporaryDirectory() as folder:
        source = _as_float_onnx(network, Path(folder), rgb=_blank(*pictures[0].shape[:2]))
        nodes = onnx.load(source).graph.node
        convolutions = [node.name for node in nodes if node.op_type == "Conv"]
        layers = [node.name for node in nodes]
        quantization.quantize_static(
            source,
            path,
            Reader(),
            # The input's scaling and the last layer need their precision and cost little.
            nodes_to_quantize=layers[
                layers.index(convolutions[0]) : layers.index(convolutions[-1])
            ],
            activation_type=quantization.QuantType.QUInt8,
            per_channel=True,
            reduce_range=True,
            extra_options={"CalibMovingAverage": True},
        )


def _blank(height_px: int, width_px: int) -> torch.Tensor:
    return torch.zeros(1, height_px, width_px, 3, dtype=torch.uint8)


def _as_float_onnx(network: nn.Module, folder: Path, **inputs: torch.Tensor) -> Path:
    path = folder / "float.onnx"
    # The detectors answer for a grid of any size, and the others for a crop of one size.
    is_grid = network.eval()(*inputs.values()).ndim == 4
    torch.onnx.export(
        network,
        tuple(inputs.values()),
        path,
        input_names=list(inputs),
        output_names=["cells"],
        dynamic_axes={name: FREE_AXES[name] for name in [*inputs, "cells"] if is_grid},
        opset_version=17,
        dynamo=False,
    )
    return path
