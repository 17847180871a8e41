"""A profile: what `headcam adapt` learned from a lab's labels, as one file of plain JSON."""

import json
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

import numpy as np

from headcam import __version__
from headcam.classic.likelihoods import ClassicModel
from headcam.classic.skin import BINS, Skin
from headcam.errors import HeadcamError
from headcam.files import StrPath, write_json
from headcam.parts import Part
from headcam.scene.priors import Priors, load_priors, priors_from
from headcam.settings import METHODS
from headcam.vision.adapted import FEATURES, NeuralModel
from headcam.vision.layout import CHANNELS

FORMAT_VERSION = 1
PROFILE_FILE = "profile.json"
DEFAULT_CLASSIC_FOLDER = Path(__file__).parent / "classic/models"
MAX_FILE_BYTES = 50_000_000
MAX_LOG_ODDS, MAX_WEIGHT = 50, 10_000

# A frame's file name and, if that is a video, its number and the recording's fingerprint.
Taught = tuple[str, int | None, str | None]


@dataclass(frozen=True, eq=False)
class Profile:
    model: ClassicModel | NeuralModel
    learned_from: list[Taught]

    @property
    def method(self) -> str:
        return "classic" if isinstance(self.model, ClassicModel) else "neural"

    def save(self, folder: StrPath) -> None:
        about = {"format_version": FORMAT_VERSION, "headcam_version": __version__}
        about |= {"method": self.method, "learned_from": self.learned_from}
        write_json(Path(folder) / PROFILE_FILE, about | asdict(self.model))


def profile_file(folder: StrPath) -> Path:
    path = Path(folder)
    return path if path.name == PROFILE_FILE else path / PROFILE_FILE


def load_profile(folder: StrPath) -> Profile:
    path = profile_file(folder)
    try:
        if path.stat().st_size > MAX_FILE_BYTES:
            raise ValueError("it is over 50 MB")
        stored = json.loads(path.read_bytes())
        if stored["format_version"] > FORMAT_VERSION:
            raise HeadcamError(
                f"{path} has the newer profile format {stored['format_version']}. Upgrade headcam."
            )
        frames = [
            (str(file), number and int(number), fingerprint and str(fingerprint))
            for file, number, fingerprint in stored["learned_from"]
        ]
        if stored["method"] not in METHODS:
            raise ValueError(f"its method is not {' or '.join(METHODS)}")
        is_classic = stored["method"] == "classic"
        return Profile(_classic_model(stored) if is_classic else _neural_model(stored), frames)
    except OSError as error:
        raise HeadcamError(
            f"Cannot open {path}: {error.strerror}. Name a folder that `headcam adapt` wrote."
        ) from error
    except (
        ValueError,
        LookupError,
        TypeError,
        AttributeError,
        OverflowError,
        RecursionError,
    ) as error:
        fault = f"it lacks {error}" if isinstance(error, KeyError) else error
        raise HeadcamError(f"{path} is damaged ({fault}). Run `headcam adapt` again.") from error


def _classic_model(stored: dict[str, Any]) -> ClassicModel:
    skin = Skin(
        _numbers(stored["skin"]["log_odds"], "skin", (BINS, BINS)),
        float(_numbers(stored["skin"]["threshold"], "threshold", ())),
    )
    sizes = _numbers(stored["part_sizes"], "part_sizes", (len(Part), 2), low=0.001, high=1)
    return ClassicModel(skin, _priors(stored["priors"]), sizes, bool(stored["uses_arms"]))


def _neural_model(stored: dict[str, Any]) -> NeuralModel:
    layers = {
        name: _numbers(layer, name, (FEATURES[name] + 1, CHANNELS), -MAX_WEIGHT, MAX_WEIGHT)
        for name, layer in stored["layers"].items()
    }
    return NeuralModel(_priors(stored["priors"]), layers, dict(stored["weights_sha256"]))


def _priors(stored: dict[str, Any]) -> Priors:
    """Compiled code reads these, so each must have the shipped one's shape and a sound value."""
    ranges = dict.fromkeys(["spread", "offset_spread", "speed_per_s"], (0.001, 10.0))
    ranges |= dict.fromkeys(["out_share", "anywhere"], (0.001, 0.999))
    ranges |= dict.fromkeys(["appearance", "absolute", "pairwise", "time"], (0, 2))

    def check(value: Any, like: Any, name: str) -> None:
        if isinstance(like, dict):
            for key in like:
                check(value[key], like[key], key)
        else:
            _numbers(value, name, np.shape(like), *ranges.get(name, ()))

    check(stored, asdict(load_priors()), "priors")
    return priors_from(stored)


def _numbers(
    value: Any,
    name: str,
    shape: tuple[int, ...],
    low: float = -MAX_LOG_ODDS,
    high: float = MAX_LOG_ODDS,
) -> np.ndarray:
    array = np.array(value)
    if array.dtype.kind not in "if" or array.shape != shape:
        raise ValueError(f"`{name}` is not {' by '.join(map(str, shape)) or 'one'} numbers")
    if not ((low <= array) & (array <= high)).all():
        raise ValueError(f"`{name}` is not from {low} to {high}")
    return array.astype(float)
