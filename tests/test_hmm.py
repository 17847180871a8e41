import itertools

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.linalg import expm

from headcam.scene import hmm
from headcam.scene.pose import RATES_PER_S


def exact_steps(rates, times_s):
    generator = rates - np.diag(rates.sum(axis=1))
    return [expm(generator * step_s) for step_s in np.diff(times_s)]


def by_enumeration(rates, times_s, likelihoods):
    steps, (count, states) = exact_steps(rates, times_s), likelihoods.shape
    marginals = np.zeros(likelihoods.shape)
    for path in itertools.product(range(states), repeat=count):
        moves = [step[a, b] for step, a, b in zip(steps, path, path[1:], strict=False)]
        marginals[range(count), path] += (
            np.prod([*moves, *likelihoods[range(count), path]]) / states
        )
    return marginals / marginals[0].sum(), np.log(marginals[0].sum())


@given(st.integers(0, 10**6), st.integers(1, 4), st.booleans())
def test_filtering_and_smoothing_agree_with_enumeration(seed, count, shipped):
    rng = np.random.default_rng(seed)
    rates = RATES_PER_S if shipped else rng.exponential(1, (4, 4))
    times_s, likelihoods = np.cumsum(rng.exponential(0.3, count)), rng.random((count, len(rates)))
    found = hmm.posterior(rates, times_s, likelihoods)
    smoothed, log_likelihood = by_enumeration(rates, times_s, likelihoods)
    assert found.smoothed == pytest.approx(smoothed)
    assert found.log_likelihood == pytest.approx(log_likelihood)
    for t in range(1, count + 1):
        so_far, _ = by_enumeration(rates, times_s[:t], likelihoods[:t])
        assert found.filtered[t - 1] == pytest.approx(so_far[-1])


def test_staying_is_likely_a_neighbour_less_so_and_a_jump_rare():
    instant, short, long = hmm.transitions(RATES_PER_S, np.array([0, 0.1, 1000]))
    assert instant == pytest.approx(np.eye(6))
    assert short[2, 2] > 10 * short[2, 3] > 100 * short[2, 4] > 0
    assert long == pytest.approx(np.full((6, 6), 1 / 6))


def test_an_hour_of_readings_does_not_underflow():
    likelihoods = np.tile([1e-9, 1e-9, 1e-4, 1e-9, 1e-9, 1e-9], (36_000, 1))
    found = hmm.posterior(RATES_PER_S, np.arange(36_000) / 10, likelihoods)
    assert found.smoothed[:, 2] == pytest.approx(1, abs=1e-3)
    assert np.isfinite(found.log_likelihood)


def test_baum_welch_recovers_the_rates_from_uneven_noisy_readings():
    rng, true = np.random.default_rng(0), np.array([[0, 1.0, 0.1], [0.4, 0, 0.8], [0.2, 1.5, 0]])
    times_s, states = np.cumsum(rng.exponential(0.12, 6000)), [0]
    for step in hmm.transitions(true, np.diff(times_s)):
        states.append(rng.choice(3, p=step[states[-1]]))
    likelihoods = np.exp(-0.5 * ((rng.normal(states, 0.3)[:, None] - np.arange(3)) / 0.3) ** 2)
    rates, fits = np.full((3, 3), 0.5), []
    for _ in range(4):
        fits.append(hmm.posterior(rates, times_s, likelihoods).log_likelihood)
        rates = hmm.learn_rates(rates, [(times_s, likelihoods)], rounds=3)
    assert fits == sorted(fits)
    assert rates * (1 - np.eye(3)) == pytest.approx(true, abs=0.2)
