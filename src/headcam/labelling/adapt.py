"""Learns a profile from a lab's labels, and tries it on frames that were set aside."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from headcam.classic.likelihoods import PICTURE_SIZE
from headcam.errors import HeadcamError
from headcam.files import StrPath
from headcam.labelling.classic_fit import comparisons, learn_classic
from headcam.labelling.pictures import Example, examples
from headcam.profiles import DEFAULT_CLASSIC_FOLDER, Profile, load_profile
from headcam.results.labels import read_labels
from headcam.results.scores import Scores, score

MIN_FRAMES, MAX_FRAMES = 5, 1000
FOLDS = 4


@dataclass(frozen=True, eq=False)
class Adaptation:
    profile: Profile
    before: Scores
    """Of the shipped model, on the labelled frames as stills."""
    after: Scores
    """Of profiles learned without the frames that each is scored on."""

    @property
    def is_better(self) -> bool:
        return (self.after.accuracy or 0) > (self.before.accuracy or 0)

    def save(self, folder: StrPath) -> None:
        self.profile.save(folder)


def adapt(labels: StrPath, method: str = "classic", arms: bool | None = None) -> Adaptation:
    """Learns from a label file and the pictures that it names. Writes nothing.

    `arms` turns the classic method's model of sleeves on or off; if None, the labels decide.
    """
    labels = Path(labels)
    entries = [entry for entry in read_labels(labels) if any(entry.labelled_parts)]
    if not MIN_FRAMES <= len(entries) <= MAX_FRAMES:
        raise HeadcamError(
            f"{labels} has {len(entries):,} labelled frames. Give from {MIN_FRAMES} to "
            f"{MAX_FRAMES:,}; 20 to 200 are enough."
        )
    if not any(not hand.ignore for entry in entries for hand in entry.hands or []):
        raise HeadcamError(
            f"{labels} marks no hand, so skin cannot be learned. Add frames with some."
        )
    seen = list(examples(labels, entries, PICTURE_SIZE.for_picture))
    base = load_profile(DEFAULT_CLASSIC_FOLDER).model
    after = [
        frame
        for kept, aside in _folds(seen)
        for frame in comparisons([learn_classic(kept, base.part_sizes, arms)], aside)[0]
    ]
    model = learn_classic(seen, base.part_sizes, arms)
    return Adaptation(
        Profile(model, [(example.entry.file, example.entry.frame) for example in seen]),
        score(comparisons([base], seen)[0], len(seen)),
        score(after, len(seen)),
    )


def _folds(seen: Sequence[Example]) -> list[tuple[list[Example], list[Example]]]:
    """What to learn from, and what to set aside: a run of frames, as neighbours are much alike."""
    runs = np.arange(len(seen)) * FOLDS // len(seen)
    return [
        tuple(
            [e for e, run in zip(seen, runs, strict=True) if (run == fold) == aside]
            for aside in (False, True)
        )  # type: ignore[misc]
        for fold in range(FOLDS)
    ]
