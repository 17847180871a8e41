"""Which front end and priors a user's settings stand for."""

from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING

from headcam.errors import HeadcamError
from headcam.recording.lens import Lens
from headcam.scene.priors import DEFAULT_PRIORS_FILE, Priors, load_priors
from headcam.settings import Settings
from headcam.vision.adapted import NeuralModel
from headcam.vision.networks import hashes, load_networks, weight_files
from headcam.vision.observe import FrontEnd, neural_front_end

if TYPE_CHECKING:
    from headcam.profiles import Taught


@dataclass(frozen=True, eq=False)
class Method:
    name: str
    priors: Priors
    front_end: Callable[[Lens], FrontEnd]
    files: list[Path]  # all that it learned
    adapted_on: list["Taught"] = field(default_factory=list)


def method_of(settings: Settings) -> Method:
    if settings.profile is None and settings.method != "classic":
        files = [*weight_files(), DEFAULT_PRIORS_FILE]
        return Method(
            "neural", load_priors(), lambda lens: neural_front_end(load_networks(), lens), files
        )
    from headcam.profiles import DEFAULT_CLASSIC_FOLDER, load_profile, profile_file

    path = profile_file(settings.profile or DEFAULT_CLASSIC_FOLDER)
    profile = load_profile(path)
    model, frames = profile.model, profile.learned_from
    if settings.method not in (None, profile.method):
        raise HeadcamError(
            f"{path} is for the {profile.method} method, not {settings.method}. "
            "Leave out --method, or choose another profile."
        )
    if isinstance(model, NeuralModel):
        if not model.weights_sha256.items() <= hashes(weight_files()).items():
            raise HeadcamError(
                f"{path} was learned for other networks than this version's. "
                "Run `headcam adapt` on its labels again."
            )
        files = [*weight_files(), path]
        return Method(
            "neural",
            model.priors,
            lambda lens: neural_front_end(model.networks(), lens),
            files,
            frames,
        )
    from headcam.classic import faces, observe, yaw

    files = [path, yaw.MODEL_FILE, faces.CASCADE_FILE]
    return Method(
        "classic", model.priors, lambda _: observe.classic_front_end(model), files, frames
    )
