"""A frame of a recording: upright, with its own time, or with the reason that it has no picture."""

from collections.abc import Callable
from dataclasses import dataclass
from enum import StrEnum

import numpy as np

# From a frame's upright width and height to the size at which its picture is wanted.
PictureSize = Callable[[int, int], tuple[int, int]]

MAX_PIXELS = 130_000_000


class Status(StrEnum):
    OK = "ok"
    DAMAGED = "damaged"
    CUT_SHORT = "cut_short"
    UNREADABLE = "unreadable"


@dataclass(frozen=True, eq=False)
class Frame:
    index: int  # from 0, in display order, as counted in the whole recording
    time_s: float | None  # None for a still
    source: str
    width: int | None  # of the upright, full-size frame; None for an unreadable still
    height: int | None
    status: Status
    rgb: np.ndarray | None = None  # (rows, columns, 3), at the size that was asked for
