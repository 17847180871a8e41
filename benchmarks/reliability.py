"""Whether rows with a `probability` of 0.8 are right four times in five."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
from common import print_header, print_row

from headcam.parts import HANDS, Part
from headcam.results.matching import Comparison
from headcam.results.scores import verdicts

BIN_EDGES = (0.5, 0.7, 0.8, 0.9, 0.95)
MIN_ROWS_DRAWN = 10


def binned(frames: Sequence[Comparison]) -> np.ndarray:
    """Per bin that has rows: their number, their mean probability and the share that is right."""
    rows = [
        np.column_stack([frame.confidence, verdicts(frame, parts, named=True)])
        for frame in frames
        for parts in (HANDS, [Part.HEAD])
        if frame.labelled[parts[0]]
    ]
    rows = np.concatenate(rows)
    rows = rows[np.isfinite(rows[:, 1])]
    bins = np.digitize(rows[:, 0], BIN_EDGES)
    return np.array([[(bins == i).sum(), *rows[bins == i].mean(axis=0)] for i in np.unique(bins)])


def report_reliability(sets: dict[str, list[Comparison]], plot: Path | None) -> None:
    print_header("Set", "Rows", "Mean probability", "Share right", "Calibration error")
    tables = {name: binned(frames) for name, frames in sets.items()}
    for name, table in tables.items():
        counts, stated, right = table.T
        means = (np.average(x, weights=counts) for x in (stated, right, np.abs(stated - right)))
        print_row(name, int(counts.sum()), *means)
    if plot:
        draw(tables, plot)


def draw(tables: dict[str, np.ndarray], path: Path) -> None:
    from matplotlib.figure import Figure

    axes = Figure(figsize=(5, 4.6), layout="constrained").subplots()
    axes.axline((0, 0), slope=1, color="0.6", linestyle=":")
    for name, table in tables.items():
        counts, stated, right = table[table[:, 0] >= MIN_ROWS_DRAWN].T
        error = np.sqrt(right * (1 - right) / counts)
        axes.errorbar(stated, right, error, marker="o", markersize=4, capsize=2, label=name)
    axes.set(xlim=(0.2, 1.01), ylim=(0.2, 1.01), xlabel="Stated probability")
    axes.set_ylabel("Share of rows that are right, with its standard error")
    axes.legend(loc="lower right", frameon=False)
    axes.figure.savefig(path, dpi=110)
