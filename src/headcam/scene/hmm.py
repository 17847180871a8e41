"""A hidden Markov model in continuous time. It knows nothing of heads.

`rates_per_s[i, j]` is how often state i becomes state j; its diagonal is not read. `likelihoods`
are (readings, states), at rising `times_s`. Unless `start` says otherwise, every state is equally
likely at the first reading.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from headcam.boxes import Floats


class Posterior(NamedTuple):
    filtered: Floats  # given the readings so far, as a live user has them
    smoothed: Floats  # given all readings
    log_likelihood: float


def transitions(rates_per_s: Floats, steps_s: Floats) -> Floats:
    """For each step, the chance of being in each state after it, given the state before."""
    values, vectors, inverse = _decomposed(rates_per_s)
    return ((vectors * np.exp(steps_s[:, None, None] * values)) @ inverse).real.clip(1e-300)


def posterior(
    rates_per_s: Floats, times_s: Floats, likelihoods: Floats, start: Floats | None = None
) -> Posterior:
    if start is not None:
        likelihoods = np.vstack([likelihoods[0] * start * len(start), likelihoods[1:]])
    steps = transitions(rates_per_s, np.diff(times_s))
    filtered, later, log_likelihood = _forward_backward(steps, likelihoods)
    return Posterior(filtered, filtered * later, log_likelihood)


def learn_rates(
    rates_per_s: Floats, sequences: Sequence[tuple[Floats, Floats]], rounds: int = 20
) -> Floats:
    """Baum-Welch from a first guess, on sequences of times and likelihoods.

    A rate is the expected number of such jumps over the expected time spent in the first state.
    """
    for _ in range(rounds):
        values, vectors, inverse = _decomposed(rates_per_s)
        exposure_s = np.zeros(rates_per_s.shape)
        for times_s, likelihoods in sequences:
            steps_s = np.diff(times_s)
            steps = transitions(rates_per_s, steps_s)
            filtered, later, _ = _forward_backward(steps, likelihoods)
            ends = filtered[:-1, :, None] * (later * likelihoods)[1:, None]
            ends /= (ends * steps).sum(axis=(1, 2), keepdims=True)
            inside = (vectors.T @ ends @ inverse.T) * _integrals(values, steps_s)
            exposure_s += (inverse.T @ inside.sum(axis=0) @ vectors.T).real
        rates_per_s = rates_per_s * exposure_s / np.diag(exposure_s)[:, None].clip(1e-9)
    return rates_per_s


def _decomposed(rates_per_s: Floats) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    values, vectors = np.linalg.eig(rates_per_s - np.diag(rates_per_s.sum(axis=1)))
    return values, vectors, np.linalg.inv(vectors)


def _integrals(values: np.ndarray, steps_s: Floats) -> np.ndarray:
    """Of exp(a t + b (step - t)) over each step, for each two eigenvalues a and b."""
    gap = values[:, None] - values
    is_level = np.abs(gap) < 1e-6
    grown = np.exp(steps_s[:, None] * values)
    sloped = (grown[:, :, None] - grown[:, None]) / np.where(is_level, 1, gap)
    return np.where(is_level, (steps_s[:, None] * grown)[:, None], sloped)


def _forward_backward(steps: Floats, likelihoods: Floats) -> tuple[Floats, Floats, float]:
    """The second array is what later readings say, scaled so that its product with the first is
    a distribution."""
    filtered, totals = np.empty(likelihoods.shape), np.empty(len(likelihoods))
    for t, likelihood in enumerate(likelihoods):
        belief = likelihood * (filtered[t - 1] @ steps[t - 1] if t else 1 / len(likelihood))
        totals[t] = belief.sum()
        filtered[t] = belief / totals[t]
    later, scaled = np.ones(likelihoods.shape), likelihoods / totals[:, None]
    for t in range(len(steps))[::-1]:
        later[t] = steps[t] @ (scaled[t + 1] * later[t + 1])
    return filtered, later, float(np.log(totals).sum())
