"""Smooth random movement, and rotations."""

import cv2
import numpy as np
from numpy.typing import ArrayLike

X, Y, Z = np.eye(3)


class Drift:
    """A vector that wanders around `middle`, about `spread` away, as a function of time."""

    def __init__(
        self, middle: ArrayLike, spread: ArrayLike, rng: np.random.Generator, rate_hz: float = 0.3
    ) -> None:
        self.middle, self.spread = np.broadcast_arrays(middle, spread)
        shape = (3, *self.middle.shape)
        self.rates_hz = rate_hz * np.exp(rng.normal(0, 0.6, shape))
        self.phases = rng.random(shape)

    def __call__(self, time_s: float) -> np.ndarray:
        waves = np.sin(2 * np.pi * (self.rates_hz * time_s + self.phases)).sum(axis=0)
        return np.asarray(self.middle + self.spread * waves / np.sqrt(1.5))


def unit(vector: np.ndarray) -> np.ndarray:
    return np.asarray(vector / (np.linalg.norm(vector, axis=-1, keepdims=True) + 1e-9))


def turn(axis: np.ndarray, angle_deg: float) -> np.ndarray:
    return cv2.Rodrigues(np.asarray(axis * np.radians(angle_deg), float))[0]


def heading(left_deg: float, down_deg: float, roll_deg: float = 0) -> np.ndarray:
    """Turns something that faces -Y towards its own left, then down, then about its nose."""
    return np.asarray(turn(Z, left_deg) @ turn(X, down_deg) @ turn(Y, roll_deg))


def axes(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    """The rotation that takes X along `first`, and Y as near to `second` as it then can."""
    third = unit(np.cross(first, second))
    return np.stack([unit(first), np.cross(third, unit(first)), third], axis=1)
