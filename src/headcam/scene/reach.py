"""Where a person's hands lie from their head, measured in that head's size."""

from dataclasses import dataclass

import numpy as np

from headcam.boxes import Floats

# Of Student's t distribution, whose heavy tails allow for a raised or outstretched arm.
DEGREES_OF_FREEDOM = 5.0
_NORMALISER = 0.0725  # of that distribution in three dimensions


@dataclass(frozen=True, eq=False)
class Reach:
    """A distribution of a left hand's `offsets`. A right hand is its mirror image."""

    mean: Floats  # (3, 3): rows for a constant and for the cosine and sine of the head's yaw
    scatter: Floats  # (3, 3)

    @staticmethod
    def offsets(from_head: Floats, hand_size: Floats, head_size: Floats) -> Floats:
        """Right and down, and the logarithm of the hand's size, which tells how near it is."""
        return np.column_stack(
            [from_head / head_size[:, None], np.log(hand_size / head_size + 0.01)]
        )

    @classmethod
    def learn(cls, offsets: Floats, is_left: np.ndarray, yaw_deg: Floats) -> "Reach":
        offsets, causes = _as_left(offsets, is_left, yaw_deg)
        weights = np.ones((len(offsets), 1))
        for _ in range(30):
            mean = np.linalg.solve(causes.T @ (weights * causes), causes.T @ (weights * offsets))
            misfit = offsets - causes @ mean
            scatter = misfit.T @ (weights * misfit) / len(misfit)
            weights = (DEGREES_OF_FREEDOM + 3) / (DEGREES_OF_FREEDOM + _squares(misfit, scatter))
            weights = weights[:, None]
        return cls(mean, scatter)

    def density(
        self, offsets: Floats, is_left: np.ndarray, yaw_deg: Floats, head_variance: Floats
    ) -> Floats:
        """`head_variance` is how unsure the head's own place is."""
        offsets, causes = _as_left(offsets, is_left, yaw_deg)
        scatter = self.scatter + head_variance[:, None, None] * np.diag([1, 1, 0])
        squares = _squares(offsets - causes @ self.mean, scatter)
        falloff = (1 + squares / DEGREES_OF_FREEDOM) ** (-(DEGREES_OF_FREEDOM + 3) / 2)
        return _NORMALISER * falloff / np.sqrt(np.linalg.det(scatter))


def _as_left(offsets: Floats, is_left: np.ndarray, yaw_deg: Floats) -> tuple[Floats, Floats]:
    sign, ones = np.where(is_left, 1, -1), np.ones(len(offsets))
    yaw = np.radians(yaw_deg) * sign
    causes = np.column_stack([ones, np.cos(yaw), np.sin(yaw)])
    return offsets * np.column_stack([sign, ones, ones]), causes


def _squares(misfit: Floats, scatter: Floats) -> Floats:
    return (misfit * np.linalg.solve(scatter, misfit[..., None])[..., 0]).sum(axis=1)
