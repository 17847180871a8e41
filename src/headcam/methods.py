"""Which front end and priors a user's settings stand for."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING

from headcam.errors import HeadcamError
from headcam.recording.lens import Lens
from headcam.scene.priors import DEFAULT_PRIORS_FILE, load_priors
from headcam.settings import Settings
from headcam.vision.adapted import NeuralModel
from headcam.vision.networks import chosen_device, hashes, weight_files
from headcam.vision.observe import FrontEnd, neural_front_end

if TYPE_CHECKING:
    from headcam.classic.likelihoods import ClassicModel
    from headcam.profiles import Taught


@dataclass(frozen=True, eq=False)
class Method:
    name: str
    model: "NeuralModel | ClassicModel"
    files: list[Path]  # all that it learned
    adapted_on: list["Taught"] = field(default_factory=list)

    def device(self, wanted: str) -> str:
        return chosen_device(wanted) if self.name == "neural" else "cpu"

    def front_end(self, lens: Lens, device: str) -> FrontEnd:
        if isinstance(self.model, NeuralModel):
            return neural_front_end(self.model.networks(self.device(device)), lens)
        from headcam.classic.observe import classic_front_end

        return classic_front_end(self.model)


def method_of(settings: Settings) -> Method:
    if settings.profile is None and settings.method != "classic":
        shipped = NeuralModel(load_priors(), {}, {})
        return Method("neural", shipped, [*weight_files(), DEFAULT_PRIORS_FILE])
    from headcam.profiles import DEFAULT_CLASSIC_FOLDER, load_profile, profile_file

    path = profile_file(settings.profile or DEFAULT_CLASSIC_FOLDER)
    profile = load_profile(path)
    if settings.method not in (None, profile.method):
        raise HeadcamError(
            f"{path} is for the {profile.method} method, not {settings.method}. "
            "Leave out --method, or choose another profile."
        )
    if isinstance(profile.model, NeuralModel):
        if not profile.model.weights_sha256.items() <= hashes(weight_files()).items():
            raise HeadcamError(
                f"{path} was learned for other networks than this version's. "
                "Run `headcam adapt` on its labels again."
            )
        files = [*weight_files(), path]
    else:
        from headcam.classic import faces, yaw

        files = [path, yaw.MODEL_FILE, faces.CASCADE_FILE]
    return Method(profile.method, profile.model, files, profile.learned_from)
