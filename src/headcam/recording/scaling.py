"""Turns a decoded frame into upright RGB of any size, on any thread."""

import threading

import av
import numpy as np
from av.video.reformatter import VideoReformatter

from headcam.recording.orientation import Orientation


class Reformatters(threading.local):
    """They are slow to set up for a size, and each serves one thread."""

    def __init__(self) -> None:
        self.scaler, self.converter = VideoReformatter(), VideoReformatter()


class Scaled:
    def __init__(self, decoded: av.VideoFrame, orientation: Orientation) -> None:
        self._decoded, self._orientation = decoded, orientation
        self._lock = threading.Lock()  # PyAV changes a frame's colour tags while it converts it

    def rgb(self, upright_px: tuple[int, int], tools: Reformatters) -> np.ndarray:
        picture, size = self._decoded, self._orientation.size(*upright_px)
        with self._lock:
            if picture.format.name in ("yuv420p", "yuvj420p") and picture.width > 2 * size[0]:
                # For the usual formats, shrinking first takes half the time of doing both at once.
                picture = tools.scaler.reformat(picture, *size, interpolation="AREA", threads=1)
            rgb = tools.converter.reformat(picture, *size, "rgb24", interpolation="AREA", threads=1)
        return self._orientation.apply(rgb.to_ndarray())
