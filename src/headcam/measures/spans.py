"""Arithmetic on stretches of time. Each holds its start and not its end."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass

import numpy as np
import polars as pl

from headcam.boxes import Floats

# Times are stored to a microsecond, and containers round them further.
TOLERANCE_S = 1e-4
KEYS = ["what", "person"]


@dataclass(frozen=True, eq=False)
class Windows:
    """Stretches in order, none touching another."""

    start_s: Floats
    end_s: Floats

    @classmethod
    def covering(cls, pairs: Iterable[Sequence[float]] | Floats) -> "Windows":
        start_s, end_s = np.reshape(
            pairs if isinstance(pairs, np.ndarray) else list(pairs), (-1, 2)
        ).T
        order = np.argsort(start_s, kind="stable")
        order = order[end_s[order] > start_s[order]]
        start_s, end_s = start_s[order].astype(float), np.maximum.accumulate(end_s[order])
        begins = start_s > np.append(-np.inf, end_s[:-1]) + TOLERANCE_S
        return cls(start_s[begins], end_s[np.roll(begins, -1)].astype(float))

    @property
    def total_s(self) -> float:
        return float((self.end_s - self.start_s).sum())

    def __and__(self, other: "Windows") -> "Windows":
        *_, start_s, end_s = self.pieces(other.start_s, other.end_s)
        return Windows(start_s, end_s)

    def __sub__(self, other: "Windows") -> "Windows":
        return self & Windows(np.append(-np.inf, other.end_s), np.append(other.start_s, np.inf))

    def holds(self, time_s: Floats) -> np.ndarray:
        return np.searchsorted(self.start_s, time_s, "right") > np.searchsorted(
            self.end_s, time_s, "right"
        )

    def pieces(self, start_s: Floats, end_s: Floats) -> tuple[np.ndarray, ...]:
        """What lies inside of other stretches: its stretch, its window, its start and its end."""
        first = np.searchsorted(self.end_s, start_s + TOLERANCE_S, "right")
        counts = (np.searchsorted(self.start_s, end_s - TOLERANCE_S) - first).clip(0)
        stretch = np.repeat(np.arange(len(counts)), counts)
        window = np.arange(len(stretch)) + np.repeat(first - np.cumsum(counts) + counts, counts)
        starts_s = np.maximum(start_s[stretch], self.start_s[window])
        return stretch, window, starts_s, np.minimum(end_s[stretch], self.end_s[window])

    def inside(self, spans: pl.DataFrame) -> pl.DataFrame:
        """The pieces of a table of spans, each with the number of its `window`."""
        stretch, window, start_s, end_s = self.pieces(*spans["start_s", "end_s"].to_numpy().T)
        return spans[stretch].with_columns(window=window, start_s=start_s, end_s=end_s)

    def time_before(self, time_s: Floats) -> Floats:
        """How much of the windows lies before each time."""
        return Steps(self.start_s, self.end_s).integral(np.ones(len(self.start_s)))(time_s)


@dataclass(frozen=True, eq=False)
class Integral:
    edges_s: Floats
    totals: Floats

    def __call__(self, time_s: Floats) -> Floats:
        return np.interp(time_s, self.edges_s, self.totals) if len(self.totals) else 0 * time_s

    def over(self, windows: Windows) -> float:
        return float((self(windows.end_s) - self(windows.start_s)).sum())


@dataclass(frozen=True, eq=False)
class Steps:
    """When each frame or gaze sample starts and ends. They are in order and do not overlap."""

    start_s: Floats
    end_s: Floats

    def windows(self, chosen: np.ndarray) -> Windows:
        return Windows.covering(np.column_stack([self.start_s, self.end_s])[chosen])

    def integral(self, values: np.ndarray) -> Integral:
        totals = np.append(0, np.cumsum(values * (self.end_s - self.start_s)))
        edges_s = np.column_stack([self.start_s, self.end_s]).ravel()
        return Integral(edges_s, np.repeat(totals, 2)[1:-1])

    def spans(self, what: str, rows: np.ndarray, people: np.ndarray | None = None) -> pl.DataFrame:
        """The runs of the steps numbered `rows`, apart for each of `people` if they are given."""
        stride = len(self.start_s) + 1
        keys = np.sort(rows + (0 if people is None else people.astype(np.int64) * stride))
        begins = np.diff(keys, prepend=-2) > 1
        person, first = np.divmod(keys[begins], stride)
        last = keys[np.roll(begins, -1)] % stride
        return pl.DataFrame({"start_s": self.start_s[first], "end_s": self.end_s[last]}).select(
            what=pl.lit(what),
            person=pl.Series(person, dtype=pl.Int32).replace(0, None),
            start_s="start_s",
            end_s="end_s",
        )


def joined(pieces: pl.DataFrame, gap_s: pl.Expr, min_length_s: pl.Expr) -> pl.DataFrame:
    """Bouts from what `Windows.inside` gave. None runs from one window into another."""
    goes_on = pl.all_horizontal(
        *(pl.col(key).eq_missing(pl.col(key).shift()) for key in [*KEYS, "window"]),
        pl.col("start_s") - pl.col("end_s").shift() <= gap_s + TOLERANCE_S,
    )
    bouts = pieces.group_by(bout=(~goes_on.fill_null(False)).cum_sum(), maintain_order=True).agg(
        pl.col(*KEYS, "window", "start_s").first(), pl.col("end_s").last()
    )
    bouts = bouts.drop("bout").with_columns(duration_s=pl.col("end_s") - pl.col("start_s"))
    return bouts.filter(pl.col("duration_s") >= min_length_s - TOLERANCE_S)
