"""Whether a decoded frame shows a scene at all."""

import av
import cv2
import numpy as np

from headcam.recording.frame import Status

THUMBNAIL_PX = (32, 18)
# Cameras print the date along the top or bottom, even on black.
MIDDLE_ROWS = slice(2, -2)
# All in levels of 255, between or in the thumbnail's cells.
MAX_BLACK, MAX_BLANK_RANGE, MAX_COVERED_EDGE, MAX_COVERED_GREEN = 16, 3, 8, 40
# Neighbouring samples this far apart are an edge, however noisy the picture.
SURE_EDGE = 45


def status_of(rgb: np.ndarray) -> Status:
    thumbnail = cv2.resize(rgb, THUMBNAIL_PX, interpolation=cv2.INTER_AREA)
    middle = thumbnail[MIDDLE_ROWS].astype(np.float32)
    if middle.max() <= MAX_BLACK:
        return Status.DARK
    if np.ptp(thumbnail, axis=(0, 1)).max() <= MAX_BLANK_RANGE:
        return Status.BLANK
    # A finger or a cloth lets through a glow, mostly red, with no edge in it.
    is_smooth = np.abs(cv2.Laplacian(middle, -1)[1:-1, 1:-1]).max() <= MAX_COVERED_EDGE
    red, green, _ = middle.mean(axis=(0, 1))
    return Status.DARK if is_smooth and green < max(MAX_COVERED_GREEN, red / 3) else Status.OK


def has_edges(decoded: av.VideoFrame) -> bool:
    """A quick look at the brightness plane, which spares most frames their conversion."""
    form = decoded.format
    if form.is_rgb or not form.is_planar:
        return False
    plane, bits = decoded.planes[0], form.components[0].bits
    rows = np.frombuffer(plane, np.uint8 if bits == 8 else np.uint16).reshape(plane.height, -1)  # type: ignore[call-overload]
    margin, step = len(rows) // 8, max(len(rows) // 36, 1)
    samples = rows[margin : len(rows) - margin : step, : plane.width : step].astype(np.int32)
    return bool(np.abs(np.diff(samples)).max(initial=0) > SURE_EDGE << (bits - 8))
