"""Draws the detectors' batches from their sources."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from headcam.results.labels import Entry
from headcam.training.augment import Example, random_view, side_by_side

SIDE_BY_SIDE_SHARE = 0.35


@dataclass(frozen=True)
class Source:
    entries: Sequence[Entry]
    share: float
    first_person: bool
    likenesses: Sequence[str] = ()  # photographs of people, to show on screens and pages


@dataclass(frozen=True)
class Batches:
    sources: Sequence[Source]
    # Steps take these in turn: the pictures' size, and the share of patches that is read.
    views: Sequence[tuple[tuple[int, int], float]]
    pixels: int = 650_000

    def __call__(self, step: int, rng: np.random.Generator) -> tuple[list[Example], float]:
        # A step's batches have one size, so that they take equally long.
        size_px, patch_share = self.views[step % len(self.views)]
        count = round(self.pixels / (size_px[0] * size_px[1]))
        return _examples(self.sources, size_px, count, rng), patch_share


def _examples(
    sources: Sequence[Source], size_px: tuple[int, int], count: int, rng: np.random.Generator
) -> list[Example]:
    def view(source: Source, width_px: int) -> Example:
        entry = source.entries[int(rng.integers(len(source.entries)))]
        return random_view(
            entry, (width_px, size_px[1]), source.first_person, rng, source.likenesses
        )

    def example(source: Source) -> Example:
        if source.first_person or rng.random() > SIDE_BY_SIDE_SHARE:
            return view(source, size_px[0])
        return side_by_side(view(source, size_px[0] // 2), view(source, size_px[0] // 2))

    shares = np.array([source.share for source in sources])
    return [example(sources[i]) for i in rng.choice(len(sources), count, p=shares / shares.sum())]
