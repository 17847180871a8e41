"""What a front end tells the scene model about one frame, and what it answers."""

from collections.abc import Mapping
from dataclasses import dataclass, field

import numpy as np

from headcam.boxes import Floats, centres


@dataclass(frozen=True)
class Shift:
    """How the view moved since the frame before: a normal distribution, in shares of the frame."""

    mean: tuple[float, float]
    spread: tuple[float, float]


@dataclass(frozen=True, eq=False)
class HeadReading:
    rotation: Floats  # (3, 3), against the line of sight
    error_deg: float  # how far off that is expected to be
    face_log_odds: float
    face_box: Floats  # in shares of the head's box
    look: Floats  # a unit vector for head and clothes, which is never stored
    # A front end that knows only the five classes of yaw gives these, and NaN for the rotation.
    class_chances: Floats = field(default_factory=lambda: np.full(5, np.nan))


@dataclass(frozen=True, eq=False)
class Grid:
    """Makes a frame's candidates cells of a dense grid. Lengths are shares of the frame."""

    points: Floats  # (candidates, 2)
    face: np.ndarray  # (candidates,) the number of the face whose box it stands for, or -1
    cell: Floats  # (2,)
    extents: Floats  # (parts, 2): how far round its point a part keeps the others away


@dataclass(frozen=True, eq=False)
class Evidence:
    time_s: float | None
    boxes: Floats  # (candidates, 4), as shares of the frame's width and height
    log_odds: Floats  # (candidates, parts): this part against nothing; -inf if impossible
    shift: Shift | None = None  # None if nothing ties this frame to the one before
    aspect: float = 1.0  # the frame's width over its height
    heads: Mapping[int, HeadReading] = field(default_factory=dict)  # of some candidates
    grid: Grid | None = None

    @property
    def positions(self) -> Floats:
        return self.grid.points if self.grid else centres(self.boxes)


@dataclass(frozen=True, eq=False)
class Answer:
    """The parts in view in one frame."""

    evidence: Evidence
    candidates: np.ndarray
    parts: np.ndarray
    probability: Floats  # that the candidate is this part

    @property
    def boxes(self) -> Floats:
        return self.evidence.boxes[self.candidates]

    @property
    def log_odds(self) -> Floats:
        """The front end's, that each is anything at all."""
        return np.logaddexp.reduce(self.evidence.log_odds[self.candidates], axis=1)
