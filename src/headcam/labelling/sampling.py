"""Which frames to code: a random sample, or those that would teach the most."""

from collections.abc import Sequence

import numpy as np
import polars as pl

from headcam.agreement.pairing import adapted_on
from headcam.boxes import Floats, centres
from headcam.parts import Part
from headcam.results.storage import Result
from headcam.results.tables import BOX_COLUMNS, part_numbers, rows_of_frame

# The least sure frame of each of so many stretches for each that is wanted is a candidate.
STRETCHES_PER_FRAME = 5
# A part that comes or goes within this many frames was probably missed, or is not there.
NEAR_FRAMES = 9
LAYOUT_CELLS = 3

# A result's number, and a row of its frames.
Choice = tuple[int, int]


def at_random(results: Sequence[Result], count: int, seed: int) -> list[Choice]:
    """Every usable moment is as likely. The first few are a random sample too."""
    choices, weights = _usable(results)
    # The earliest of exponential clocks, so that a larger sample begins with the smaller.
    clocks = np.random.default_rng(seed).exponential(size=len(weights)) / weights
    return [(result, row) for result, row in choices[np.argsort(clocks)[:count]].tolist()]


def least_sure(results: Sequence[Result], count: int) -> list[Choice]:
    """Each next frame is doubtful, and unlike those before it in time and in what it shows."""
    choices, _ = _usable(results)
    doubts = [_doubt(result) for result in results]
    doubt = np.concatenate([own[choices[choices[:, 0] == i, 1]] for i, own in enumerate(doubts)])
    stretches = np.array_split(
        np.arange(len(choices)), max(min(STRETCHES_PER_FRAME * count, len(choices)), 1)
    )
    best = np.array([own[doubt[own].argmax()] for own in stretches if len(own)], int)
    layouts = np.array([_layout(results[result], row) for result, row in choices[best]])
    place, unlike, chosen = best / max(len(choices), 1), np.full(len(best), 2.0), list[int]()
    for _ in range(min(count, len(best))):
        pick = int(((doubt[best] + 0.3) * unlike).argmax())
        chosen.append(best[pick])
        apart_in_time = np.minimum(np.abs(place - place[pick]) * count, 1)
        apart_in_looks = np.minimum(np.abs(layouts - layouts[pick]).sum(axis=1) / 4, 1)
        unlike = np.minimum(unlike, apart_in_time * (1 + apart_in_looks) + 1e-9)
        unlike[pick] = -1
    return [(result, row) for result, row in choices[chosen].tolist()]


def _usable(results: Sequence[Result]) -> tuple[np.ndarray, Floats]:
    choices, weights = [], []
    for number, result in enumerate(results):
        steps, usable = result.findings.coverage.steps, result.findings.coverage.usable_rows
        rows = np.flatnonzero(usable & ~adapted_on(result))
        choices.append(np.column_stack([np.full(len(rows), number), rows]))
        weights.append((steps.end_s - steps.start_s)[rows].clip(1e-9))
    return np.concatenate(choices), np.concatenate(weights)


def _doubt(result: Result) -> Floats:
    parts, frames = result.findings.parts, result.frames.height
    rows = parts["row"].to_numpy()
    doubt = np.bincount(rows, 1 - parts["probability"].to_numpy(), frames).astype(float)
    if result.findings.is_video:
        counts = pl.Series(np.bincount(rows, minlength=frames))
        around = counts.rolling_mean(2 * NEAR_FRAMES + 1, center=True, min_samples=1)
        doubt += (counts - around).abs().to_numpy()
    return doubt


def _layout(result: Result, row: int) -> Floats:
    """How many of each part are in each region of the frame."""
    number, *frame_px = result.frames["frame", "width", "height"].row(row)
    parts = rows_of_frame(result.parts, number)
    cells = centres(parts[BOX_COLUMNS].to_numpy()) / frame_px * LAYOUT_CELLS
    region = cells.astype(int).clip(0, LAYOUT_CELLS - 1) @ [1, LAYOUT_CELLS]
    return np.bincount(
        region * len(Part) + part_numbers(parts), minlength=LAYOUT_CELLS**2 * len(Part)
    ).astype(float)
