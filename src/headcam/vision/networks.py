"""Runs the networks with ONNX Runtime."""

import hashlib
import os
from collections.abc import Callable, Iterable
from contextlib import nullcontext
from dataclasses import dataclass, fields
from functools import cache
from pathlib import Path
from threading import Lock

import cv2
import numpy as np

from headcam.errors import HeadcamError
from headcam.settings import DEVICES
from headcam.vision.detections import Detections, mirrored_output, read_output
from headcam.vision.patches import PATCH_PX, chosen_patches

WEIGHTS_FOLDER = Path(__file__).parent / "weights"
MAX_ASPECT = 4.0
# The share of a key frame's patches that the careful network reads.
LOOK_SHARE = 0.58

Network = Callable[..., np.ndarray]
Runner = Callable[..., list[np.ndarray]]


@dataclass(frozen=True)
class InputSize:
    """A network's cost follows its number of pixels, whatever the picture's shape."""

    pixels: int
    multiple_px: int

    def for_picture(self, width: int, height: int) -> tuple[int, int]:
        aspect = np.clip(width / height, 1 / MAX_ASPECT, MAX_ASPECT)
        columns, rows = np.sqrt(self.pixels * np.array([aspect, 1 / aspect])) / self.multiple_px
        return round(columns) * self.multiple_px, round(rows) * self.multiple_px

    def scaled(self, rgb: np.ndarray) -> np.ndarray:
        width, height = self.for_picture(rgb.shape[1], rgb.shape[0])
        method = cv2.INTER_AREA if rgb.shape[1] > 1.6 * width else cv2.INTER_LINEAR
        return cv2.resize(rgb, (width, height), interpolation=method)


CAREFUL_SIZE = InputSize(448 * 252, PATCH_PX)
QUICK_SIZE = InputSize(384 * 216, 32)


@dataclass(frozen=True)
class Networks:
    careful: Network  # takes a picture and the numbers of the patches to read
    quick: Network
    pose: Network
    figure: Network  # the look-alike network

    def glance(self, rgb: np.ndarray) -> Detections:
        """The quick network's view."""
        return read_output(self.quick(QUICK_SIZE.scaled(rgb)))

    def look(
        self, rgb: np.ndarray, mirrored: bool, size: InputSize = CAREFUL_SIZE
    ) -> tuple[Detections, Detections]:
        """The careful network's view of what a glance points it to, and that glance."""
        hint, rgb = self.quick(QUICK_SIZE.scaled(rgb)), size.scaled(rgb)
        chosen = chosen_patches(
            mirrored_output(hint) if mirrored else hint, (rgb.shape[1], rgb.shape[0]), LOOK_SHARE
        )
        careful = self._careful_in_mirror if mirrored else self.careful
        return read_output(careful(rgb, chosen)), read_output(hint)

    def study(self, rgb: np.ndarray) -> Detections:
        """The careful network's view of the whole picture and of its mirror image."""
        rgb = CAREFUL_SIZE.scaled(rgb)
        every = np.arange(rgb.shape[0] * rgb.shape[1] // PATCH_PX**2)
        return read_output((self.careful(rgb, every) + self._careful_in_mirror(rgb, every)) / 2)

    def _careful_in_mirror(self, rgb: np.ndarray, chosen: np.ndarray) -> np.ndarray:
        """`chosen` numbers the patches of the mirror image."""
        return mirrored_output(self.careful(cv2.flip(rgb, 1), chosen))


def without_telemetry() -> None:
    """Unless told before it loads, ONNX Runtime stores a device number and reports to its maker."""
    os.environ["ORT_DISABLE_TELEMETRY"] = "1"


@cache
def load_network(path: Path, device: str = "cpu") -> Network:
    run = runner(path.read_bytes(), device)
    return lambda *inputs: run(*inputs)[0]


def chosen_device(wanted: str) -> str:
    if wanted == "cpu":
        return wanted
    without_telemetry()
    from onnxruntime import get_available_providers

    installed = [name for name, (own, _) in DEVICES.items() if own in get_available_providers()]
    if wanted not in ("auto", *installed):
        raise HeadcamError(
            f"This ONNX Runtime cannot use {wanted}. Install {DEVICES[wanted][1]} in place of "
            "onnxruntime, or leave out --device."
        )
    return installed[-1] if wanted == "auto" else wanted


def runner(model: bytes, device: str = "cpu") -> Runner:
    """From one picture's inputs to all of the model's outputs."""
    without_telemetry()
    import onnxruntime

    onnxruntime.disable_telemetry_events()
    options = onnxruntime.SessionOptions()
    # Each core gets pictures of its own, so that no result depends on the number of cores.
    options.intra_op_num_threads = 1
    options.log_severity_level = 3
    # DirectML allows neither memory patterns nor two calls at once.
    options.enable_mem_pattern, in_turn = device != "directml", Lock()
    providers = list({DEVICES[name][0]: None for name in (device, "cpu")})
    session = onnxruntime.InferenceSession(model, options, providers)
    if providers[0] not in session.get_providers():  # it falls back by itself
        raise HeadcamError(f"{device} did not start. Check its driver, or give --device cpu.")
    names = [entry.name for entry in session.get_inputs()]

    def run(*inputs: np.ndarray) -> list[np.ndarray]:
        batch = {name: array[None] for name, array in zip(names, inputs, strict=True)}
        with in_turn if device == "directml" else nullcontext():
            return [output[0] for output in session.run(None, batch)]

    return run


def weight_files(folder: Path = WEIGHTS_FOLDER) -> list[Path]:
    """Those that `folder` lacks are the shipped ones."""
    names = [f"{network.name}.onnx" for network in fields(Networks)]
    return [(folder if (folder / name).exists() else WEIGHTS_FOLDER) / name for name in names]


def hashes(files: Iterable[Path]) -> dict[str, str]:
    return {path.name: _hash(path, path.stat().st_mtime_ns, path.stat().st_size) for path in files}


@cache
def _hash(path: Path, *version: int) -> str:
    return hashlib.sha256(path.read_bytes()).hexdigest()


def load_networks(folder: Path = WEIGHTS_FOLDER, device: str = "cpu") -> Networks:
    return Networks(*(load_network(path, device) for path in weight_files(folder)))
