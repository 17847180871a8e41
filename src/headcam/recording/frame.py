"""A frame of a recording: upright, with its own time, or with the reason that it has no picture."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from enum import StrEnum
from math import inf

import numpy as np

# From a frame's upright width and height to the size at which its picture is wanted.
PictureSize = Callable[[int, int], tuple[int, int]]

# From a box, in shares of the upright frame, to a sharp picture of at least that, and its own box.
Detail = Callable[[np.ndarray], tuple[np.ndarray, np.ndarray]]

MAX_PIXELS = 130_000_000
DETAIL_PIXELS = 1920 * 1080


class Status(StrEnum):
    OK = "ok"
    DAMAGED = "damaged"
    CUT_SHORT = "cut_short"
    UNREADABLE = "unreadable"
    DARK = "dark"
    BLANK = "blank"
    CROWDED = "crowded"


@dataclass(frozen=True, eq=False)
class Frame:
    index: int  # from 0, in display order, as counted in the whole recording
    time_s: float | None  # None for a still
    source: str
    width: int | None  # of the upright, full-size frame; None for an unreadable still
    height: int | None
    status: Status
    # Pictures are made on demand, since most frames of a video are never looked at. An `ok` frame
    # has none if its reader said that it could do without.
    picture: Callable[[], np.ndarray] | None = None  # at the size that was asked for
    detail: Detail | None = None
    duration_s: float | None = None  # the time that it stands for
    in_file: tuple[int, int] = (0, 0)  # which of the recording's videos, and its number in that
    step_s: float = inf  # from the frame before; infinite if that is too far to follow things from

    @property
    def rgb(self) -> np.ndarray | None:
        """The picture, as (rows, columns, 3)."""
        return self.picture() if self.picture else None

    def without_pictures(self) -> "Frame":
        return replace(self, picture=None, detail=None)


def whole(picture: Callable[[], np.ndarray]) -> Detail:
    return lambda box: (picture(), np.array([0.0, 0, 1, 1]))


def detail_size(width: int, height: int) -> tuple[int, int]:
    """The full size, or as much of it as is worth keeping for a distant head."""
    share = min((DETAIL_PIXELS / (width * height)) ** 0.5, 1)
    return max(round(width * share), 1), max(round(height * share), 1)
