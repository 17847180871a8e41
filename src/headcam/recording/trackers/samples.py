"""Gaze as an eye tracker stores it, on the tracker's own clock."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np

from headcam.boxes import Floats

MIN_CONFIDENCE = 0.6  # as Pupil Labs advise


@dataclass(frozen=True, eq=False)
class Samples:
    file: Path
    clock_s: Floats
    places: Floats  # (samples, 2) from the top left, before any turn that the user asks for
    valid: np.ndarray
    in_pixels: bool  # or else in shares of the frame
    frames: Floats | None = None  # the video's frame of each, where no clock is shared
