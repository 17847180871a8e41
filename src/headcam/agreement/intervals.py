"""Agreement between two codings of the same frames, and rates corrected by it.

Errors come in runs, so frames are not independent. Leaving out whole stretches in turn (the
jackknife) shows how many independent frames the sample is worth. The intervals then come from a
table of that many, which keeps them honest where errors are few or none.
"""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from headcam.boxes import Floats

TAILS, DRAWS = (0.025, 0.975), 4000
# Added to each cell of the table (Jeffreys's prior).
PRIOR_COUNT = 0.5
# Recordings, or separately coded stretches, are resampled whole if there are this many.
MIN_UNITS = 10
STRETCHES = 20

# From tables whose last axis counts: both say no, only the judged, only the coder, both say yes.
Statistic = Callable[[Floats], Floats]


@dataclass(frozen=True)
class Estimate:
    """With its 95% interval."""

    value: float
    low: float
    high: float


@dataclass(frozen=True)
class Agreement:
    """On one measure. A figure is None where nothing defines it."""

    measure: str
    frames: int
    coded_share: float
    """Of those frames."""
    precision: Estimate | None
    recall: Estimate | None
    f1: Estimate | None
    kappa: Estimate | None
    model_share: float | None = None
    """Of all the time that the sample was drawn from."""
    corrected_share: Estimate | None = None


@dataclass(frozen=True, eq=False)
class Sample:
    """What two codings say of one measure in some frames, in order."""

    judged: np.ndarray
    coded: np.ndarray
    recording: np.ndarray
    row: np.ndarray  # counts the frames of its recording, sampled or not

    def tables(self, unit: np.ndarray) -> Floats:
        """One for each unit."""
        names, numbers = np.unique(unit, return_inverse=True)
        cells = 4 * numbers + self.judged + 2 * self.coded.astype(int)
        return np.bincount(cells, minlength=4 * len(names)).reshape(-1, 4).astype(float)


@dataclass(frozen=True)
class Population:
    """What a random sample was drawn from."""

    model_share: float
    frames: int
    is_drawn_by_frame: bool  # or else, perhaps, by stretch


def agreement(measure: str, sample: Sample, population: Population | None = None) -> Agreement:
    tables = sample.tables(_units(sample))
    total, statistics = tables.sum(axis=0), (precision, recall, f1, kappa)
    with np.errstate(invalid="ignore", divide="ignore"):
        figures = {s.__name__: _estimate(s, total, _worth(s, tables)) for s in statistics}
        corrected_share = _corrected_share(sample, population) if population else None
    return Agreement(
        measure=measure,
        frames=len(sample.coded),
        coded_share=round(float(sample.coded.mean()), 4),
        model_share=round(population.model_share, 4) if population else None,
        corrected_share=corrected_share,
        **figures,
    )


def precision(table: Floats) -> Floats:
    return table[..., 3] / (table[..., 1] + table[..., 3])


def recall(table: Floats) -> Floats:
    return table[..., 3] / (table[..., 2] + table[..., 3])


def f1(table: Floats) -> Floats:
    return 2 * table[..., 3] / (table[..., 1] + table[..., 2] + 2 * table[..., 3])


def kappa(table: Floats) -> Floats:
    neither, judged, coded, both = table.T
    by_chance = (both + judged) * (judged + neither) + (both + coded) * (coded + neither)
    return np.asarray(2 * (both * neither - judged * coded) / by_chance)


def coded_stretches(recording: np.ndarray, row: np.ndarray) -> np.ndarray:
    """A number for each frame. Neighbours share one, as do frames much nearer than the average."""
    step, is_same = np.diff(row), np.diff(recording) == 0
    near = max(step[is_same].sum() / max(is_same.sum(), 1) / 2, 1)
    return np.append(0, np.cumsum(~is_same | (step > near)))


def _units(sample: Sample) -> np.ndarray:
    if len(np.unique(sample.recording)) >= MIN_UNITS:
        return sample.recording
    stretch = coded_stretches(sample.recording, sample.row)
    if (count := stretch[-1] + 1) < MIN_UNITS:
        stretch = np.arange(count := len(stretch))
    return np.asarray(stretch * STRETCHES // count)


def _corrected_share(sample: Sample, population: Population) -> Estimate | None:
    """Prediction-powered inference: the model's share, less its mean error in the sample.

    The error is averaged apart where the model says yes and no, which narrows the interval.
    """
    yes = population.model_share

    def share(table: Floats) -> Floats:
        false = table[..., 1] / np.maximum(table[..., 1] + table[..., 3], 1e-12)
        missed = table[..., 2] / np.maximum(table[..., 0] + table[..., 2], 1e-12)
        return yes - yes * false + (1 - yes) * missed

    tables = sample.tables(coded_stretches(sample.recording, sample.row))
    # Frames drawn one by one are independent, whatever runs the errors come in.
    worth = 1 if population.is_drawn_by_frame else _worth(share, tables)
    uncoded = max(1 - len(sample.coded) / population.frames, 1e-6)
    return _estimate(share, tables.sum(axis=0), worth / uncoded)


def _estimate(statistic: Statistic, table: Floats, worth: float) -> Estimate | None:
    if not np.isfinite(value := float(statistic(table))):
        return None
    tables = np.random.default_rng(0).gamma(worth * table + PRIOR_COUNT, size=(DRAWS, 4))
    low, high = np.quantile(statistic(tables), TAILS).tolist()
    return Estimate(round(value, 4), round(min(low, value), 4), round(max(high, value), 4))


def _worth(statistic: Statistic, tables: Floats) -> float:
    """How many independent frames each frame is worth, for that statistic."""
    from scipy.special import ndtri, stdtrit

    # With no error in sight, errors are taken to last as long as what was coded does.
    found = _design_effect(statistic, tables) or _design_effect(_coded_share, tables)
    if found is None:
        return len(tables) / float(tables.sum())
    effect, freedom = found
    # The few runs of one kind of error are often short by chance, so both kinds have a say.
    if pooled := _design_effect(_error_share, tables):
        effect = max(effect, (effect + pooled[0]) / 2)
    if effect <= 1:
        return 1
    # The effect is itself unsure, as far as it comes from units and not from frames.
    widening = stdtrit(freedom / (1 - 1 / effect), TAILS[1]) / ndtri(TAILS[1])
    return float(1 / (effect * widening**2))


def _coded_share(table: Floats) -> Floats:
    return np.asarray(table[..., 2:].sum(axis=-1) / table.sum(axis=-1))


def _error_share(table: Floats) -> Floats:
    return np.asarray(table[..., 1:3].sum(axis=-1) / table.sum(axis=-1))


def _design_effect(statistic: Statistic, tables: Floats) -> tuple[float, float] | None:
    """Its variance over units as a multiple of that over frames, and the degrees of freedom."""
    total, count = tables.sum(axis=0), len(tables)
    value, is_filled = statistic(total), total > 0
    by_unit = (statistic(total - tables) - value) ** 2
    by_frame = total[is_filled] @ (statistic(total - np.eye(4)[is_filled]) - value) ** 2
    if count < 2 or not by_frame > 1e-18 or not np.isfinite(by_unit).all():
        return None
    # There are fewer where a few units make all the variance. Normal errors have a kurtosis of 3.
    freedom = np.fmin(count - 1, 3 * by_unit.sum() ** 2 / (by_unit**2).sum())
    return by_unit.sum() * (count - 1) / count / by_frame, freedom
