"""What a front end tells the scene model about one frame, and what it answers."""

from dataclasses import dataclass

import numpy as np

from headcam.boxes import Floats


@dataclass(frozen=True)
class Shift:
    """How the view moved since the frame before: a normal distribution, in shares of the frame."""

    mean: tuple[float, float]
    spread: tuple[float, float]


@dataclass(frozen=True, eq=False)
class Evidence:
    time_s: float | None
    boxes: Floats  # (candidates, 4), as shares of the frame's width and height
    log_odds: Floats  # (candidates, parts): this part against nothing; -inf if impossible
    shift: Shift | None = None  # None if nothing ties this frame to the one before


@dataclass(frozen=True, eq=False)
class Answer:
    """The parts in view in one frame."""

    parts: np.ndarray
    boxes: Floats  # as shares of the frame
    probability: Floats  # that the box is this part
    log_odds: Floats  # the front end's, that the box is anything at all
