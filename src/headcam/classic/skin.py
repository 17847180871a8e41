"""Skin by its colour alone: histograms of U and V for skin and for everything else."""

from dataclasses import dataclass

import cv2
import numpy as np

from headcam.boxes import Floats

BINS = 128  # of each of U and V
SMOOTHING_BINS = 0.7
# A colour that neither histogram holds is no evidence either way.
UNSEEN_SHARE = 1e-6
MEDIAN_PX = 5
SKIN, BACKGROUND, UNKNOWN = range(3)


@dataclass(frozen=True, eq=False)
class Skin:
    log_odds: Floats  # (U, V)
    threshold: float

    def mask(self, rgb: np.ndarray) -> np.ndarray:
        """1 on skin and 0 elsewhere."""
        is_skin = (self.log_odds > self.threshold).view(np.uint8)
        return cv2.medianBlur(is_skin.take(_colour_bins(rgb)), MEDIAN_PX)

    @classmethod
    def learn(cls, counts: Floats) -> "Skin":
        """From a sum of `colour_counts`. The threshold gives those pixels the highest F1."""
        skin, background = (
            cv2.GaussianBlur(each / max(each.sum(), 1), (0, 0), SMOOTHING_BINS) for each in counts
        )
        log_odds = np.log((skin + UNSEEN_SHARE) / (background + UNSEEN_SHARE)).round(1)
        thresholds = np.arange(0.05, 10, 0.1)
        found, false = counts.reshape(2, -1) @ (log_odds.reshape(-1, 1) > thresholds)
        f1 = 2 * found / np.maximum(found + false + counts[SKIN].sum(), 1)
        return cls(log_odds, round(float(thresholds[f1.argmax()]), 2))


def colour_counts(rgb: np.ndarray, kinds: np.ndarray) -> Floats:
    """(2, U, V), where `kinds` says of each pixel whether it is skin, background or unknown."""
    cells = kinds.astype(int) * BINS**2 + _colour_bins(rgb)
    counts = np.bincount(cells.ravel(), minlength=3 * BINS**2).reshape(3, BINS, BINS)
    return counts[:UNKNOWN].astype(float)


def _colour_bins(rgb: np.ndarray) -> np.ndarray:
    _, u, v = (
        channel // (256 // BINS) for channel in cv2.split(cv2.cvtColor(rgb, cv2.COLOR_RGB2YUV))
    )
    return u.astype(np.uint16) * BINS + v
