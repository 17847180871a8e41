"""Agreement between two codings of the same frames, and rates corrected by it.

Errors come in runs, so frames are not independent. Resampling whole stretches shows how many
independent frames the sample is worth. The intervals then come from a table of that many, which
keeps them honest where errors are few or none.
"""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from headcam.boxes import Floats

LEVEL, DRAWS = 0.95, 4000
# Half a frame in each cell of the table (Jeffreys's prior).
PRIOR_COUNT = 0.5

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
    precision: Estimate | None
    recall: Estimate | None
    f1: Estimate | None
    kappa: Estimate | None
    model_share: float | None = None
    """Of all usable time."""
    corrected_share: Estimate | None = None


def precision(table: Floats) -> Floats:
    return table[..., 3] / (table[..., 1] + table[..., 3])


def recall(table: Floats) -> Floats:
    return table[..., 3] / (table[..., 2] + table[..., 3])


def f1(table: Floats) -> Floats:
    return 2 * table[..., 3] / (table[..., 1:].sum(axis=-1) + table[..., 3])


def kappa(table: Floats) -> Floats:
    neither, judged, coded, both = np.moveaxis(table, -1, 0)
    by_chance = (both + judged) * (judged + neither) + (both + coded) * (coded + neither)
    return 2 * (both * neither - judged * coded) / by_chance


def corrected(model_share: float) -> Statistic:
    """Prediction-powered inference: the model's rate, less its mean error in the sample.

    The error is averaged apart where the model says yes and no, which is the narrowest such rule.
    """

    def share(table: Floats) -> Floats:
        false = table[..., 1] / np.maximum(table[..., 1] + table[..., 3], 1e-12)
        missed = table[..., 2] / np.maximum(table[..., 0] + table[..., 2], 1e-12)
        return model_share - model_share * false + (1 - model_share) * missed

    return share


def tables_by_stretch(judged: np.ndarray, coded: np.ndarray, stretch: np.ndarray) -> Floats:
    _, numbers = np.unique(stretch, return_inverse=True)
    cells = 4 * numbers + judged + 2 * coded.astype(int)
    return np.bincount(cells, minlength=4 * (numbers.max() + 1)).reshape(-1, 4).astype(float)


def estimate(statistic: Statistic, tables: Floats, worth: float | None = None) -> Estimate | None:
    """`tables` has one for each stretch. `worth` is how many independent frames each frame is."""
    rng, total = np.random.default_rng(0), tables.sum(axis=0)
    with np.errstate(invalid="ignore", divide="ignore"):
        if not np.isfinite(value := float(statistic(total))):
            return None
        worth = _worth(statistic, tables, rng) if worth is None else worth
        draws = statistic(rng.gamma(worth * total + PRIOR_COUNT, size=(DRAWS, 4)))
    low, high = np.quantile(draws, [(1 - LEVEL) / 2, (1 + LEVEL) / 2]).tolist()
    return Estimate(round(value, 4), round(min(low, value), 4), round(max(high, value), 4))


def _worth(statistic: Statistic, tables: Floats, rng: np.random.Generator) -> float:
    from scipy.special import ndtri, stdtrit

    count, total = len(tables), tables.sum(axis=0)
    by_stretch = rng.multinomial(count, np.full(count, 1 / count), DRAWS) @ tables
    by_frame = rng.multinomial(round(total.sum()), total / total.sum(), DRAWS).astype(float)
    spreads = [np.var(d[np.isfinite(d)]) for d in map(statistic, (by_stretch, by_frame))]
    if count < 2 or spreads[1] < 1e-12:  # with no error in sight, a whole stretch may be one run
        return count / float(total.sum())
    effect = spreads[0] / spreads[1] * count / (count - 1)
    # The spread is itself unsure, as far as it comes from stretches and not from frames.
    freedom = (count - 1) / max(1 - 1 / effect, 0.3) if effect > 1 else np.inf
    widening = (stdtrit(freedom, (1 + LEVEL) / 2) / ndtri((1 + LEVEL) / 2)) ** 2
    return float(1 / (max(effect, 1) * widening))
