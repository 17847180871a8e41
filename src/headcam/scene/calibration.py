"""Turns the networks' odds and the sampler's shares into the chance that a row is right."""

from dataclasses import dataclass

import numpy as np

from headcam.boxes import Floats

# Fifty samples cannot tell a share from one nearer to 0 or 1 than this.
LEAST_SHARE = 0.01

# A slope and an offset on log odds (Platt scaling).
Line = tuple[float, float]


@dataclass(frozen=True)
class Calibration:
    hand: Line = (1.0, 0.0)  # that a hand is there
    head: Line = (1.0, 0.0)
    name: Line = (1.0, 0.0)  # that a hand which is there has its owner and side right

    def probability(self, is_head: np.ndarray, log_odds: Floats, name_share: Floats) -> Floats:
        """`name_share` is how many of the samples that use a candidate give it this name."""
        named = chance(self.name, share_log_odds(name_share))
        return np.where(is_head, chance(self.head, log_odds), chance(self.hand, log_odds) * named)


def chance(line: Line, log_odds: Floats) -> Floats:
    return np.asarray(1 / (1 + np.exp(-(line[0] * log_odds + line[1]))))


def share_log_odds(share: Floats) -> Floats:
    share = share.clip(LEAST_SHARE, 1 - LEAST_SHARE)
    return np.log(share / (1 - share))


def fit_line(log_odds: Floats, right: np.ndarray) -> Line:
    """Logistic regression by Newton's method, held faintly towards zero."""
    inputs, line = np.column_stack([log_odds, np.ones(len(log_odds))]), np.zeros(2)
    for _ in range(20):
        expected = chance((line[0], line[1]), log_odds)
        curvature = (inputs.T * expected * (1 - expected)) @ inputs + 0.1 * np.eye(2)
        line += np.linalg.solve(curvature, inputs.T @ (right - expected) - 0.1 * line)
    return round(float(line[0]), 3), round(float(line[1]), 3)
