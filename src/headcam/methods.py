"""Which front end and priors a user's settings stand for."""

from collections.abc import Callable
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path

from headcam.errors import HeadcamError
from headcam.recording.lens import Lens
from headcam.scene.priors import DEFAULT_PRIORS_FILE, Priors, load_priors
from headcam.settings import Settings
from headcam.vision.networks import load_networks, weight_files
from headcam.vision.observe import FrontEnd, neural_front_end


@dataclass(frozen=True, eq=False)
class Method:
    name: str
    priors: Priors
    front_end: Callable[[Lens], FrontEnd]
    files: list[Path]  # all that it learned
    adapted_on: list[tuple[str, int | None]] = field(default_factory=list)


def method_of(settings: Settings) -> Method:
    if settings.profile is None and settings.method != "classic":
        files = [*weight_files(), DEFAULT_PRIORS_FILE]
        return Method("neural", load_priors(), partial(neural_front_end, load_networks()), files)
    from headcam.classic import faces, observe, yaw
    from headcam.profiles import DEFAULT_CLASSIC_FOLDER, load_profile, profile_file

    path = profile_file(settings.profile or DEFAULT_CLASSIC_FOLDER)
    profile = load_profile(path)
    if settings.method not in (None, profile.method):
        raise HeadcamError(
            f"{path} is for the {profile.method} method, not {settings.method}. "
            "Leave out --method, or choose another profile."
        )
    front_end = observe.classic_front_end(profile.model)
    files = [path, yaw.MODEL_FILE, faces.CASCADE_FILE]
    return Method("classic", profile.model.priors, lambda _: front_end, files, profile.learned_from)
