"""When a recording could be seen, and why not."""

from dataclasses import dataclass

import numpy as np
import polars as pl

from headcam.measures.rules import Rules
from headcam.measures.spans import TOLERANCE_S, Steps, Windows
from headcam.recording.frame import Status

# A camera is motionless if its view never moves this share of the frame in a second, for this long.
MAX_STILL_SHIFT, MIN_MOTIONLESS_S = 0.001, 30.0


@dataclass(frozen=True, eq=False)
class Coverage:
    """Stills count as one second each."""

    steps: Steps
    whole: Windows
    usable: Windows
    lost: dict[str, Windows]  # by its cause, each moment under one
    motionless: Windows
    usable_rows: np.ndarray  # for each frame, whether it is `ok` and not excluded

    @classmethod
    def of(cls, frames: pl.DataFrame, rules: Rules) -> "Coverage":
        steps, statuses = frame_steps(frames), frames["status"]
        whole = Windows.covering([(steps.start_s[0], steps.end_s[-1])])
        motionless = _motionless(frames, steps)
        excluded = Windows.covering(rules.left_out) & whole
        if rules.exclude_motionless:
            excluded = whole - (whole - excluded - motionless)
        lost = {
            "excluded": excluded,
            "gap": whole - steps.windows(np.ones(frames.height, bool)) - excluded,
        }
        by_status = {
            s.value: steps.windows((statuses == s.value).to_numpy()) - excluded for s in Status
        }
        is_ok = (statuses == Status.OK.value).to_numpy()
        usable = by_status.pop(Status.OK.value)
        return cls(
            steps,
            whole,
            usable,
            lost | by_status,
            motionless,
            is_ok & ~excluded.holds(steps.start_s + TOLERANCE_S),
        )


def frame_steps(frames: pl.DataFrame) -> Steps:
    if frames["time_s"].has_nulls():
        return Steps(np.arange(frames.height, dtype=float), np.arange(frames.height) + 1.0)
    start_s, duration_s = frames["time_s", "duration_s"].to_numpy().T
    return Steps(start_s, np.minimum(start_s + duration_s, np.append(start_s[1:], np.inf)))


def _motionless(frames: pl.DataFrame, steps: Steps) -> Windows:
    # A frame that nothing ties to the one before counts as a great move.
    path = frames["camera_shift_x", "camera_shift_y"].fill_null(1).to_numpy().cumsum(axis=0)
    later = np.searchsorted(steps.start_s, steps.start_s + 1).clip(max=frames.height - 1)
    is_still = np.abs(path[later] - path).max(axis=1) < MAX_STILL_SHIFT
    is_still &= later > np.arange(frames.height)
    still = Windows.covering(np.column_stack([steps.start_s, steps.end_s[later]])[is_still])
    is_long = still.end_s - still.start_s >= MIN_MOTIONLESS_S
    return Windows(still.start_s[is_long], still.end_s[is_long])
