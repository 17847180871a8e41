import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from headcam.scene.calibration import chance, fit_line
from headcam.scene.priors import load_priors


@given(st.floats(0.2, 1.5), st.floats(-1.5, 1.5))
def test_a_fit_finds_the_line_that_made_the_data(slope, offset):
    rng = np.random.default_rng(0)
    log_odds = rng.normal(0, 3, 20_000)
    right = rng.random(len(log_odds)) < chance((slope, offset), log_odds)
    assert fit_line(log_odds, right) == pytest.approx((slope, offset), abs=0.1)


def test_a_fit_stays_finite_when_nothing_was_wrong():
    line = fit_line(np.linspace(0, 9, 100), np.ones(100))
    assert 0.9 < chance(line, np.array(0.0)) < 1


@given(st.floats(-3, 8), st.floats(0.3, 0.95))
def test_the_shipped_probability_rises_with_evidence_and_never_is_certain(log_odds, share):
    probability = load_priors().calibration.probability(
        np.zeros(3, bool), log_odds + np.array([0, 1, 1]), share + np.array([0, 0, 0.05])
    )
    assert (np.diff([0, *probability, 1]) > 0).all()
