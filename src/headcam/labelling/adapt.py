"""Learns a profile from a lab's labels, and tries it on frames that were set aside."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace
from os import PathLike
from pathlib import Path

import numpy as np

from headcam.classic.likelihoods import PICTURE_SIZE, ClassicModel
from headcam.errors import HeadcamError
from headcam.files import StrPath
from headcam.labelling.classic_fit import comparisons, learn_classic
from headcam.labelling.neural_fit import learn_neural
from headcam.labelling.pictures import Example, examples
from headcam.profiles import DEFAULT_CLASSIC_FOLDER, Profile, load_profile
from headcam.results.labels import labelled_entries, read_label_file
from headcam.results.matching import Comparison
from headcam.results.scores import Scores, score
from headcam.scene.priors import load_priors
from headcam.settings import Settings
from headcam.vision.networks import CAREFUL_SIZE

MIN_FRAMES, MAX_FRAMES = 5, 1000
FOLDS = 3
# The best of several tries wins a few errors by chance. It must win more than so many times the
# square root of the errors that there were.
LEAST_GAIN = 0.5


@dataclass(frozen=True, eq=False)
class Adaptation:
    profile: Profile
    before: Scores
    """Of the shipped model, on the labelled frames as stills."""
    after: Scores
    """Of profiles learned without the frames that each is scored on."""
    notes: Sequence[str] = ()
    """What a user should know of the label files, such as frames that were left out."""

    @property
    def is_better(self) -> bool:
        return bool(self.before.errors - self.after.errors > LEAST_GAIN * self.before.errors**0.5)

    def save(self, folder: StrPath) -> None:
        self.profile.save(folder)


def adapt(
    labels: StrPath | Iterable[StrPath],
    method: str = "neural",
    arms: bool | None = None,
    *,
    on_progress: Callable[[float], None] | None = None,
) -> Adaptation:
    """Learns from label files and the pictures that they name. Writes nothing.

    If the networks do not get better, the profile leaves them as they are. `arms` turns the
    classic method's model of sleeves on or off; if None, the labels decide. `on_progress` is
    told the share that is done.
    """
    Settings(method=method)  # fails if there is no such method
    if arms is not None and method != "classic":
        raise HeadcamError("Only the classic method has a model of arms. Add --method classic.")
    files = [Path(each) for each in ([labels] if isinstance(labels, str | PathLike) else labels)]
    seen, notes = _examples(files, method)
    report = on_progress or (lambda share: None)
    # A run of frames is set aside together, as neighbours are much alike.
    folds = np.arange(len(seen)) * FOLDS // len(seen)
    model, *both = (
        _learn_classic(seen, folds, arms, report)
        if method == "classic"
        else learn_neural(seen, folds, report)
    )
    before, after = (score(frames, len(frames)) for frames in both)
    frames = [(each.entry.file, each.entry.frame, each.entry.fingerprint) for each in seen]
    adaptation = Adaptation(Profile(model, frames), before, after, notes)
    if isinstance(model, ClassicModel) or adaptation.is_better:
        return adaptation
    return replace(adaptation, profile=Profile(replace(model, priors=load_priors(), layers={}), []))


def _examples(files: list[Path], method: str) -> tuple[list[Example], list[str]]:
    """Also the notes on these files."""
    entries, notes = {}, []
    for path in files:
        labels = read_label_file(path)
        entries[path] = [e for e in labelled_entries(labels, path) if any(e.labelled_parts)]
        pending = (labels.model_extra or {}).get("pending")
        counts = {
            "unfinished": len(pending) if isinstance(pending, list) else 0,
            '"cannot tell" or uncoded': len(labels.entries) - len(entries[path]),
        }
        if left_out := ", ".join(f"{count:,} {why}" for why, count in counts.items() if count):
            notes.append(f"Frames of {path} that are left out: {left_out}.")
        if labels.blind is True:
            notes.append(f"{path} is a blind sample. To score this profile, code another.")
    every, names = [e for own in entries.values() for e in own], " and ".join(map(str, files))
    if not MIN_FRAMES <= len(every) <= MAX_FRAMES:
        raise HeadcamError(
            f"{names} has {len(every):,} labelled frames. Give from {MIN_FRAMES} to "
            f"{MAX_FRAMES:,}; 20 to 200 are enough." + "".join(f" {note}" for note in notes)
        )
    if method == "classic" and all(hand.ignore for e in every for hand in e.hands or []):
        raise HeadcamError(
            f"{names} marks no hand, so skin cannot be learned. Add frames with some."
        )
    size = (PICTURE_SIZE if method == "classic" else CAREFUL_SIZE).for_picture
    return [each for path, own in entries.items() for each in examples(path, own, size)], notes


def _learn_classic(
    seen: Sequence[Example], folds: np.ndarray, arms: bool | None, report: Callable[[float], None]
) -> tuple[ClassicModel, list[Comparison], list[Comparison]]:
    base, after = load_profile(DEFAULT_CLASSIC_FOLDER).model, list[Comparison]()
    assert isinstance(base, ClassicModel)
    for fold in range(FOLDS):
        kept, aside = (
            [seen[i] for i in np.flatnonzero(own).tolist()]
            for own in (folds != fold, folds == fold)
        )
        after += comparisons([learn_classic(kept, base.part_sizes, arms)], aside)[0]
        report((fold + 1) / (FOLDS + 1))
    return learn_classic(seen, base.part_sizes, arms), list(comparisons([base], seen)[0]), after
