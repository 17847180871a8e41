"""What a user can choose about an analysis."""

import math
import os
from dataclasses import dataclass

from headcam.errors import HeadcamError
from headcam.files import StrPath

FOV_RANGE_DEG = 10, 270
METHODS = "neural", "classic"
# ONNX Runtime's name for each, and the package that has it.
DEVICES = {
    "cpu": ("CPUExecutionProvider", "onnxruntime"),
    "cuda": ("CUDAExecutionProvider", "onnxruntime-gpu"),
    "coreml": ("CoreMLExecutionProvider", "onnxruntime for macOS"),
    "directml": ("DmlExecutionProvider", "onnxruntime-directml"),
}


@dataclass(frozen=True, kw_only=True)
class Settings:
    """Which frames to analyse, and how. Stills ignore the first three."""

    rate_hz: float | None = None
    """Frames to analyse per second; every frame if None."""
    start_s: float = 0.0
    end_s: float | None = None
    """Frames at this time or later are left out."""
    rotate_deg: int = 0
    """A clockwise turn, made after any that the file asks for."""
    fov_deg: float | None = None
    """The lens's field of view across the upright frame's width."""
    method: str | None = None
    """`neural` or `classic`. If None, the profile's method, or else `neural`."""
    profile: StrPath | None = None
    """A folder that `adapt` wrote."""
    gaze: StrPath | None = None
    """A table of gaze for a plain video."""
    device: str = "cpu"
    """Where the networks run: `cpu`, `cuda`, `coreml`, `directml`, or `auto` for any GPU."""

    def __post_init__(self) -> None:
        for name in ("profile", "gaze"):  # as text, since settings are stored with the result
            if (path := getattr(self, name)) is not None:
                object.__setattr__(self, name, os.path.abspath(path))  # noqa: PTH100
        faults = []
        if self.method not in (None, *METHODS):
            faults.append(f"The method is {self.method!r}; give {' or '.join(METHODS)}.")
        if self.device not in ("auto", *DEVICES):
            faults.append(f"The device is {self.device!r}; give auto, {', '.join(DEVICES)}.")
        if self.rate_hz is not None and not 0 < self.rate_hz < math.inf:
            faults.append(f"The rate is {self.rate_hz}; give frames per second above 0.")
        if not 0 <= self.start_s < math.inf:
            faults.append(f"The start is {self.start_s}; give seconds from 0 up.")
        if self.end_s is not None and not self.start_s < self.end_s < math.inf:
            faults.append(f"The end is {self.end_s}; give seconds later than the start.")
        if self.rotate_deg % 90:
            faults.append(f"The rotation is {self.rotate_deg}; give 0, 90, 180 or 270 degrees.")
        low, high = FOV_RANGE_DEG
        if self.fov_deg is not None and not low <= self.fov_deg <= high:
            faults.append(f"The field of view is {self.fov_deg}; give {low} to {high} degrees.")
        if faults:
            raise HeadcamError(" ".join(faults))
