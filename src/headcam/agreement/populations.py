"""What a blind random sample stands for, and whether it can."""

from collections.abc import Sequence

import numpy as np

from headcam.agreement.intervals import MIN_UNITS, Population, coded_stretches
from headcam.agreement.pairing import Paired, adapted_on
from headcam.boxes import Floats
from headcam.results.storage import Result

# A truly random sample is refused about twice as often as this.
UNLIKELY = 1e-4


class Frames:
    """All that could have been drawn: usable, and not learned from. Each weighs its duration."""

    def __init__(self, results: Sequence[Result], pairs: Sequence[Paired]) -> None:
        self._pairs, self._weights = pairs, [_weights(result) for result in results]

    def objection(self, is_drawn_by_frame: bool) -> str | None:
        """Why the coded frames cannot be a random sample of these, if they cannot."""
        starts = np.cumsum([0, *map(len, self._weights)])
        recording = np.repeat(np.arange(len(self._pairs)), [len(p.rows) for p in self._pairs])
        rows, weights = (np.concatenate(x) for x in ([p.rows for p in self._pairs], self._weights))
        places = (np.cumsum(weights) - weights / 2)[starts[recording] + rows] / weights.sum()
        if not is_drawn_by_frame and len(rows) < np.count_nonzero(weights):
            stretch = coded_stretches(recording, rows)
            places = np.bincount(stretch, places) / np.bincount(stretch)
            if len(places) < MIN_UNITS:
                return f"it takes {MIN_UNITS} separate frames or stretches, not {len(places)}"
        if not _looks_uniform(places):
            return "the coded frames are not spread over these results as a random sample would be"
        return None

    def population(self, measure: str, is_drawn_by_frame: bool) -> Population | None:
        """By the same reading of the results as the compared frames had."""
        tables = [pair.everywhere for pair in self._pairs]
        own = [
            (table[measure].cast(float).to_numpy(), weights)
            for table, weights in zip(tables, self._weights, strict=True)
            if table is not None and measure in table
        ]
        says, weights = map(np.concatenate, zip(*own, strict=True))
        if not (counts := np.isfinite(says) & (weights > 0)).any():
            return None
        share = float(np.average(says[counts], weights=weights[counts]))
        return Population(share, int(counts.sum()), is_drawn_by_frame)


def _weights(result: Result) -> Floats:
    coverage = result.findings.coverage
    durations = (coverage.steps.end_s - coverage.steps.start_s).clip(1e-9)
    return np.where(coverage.usable_rows & ~adapted_on(result), durations, 0)


def _looks_uniform(places: Floats) -> bool:
    """From 0 to 1 and in order. By bounds on Kolmogorov's distance, and on the widest gap."""
    count = len(places)
    distance = np.abs(places - (np.arange(count) + 0.5) / count).max()
    gap = np.diff(places, prepend=0, append=1).max()
    return bool(
        min(2 * np.exp(-2 * count * distance**2), (count + 1) * (1 - gap) ** count) > UNLIKELY
    )
