"""Where parts tend to be, alone and in pairs, and how they move: Gaussians learned from labels."""

import json
from dataclasses import asdict, dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np

from headcam.boxes import Floats
from headcam.files import write_json
from headcam.parts import Part
from headcam.scene.calibration import Calibration
from headcam.scene.reach import Reach

DEFAULT_PRIORS_FILE = Path(__file__).parent / "priors.json"
FORMAT_VERSION = 1
# In adapting, the priors that there were count as much as this many labelled frames.
BASE_FRAMES = 4


@dataclass(frozen=True)
class Weights:
    """The power to which each kind of term is raised, and what is added to them."""

    appearance: float = 1.0
    absolute: float = 1.0
    pairwise: float = 1.0
    time: float = 1.0
    # Each spatial Gaussian is mixed with this much of "anywhere", which bounds what it can cost. So
    # a prior learned with other cameras cannot overrule clear evidence.
    anywhere: float = 0.4
    in_view_log_odds: float = 0.0  # added for each part in view, which sets the threshold
    linked_log_odds: float = 0.0  # and this in video, to offset what entering and leaving cost
    head_log_odds: float = 0.0  # and this for a head, as the networks are shy of dim, small ones

    @property
    def log_odds_by_part(self) -> Floats:
        """What each part gets for being in view, in a still or a video."""
        return self.in_view_log_odds + self.head_log_odds * (np.arange(len(Part)) == Part.HEAD)


@dataclass(frozen=True, eq=False)
class Priors:
    """Positions are box centres, as shares of the frame's width and height."""

    mean: Floats  # (parts, 2)
    spread: Floats  # (parts, 2)
    out_share: Floats  # (parts,) how often a part is out of view
    offset_mean: Floats  # (parts, parts, 2): the first part's position less the second's
    offset_spread: Floats  # (parts, parts, 2)
    speed_per_s: Floats  # (parts, 2): the spread of its own motion, beside the camera's
    reach: Reach
    weights: Weights
    calibration: Calibration

    def save(self, path: Path) -> None:
        write_json(path, {"format_version": FORMAT_VERSION} | asdict(self))


def load_priors(path: Path = DEFAULT_PRIORS_FILE) -> Priors:
    return priors_from(json.loads(path.read_bytes()))


def priors_from(stored: dict[str, Any]) -> Priors:
    fields = {name: value for name, value in stored.items() if name != "format_version"}
    weights = Weights(**fields.pop("weights"))
    calibration = Calibration(**fields.pop("calibration"))
    reach = Reach(**{name: np.array(value) for name, value in fields.pop("reach").items()})
    arrays = {name: np.array(value) for name, value in fields.items()}
    return Priors(**arrays, reach=reach, weights=weights, calibration=calibration)


def learn_priors(positions: Floats, velocities_per_s: Floats, reach: Reach) -> Priors:
    """Arrays are (frames, parts, 2), NaN for a part out of view. Velocities exclude the shift."""
    offsets = positions[:, :, None] - positions[:, None]
    return Priors(
        mean=np.nanmean(positions, axis=0),
        spread=np.nanstd(positions, axis=0),
        out_share=np.isnan(positions[..., 0]).mean(axis=0),
        offset_mean=np.nanmean(offsets, axis=0),
        offset_spread=np.maximum(np.nanstd(offsets, axis=0), 0.01),
        speed_per_s=np.sqrt(np.nanmean(velocities_per_s**2, axis=0)),
        reach=reach,
        weights=Weights(),
        calibration=Calibration(),
    )


def adapted_priors(base: Priors, positions: Floats, is_labelled: np.ndarray) -> Priors:
    """`base`, moved towards a few frames. `is_labelled` is (frames, parts)."""
    mean, spread = blended(base.mean, base.spread, positions)
    offsets = positions[:, :, None] - positions[:, None]
    offset_mean, offset_spread = blended(base.offset_mean, base.offset_spread, offsets)
    outs = (np.isnan(positions[..., 0]) & is_labelled).sum(axis=0) + BASE_FRAMES * base.out_share
    return replace(
        base,
        mean=mean,
        spread=spread.clip(0.03),
        out_share=(outs / (is_labelled.sum(axis=0) + BASE_FRAMES)).clip(0.01, 0.99),
        offset_mean=offset_mean,
        offset_spread=offset_spread.clip(0.03),
    )


def blended(mean: Floats, spread: Floats, values: Floats) -> tuple[Floats, Floats]:
    """The mean and spread of `values`, less any NaN, and of a few draws from that Gaussian."""
    count = np.isfinite(values).sum(axis=0) + BASE_FRAMES
    new = (np.nansum(values, axis=0) + BASE_FRAMES * mean) / count
    squares = np.nansum((values - new) ** 2, axis=0) + BASE_FRAMES * (spread**2 + (mean - new) ** 2)
    return new, np.sqrt(squares / count)
