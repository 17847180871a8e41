"""What the look-alike network learns from."""

import cv2
import numpy as np

from headcam.results.labels import read_labels
from headcam.training import sources
from headcam.training.augment import read_rgb
from headcam.training.figures.cutouts import photographed_cutouts, rendered_cutouts
from headcam.training.figures.views import FigureBatches
from headcam.training.mixture import Mixture
from headcam.vision.crops import FIGURE_PX

CAST_SEEDS = range(50_000, 50_900)
BACKDROPS_PER_ROOM = 20


def figure_batches(mixture: Mixture) -> FigureBatches:
    path = mixture.work / "figures.npz"
    if not path.exists():
        entries = mixture.model_labelled("actions")
        entries += read_labels(mixture.work / "taught_actions.json")
        np.savez(
            path,
            rendered=rendered_cutouts(mixture.work / "bodies.npz", mixture.photos, CAST_SEEDS),
            photographed=photographed_cutouts(entries),
            backdrops=_backdrops(mixture),
        )
    return FigureBatches(**np.load(path))


def _backdrops(mixture: Mixture) -> np.ndarray:
    rng, pieces = np.random.default_rng(0), []
    for entry in sources.rooms(mixture.data):
        rgb = read_rgb(entry.file)
        for _ in range(BACKDROPS_PER_ROOM):
            height = round(min(rgb.shape[:2]) * rng.uniform(0.15, 0.8))
            y, x = rng.integers(0, np.subtract(rgb.shape[:2], height))
            piece = rgb[y : y + height, x : x + 2 * height // 3]
            pieces.append(cv2.resize(piece, FIGURE_PX, interpolation=cv2.INTER_AREA))
    return np.array(pieces)
