"""What a user can choose about the measures, with no new analysis."""

import json
import math
from dataclasses import dataclass
from typing import Any

from headcam.errors import HeadcamError

RULES_KEY = "rules"  # in `run`, once a user has set any
WHOLE = "all"  # the condition that is the whole recording
EXCLUDE = "exclude"  # the name of an interval that is left out, not a condition
LIMITS = {
    "join_gap_s": (0, 3600),
    "min_bout_s": (0, 3600),
    "facing_deg": (0, 90),
    "gaze_margin_deg": (0, 45),
    "gaze_offset_s": (-1e10, 1e10),
    "look_gap_s": (0, 3600),
    "min_look_s": (0, 3600),
}


@dataclass(frozen=True, kw_only=True)
class Rules:
    join_gap_s: float = 0.5
    """Bouts this far apart, or less, are one."""
    min_bout_s: float = 0.0
    facing_deg: float = 30.0
    """A head faces what lies within this angle of where it points."""
    gaze_margin_deg: float = 1.0
    gaze_offset_s: float = 0.0
    """Added to the time of every gaze sample."""
    look_gap_s: float = 0.2
    min_look_s: float = 0.1
    intervals: tuple[tuple[float, float, str], ...] = ()
    """The start, end and name of each stretch of a condition, or of one named `exclude`."""
    excluded: tuple[tuple[float, float], ...] = ()
    exclude_motionless: bool = False

    def __post_init__(self) -> None:
        for name, (low, high) in LIMITS.items():
            value = getattr(self, name)
            if not isinstance(value, int | float) or not low <= value <= high:
                raise HeadcamError(f"{name} is {value!r}; give a number from {low:g} to {high:g}.")
        if not isinstance(self.exclude_motionless, bool):
            raise HeadcamError(
                f"exclude_motionless is {self.exclude_motionless!r}; give True or False."
            )
        for start_s, end_s in (*(each[:2] for each in self.intervals), *self.excluded):
            if not -math.inf < start_s <= end_s < math.inf:
                raise HeadcamError(f"An interval runs from {start_s} to {end_s}. Correct it.")

    @property
    def left_out(self) -> list[tuple[float, float]]:
        """From both tables. They are stored apart, so that a new one replaces only its own."""
        return [*self.excluded, *((a, b) for a, b, name in self.intervals if name == EXCLUDE)]

    def bearing_on_frames(self) -> str:
        """Those that change what is so in a frame, or whether it counts."""
        gaze = self.gaze_margin_deg, self.gaze_offset_s
        return json.dumps([self.facing_deg, gaze, self.left_out, self.exclude_motionless])

    @classmethod
    def of(cls, run: dict[str, Any]) -> "Rules":
        stored = run.get(RULES_KEY, {})
        spans = {key: tuple(map(tuple, stored.get(key, ()))) for key in ("intervals", "excluded")}
        return cls(**stored | spans)
