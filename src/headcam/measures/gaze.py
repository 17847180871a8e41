"""What each gaze sample is on."""

from enum import StrEnum

import numpy as np
import polars as pl

from headcam.boxes import Floats, areas
from headcam.measures.coverage import Coverage
from headcam.measures.facing import faces_wearer
from headcam.measures.rules import Rules
from headcam.measures.spans import Steps
from headcam.results.tables import BOX_COLUMNS, FACE_COLUMNS, GAZE_SCHEMA

# Where frames were skipped, one says nothing of gaze further from it than this.
MAX_FRAME_AGE_S = 0.1
HALF_FRAME_S = 0.017
# A sample lasts until the next, unless that is this many usual steps away.
MAX_STEPS = 3
SAMPLES_PER_PIECE = 100_000
NONE = -1


class Target(StrEnum):
    HEAD = "head"
    HAND = "hand"
    NOTHING = "nothing"
    INVALID = "invalid"
    UNSEEN = "unseen"


def sample_steps(gaze: pl.DataFrame) -> Steps:
    start_s = gaze["time_s"].to_numpy()
    steps_s = np.diff(start_s, append=np.inf)
    # A tracker that reports each eye in turn has short and long steps.
    usual_s = float(np.median(start_s[2:] - start_s[:-2])) / 2 if len(start_s) > 2 else HALF_FRAME_S
    return Steps(start_s, start_s + np.where(steps_s > MAX_STEPS * usual_s, usual_s, steps_s))


def with_targets(
    gaze: pl.DataFrame, frames: pl.DataFrame, parts: pl.DataFrame, rules: Rules, fov_deg: float
) -> pl.DataFrame:
    """`gaze` needs only its times, places and validity."""
    coverage, time_s = Coverage.of(frames, rules), gaze["time_s"].to_numpy()
    row = _nearest_frames(time_s, frames, coverage.steps)
    frame = frames["frame", "width", "height", "status"][row.clip(0)]
    points_px, frame_px = gaze["x", "y"].to_numpy(), frame["width", "height"].to_numpy()
    is_seen = (row != NONE) & (frame["status"] == "ok").to_numpy()
    is_seen &= ~coverage.lost["excluded"].holds(time_s)
    is_seen &= ((points_px >= 0) & (points_px <= frame_px)).all(axis=1)
    valid, margin_px = gaze["valid"].to_numpy(), frame_px[:, 0] * rules.gaze_margin_deg / fov_deg

    hit, judged = np.full(gaze.height, NONE), np.flatnonzero(valid & is_seen)
    boxes_px, numbers = parts[BOX_COLUMNS].to_numpy(), frame["frame"].to_numpy()
    for some in np.array_split(judged, len(judged) // SAMPLES_PER_PIECE + 1):
        first, end = np.searchsorted(parts["frame"].to_numpy(), [numbers[some], numbers[some] + 1])
        hit[some] = _hits(points_px[some], margin_px[some], boxes_px, first, end - first)
    looked_at = parts.select(
        *("owner", "person", "part", "person_name", *FACE_COLUMNS),
        facing_wearer=faces_wearer(rules.facing_deg),
    ).select(pl.all().gather(pl.Series(hit).replace(NONE, None)))
    off_face_px = _distances_px(points_px, looked_at[FACE_COLUMNS].to_numpy())
    is_head = pl.col("part") == "head"
    target = (
        pl.when(~pl.col("valid"))
        .then(pl.lit(Target.INVALID.value))
        .when(pl.Series(~is_seen))
        .then(pl.lit(Target.UNSEEN.value))
        .when(pl.col("part").is_null())
        .then(pl.lit(Target.NOTHING.value))
        .when(is_head)
        .then(pl.lit(Target.HEAD.value))
        .otherwise(pl.lit(Target.HAND.value))
    )
    table = gaze["time_s", "x", "y", "valid"].hstack(looked_at)
    return table.with_columns(
        frame=pl.when(pl.Series(row != NONE)).then(frame["frame"]),
        target=target,
        on_face=pl.when(is_head).then(pl.Series(off_face_px <= margin_px)),
    )[GAZE_SCHEMA.names()].cast(GAZE_SCHEMA)


def _nearest_frames(time_s: Floats, frames: pl.DataFrame, steps: Steps) -> np.ndarray:
    """Rows of `frames`, or `NONE` outside the video, in a gap, or far from any analysed frame."""
    showing = np.searchsorted(steps.start_s, time_s + HALF_FRAME_S, "right") - 1
    row = np.searchsorted((steps.start_s[1:] + steps.start_s[:-1]) / 2, time_s)
    is_last_before_gap = np.append(steps.start_s[1:], np.inf) - steps.end_s > HALF_FRAME_S
    row = np.where(is_last_before_gap[showing], showing, row)
    is_whole = np.diff(frames["frame"].to_numpy(), append=frames["frame"][-1] + 2) == 1
    is_near = is_whole[showing] | (np.abs(time_s - steps.start_s[row]) <= MAX_FRAME_AGE_S + 1e-6)
    return np.where((showing >= 0) & (time_s < steps.end_s[showing]) & is_near, row, NONE)


def _hits(
    points_px: Floats, margin_px: Floats, boxes_px: Floats, first: np.ndarray, counts: np.ndarray
) -> np.ndarray:
    """The smallest box that holds each point, or else the nearest within the margin."""
    hit = np.full(len(first), NONE)
    best_px, best_area = margin_px + 1e-9, np.full(len(first), np.inf)
    for step in range(counts.max(initial=0)):
        own = np.flatnonzero(counts > step)
        box_px = boxes_px[first[own] + step]
        away_px, area = _distances_px(points_px[own], box_px), areas(box_px)
        wins = (away_px < best_px[own]) | ((away_px == best_px[own]) & (area < best_area[own]))
        own = own[wins]
        hit[own], best_px[own], best_area[own] = first[own] + step, away_px[wins], area[wins]
    return hit


def _distances_px(points_px: Floats, boxes_px: Floats) -> Floats:
    return np.hypot(*np.maximum(boxes_px[:, :2] - points_px, points_px - boxes_px[:, 2:]).clip(0).T)
