"""What the first paper compares itself with. Each answers for one frame's dense evidence."""

from dataclasses import replace

import numpy as np

from headcam.boxes import Floats
from headcam.classic.likelihoods import ClassicModel
from headcam.parts import Part
from headcam.scene.evidence import Answer, Evidence
from headcam.scene.model import infer

# A place for each part, as shares of the frame; NaN for out of view.
Points = Floats
MIN_CLUSTER_CELLS = 3


def always_out() -> Points:
    return np.full((len(Part), 2), np.nan)


def at_random(rng: np.random.Generator) -> Points:
    return np.where(rng.random((len(Part), 1)) < 0.5, rng.random((len(Part), 2)), np.nan)


def at_random_on_skin(frame: Evidence, rng: np.random.Generator) -> Points:
    if not len(skin := _skin_points(frame)):
        return always_out()
    return np.where(rng.random((len(Part), 1)) < 0.5, rng.choice(skin, len(Part)), np.nan)


def skin_clusters(frame: Evidence, model: ClassicModel) -> Points:
    """Mean shift finds hand-sized patches. The nearest part and patch pair up, again and again."""
    from sklearn.cluster import MeanShift

    points, priors = always_out(), model.priors
    radius = model.part_sizes[: Part.HEAD].mean(axis=0) * 0.7
    if not len(skin := _skin_points(frame)):
        return points
    clusters = MeanShift(bandwidth=1, bin_seeding=True).fit(skin / radius)
    middles = radius * clusters.cluster_centers_
    middles = middles[np.bincount(clusters.labels_, minlength=len(middles)) >= MIN_CLUSTER_CELLS]
    distance = np.linalg.norm((middles - priors.mean[:, None]) / priors.spread[:, None], axis=2)
    for _ in range(min(distance.shape)):
        part, cluster = np.unravel_index(distance.argmin(), distance.shape)
        points[part], distance[part], distance[:, cluster] = middles[cluster], np.inf, np.inf
    return points


def without_links(frame: Evidence, model: ClassicModel, seed: int, pairs: bool = False) -> Answer:
    """The likelihoods and absolute priors only, and with `pairs` the pairwise priors."""
    assert frame.grid
    alone = replace(frame, shift=None, grid=replace(frame.grid, extents=0 * frame.grid.extents))
    weights = replace(model.priors.weights, pairwise=model.priors.weights.pairwise * pairs)
    return infer([alone], replace(model.priors, weights=weights), seed)[0]


def _skin_points(frame: Evidence) -> Floats:
    assert frame.grid
    return frame.grid.points[frame.grid.face < 0]
