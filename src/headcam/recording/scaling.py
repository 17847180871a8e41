"""Turns a decoded frame into upright RGB of any size, on any thread."""

import threading

import av
import numpy as np
from av.video.plane import VideoPlane
from av.video.reformatter import VideoReformatter

from headcam.recording.orientation import Orientation


class Reformatters(threading.local):
    """They are slow to set up for a size, and each serves one thread."""

    def __init__(self) -> None:
        self.scaler, self.converter = VideoReformatter(), VideoReformatter()


class Scaled:
    def __init__(self, decoded: av.VideoFrame, orientation: Orientation) -> None:
        self._decoded, self._orientation = decoded, orientation
        self.is_planar = decoded.format.name in ("yuv420p", "yuvj420p")
        self._lock = threading.Lock()  # PyAV changes a frame's colour tags while it converts it

    def rgb(self, upright_px: tuple[int, int], tools: Reformatters) -> np.ndarray:
        picture, size = self._decoded, self._orientation.size(*upright_px)
        with self._lock:
            if self.is_planar and picture.width > 2 * size[0]:
                # For the usual formats, shrinking first takes half the time of doing both at once.
                picture = tools.scaler.reformat(picture, *size, interpolation="AREA", threads=1)
            rgb = tools.converter.reformat(picture, *size, "rgb24", interpolation="AREA", threads=1)
        return self._orientation.apply(rgb.to_ndarray())

    def region(self, tools: Reformatters, box: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """A `Detail`. Converting whole frames is slow, and their buffers fragment the heap."""
        decoded, orientation = self._decoded, self._orientation
        swapped = [1, 0, 3, 2] if orientation.transposed else [0, 1, 2, 3]
        size_px = np.array([decoded.width, decoded.height])
        # Colour is stored for blocks of two by two pixels.
        blocks, count = orientation.flipped(box)[swapped].reshape(2, 2) * size_px / 2, size_px // 2
        low = np.floor(blocks[0]).clip(0, count - 1).astype(int)
        high = np.ceil(blocks[1]).clip(low + 1, count).astype(int)
        width, height = (2 * (high - low)).tolist()
        part = av.VideoFrame(width, height, decoded.format.name)
        with self._lock:
            part.colorspace, part.color_range = decoded.colorspace, decoded.color_range
        for source, target, step in zip(decoded.planes, part.planes, (2, 1, 1), strict=True):
            (x1, y1), (x2, y2) = step * low, step * high
            _rows(target)[:, : x2 - x1] = _rows(source)[y1:y2, x1:x2]
        rgb = tools.converter.reformat(part, format="rgb24", interpolation="AREA", threads=1)
        covered = (2 * np.array([low, high]) / size_px).ravel()[swapped]
        return orientation.apply(rgb.to_ndarray()), orientation.flipped(covered)


def _rows(plane: VideoPlane) -> np.ndarray:
    return np.frombuffer(plane, np.uint8).reshape(-1, plane.line_size)  # type: ignore[call-overload]
