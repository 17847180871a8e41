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
# Added to every doubt, so that a sure frame can still be chosen for being different.
LEAST_DOUBT = 0.3

# A result's number, and a row of its frames.
Choice = tuple[int, int]


def at_random(results: Sequence[Result], count: int, seed: int) -> list[Choice]:
    """Every usable moment is as likely. The first few are a random sample too."""
    choices = _usable(results)
    # The earliest of exponential clocks, so that a larger sample begins with the smaller.
    clocks = _of_each(choices, [_clocks(result, seed) for result in results])
    return [(result, row) for result, row in choices[np.argsort(clocks)[:count]].tolist()]


def least_sure(results: Sequence[Result], count: int) -> list[Choice]:
    """Each next frame is doubtful, and unlike those before it in time and in what it shows."""
    choices = _usable(results)
    if not len(choices):
        return []
    doubt = _of_each(choices, [_doubt(result) for result in results])
    candidates = min(STRETCHES_PER_FRAME * count, len(choices))
    stretches = np.array_split(np.arange(len(choices)), candidates)
    best = np.array([own[doubt[own].argmax()] for own in stretches])
    layouts = np.array([_layout(results[result], row) for result, row in choices[best]])
    place, unlike, chosen = best / len(choices), np.full(len(best), 2.0), list[int]()
    for _ in range(min(count, len(best))):
        pick = int(((doubt[best] + LEAST_DOUBT) * unlike).argmax())
        chosen.append(best[pick])
        apart_in_time = np.minimum(np.abs(place - place[pick]) * count, 1)
        apart_in_looks = np.minimum(np.abs(layouts - layouts[pick]).sum(axis=1) / 4, 1)
        unlike = np.minimum(unlike, apart_in_time * (1 + apart_in_looks) + 1e-9)
        unlike[pick] = -1
    return [(result, row) for result, row in choices[chosen].tolist()]


def _usable(results: Sequence[Result]) -> np.ndarray:
    """Every `Choice` there is, as (n, 2)."""
    choices = []
    for number, result in enumerate(results):
        rows = np.flatnonzero(result.findings.coverage.usable_rows & ~adapted_on(result))
        choices.append(np.column_stack([np.full(len(rows), number), rows]))
    return np.concatenate(choices)


def _of_each(choices: np.ndarray, by_result: Sequence[Floats]) -> Floats:
    return np.concatenate([own[choices[choices[:, 0] == i, 1]] for i, own in enumerate(by_result)])


def _clocks(result: Result, seed: int) -> Floats:
    """A frame's draw does not hang on the order of the results, or on what is excluded."""
    steps, fingerprint = result.findings.coverage.steps, result.run["input"]["fingerprint"]
    rng = np.random.default_rng([seed, *fingerprint.encode()])
    duration_s: Floats = (steps.end_s - steps.start_s).clip(1e-9)
    return rng.exponential(size=len(duration_s)) / duration_s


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
    kinds = region * len(Part) + part_numbers(parts)
    return np.bincount(kinds, minlength=LAYOUT_CELLS**2 * len(Part)).astype(float)
