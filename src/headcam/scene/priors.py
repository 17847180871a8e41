"""Where parts tend to be, alone and in pairs, and how they move: Gaussians learned from labels."""

import json
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

import numpy as np

from headcam.boxes import Floats
from headcam.parts import Part
from headcam.scene.calibration import Calibration
from headcam.scene.reach import Reach

DEFAULT_PRIORS_FILE = Path(__file__).parent / "priors.json"
FORMAT_VERSION = 1


@dataclass(frozen=True)
class Weights:
    """The power to which each kind of term is raised. All 1 is the paper's model."""

    appearance: float = 1.0
    absolute: float = 1.0
    pairwise: float = 1.0
    time: float = 1.0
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
        fields = {"format_version": FORMAT_VERSION} | asdict(self)
        lines = [
            f' "{name}": {json.dumps(value, default=lambda array: array.round(4).tolist())}'
            for name, value in fields.items()
        ]
        path.write_text("{\n" + ",\n".join(lines) + "\n}\n", encoding="utf-8")


def load_priors(path: Path = DEFAULT_PRIORS_FILE) -> Priors:
    fields: dict[str, Any] = json.loads(path.read_bytes())
    del fields["format_version"]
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
