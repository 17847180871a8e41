"""Runs the careful and the quick network with ONNX Runtime."""

import os
from collections.abc import Callable
from dataclasses import dataclass
from functools import cache
from pathlib import Path

import cv2
import numpy as np

from headcam.vision.detections import Detections, mirrored_output, read_output

WEIGHTS_FOLDER = Path(__file__).parent / "weights"
MAX_ASPECT = 4.0

Network = Callable[[np.ndarray], np.ndarray]


@dataclass(frozen=True)
class InputSize:
    """A network's cost follows its number of pixels, whatever the picture's shape."""

    pixels: int
    multiple_px: int

    def for_picture(self, width: int, height: int) -> tuple[int, int]:
        aspect = np.clip(width / height, 1 / MAX_ASPECT, MAX_ASPECT)
        columns, rows = np.sqrt(self.pixels * np.array([aspect, 1 / aspect])) / self.multiple_px
        return round(columns) * self.multiple_px, round(rows) * self.multiple_px


CAREFUL_SIZE = InputSize(448 * 252, 14)
QUICK_SIZE = InputSize(320 * 180, 32)


def detect(network: Network, rgb: np.ndarray, size: InputSize, *mirrorings: bool) -> Detections:
    """Averages the network's view of the picture over `mirrorings`, by default just as it is."""
    width, height = size.for_picture(rgb.shape[1], rgb.shape[0])
    method = cv2.INTER_AREA if rgb.shape[1] > 1.6 * width else cv2.INTER_LINEAR
    rgb = cv2.resize(rgb, (width, height), interpolation=method)
    outputs = [
        mirrored_output(network(cv2.flip(rgb, 1))) if mirrored else network(rgb)
        for mirrored in mirrorings or [False]
    ]
    return read_output(sum(outputs[1:], outputs[0]) / len(outputs))


def without_telemetry() -> None:
    """Unless told before it loads, ONNX Runtime stores a device number and reports to its maker."""
    os.environ["ORT_DISABLE_TELEMETRY"] = "1"


@cache
def load_network(path: Path) -> Network:
    without_telemetry()
    import onnxruntime

    onnxruntime.disable_telemetry_events()
    options = onnxruntime.SessionOptions()
    # Each core gets pictures of its own, so that no result depends on the number of cores.
    options.intra_op_num_threads = 1
    options.log_severity_level = 3
    session = onnxruntime.InferenceSession(path.read_bytes(), options, ["CPUExecutionProvider"])
    return lambda rgb: np.asarray(session.run(None, {"rgb": rgb[None]})[0][0])


@dataclass(frozen=True)
class Networks:
    careful: Network
    quick: Network


def weight_files(folder: Path = WEIGHTS_FOLDER) -> list[Path]:
    return [folder / "careful.onnx", folder / "quick.onnx"]


def load_networks(folder: Path = WEIGHTS_FOLDER) -> Networks:
    return Networks(*map(load_network, weight_files(folder)))
