"""What the pose network learns from, and in what shares. Slow steps keep their results."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import ProcessPoolExecutor
from dataclasses import dataclass, replace
from functools import cached_property
from multiprocessing import get_context
from pathlib import Path

import cv2
import numpy as np

from headcam.angles import angles_deg, rotations
from headcam.boxes import centres, overlaps, sizes
from headcam.results.labels import Entry, Mark, read_labels, write_labels
from headcam.training import sources
from headcam.training.augment import read_rgb
from headcam.training.heads import fitted, public
from headcam.training.heads.head import PORTRAIT_PX, Head, portrait
from headcam.training.heads.public import is_held_out
from headcam.training.heads.shape import Fit, HeadShape
from headcam.training.heads.turning import TURNED_PX, turned
from headcam.training.heads.views import HeadSource
from headcam.training.mixture import Mixture
from headcam.vision.networks import load_networks

MIN_HEAD_PX, MIN_RENDERED_HEAD_PX = 38, 26
TURNED_FACES, TURNED_PER_JOB = 44_000, 2000
# Yaw as judged by eye, and by the face mesh on the same heads. The eye also sees them 3° higher.
EYE_YAW_DEG, EYE_TRUE_YAW_DEG, EYE_PITCH_DEG = (0, 20, 40, 65, 90, 180), (0, 15, 33, 58, 89, 180), 3


@dataclass(frozen=True)
class HeadMixture:
    detectors: Mixture

    def sources(self) -> dict[str, HeadSource]:
        sets = self.detectors.sets
        sequences = public.biwi(sets)
        biwi = [
            head
            for name in sorted(sequences.keys() - public.BIWI_HELD_OUT)
            for head in sequences[name].values()
        ]
        return {
            "fairface": HeadSource(self._fitted("fairface", lambda: self._fairface), 0.17, 2),
            "wild": HeadSource(self._fitted("wild", lambda: self._wild), 0.12, 2),
            "300w": HeadSource(self._fitted("300w", lambda: self._large), 0.03, 2),
            "turned": HeadSource(self._kept("turned", self._turned, TURNED_PX), 0.22, 2),
            "profiles": HeadSource(self._profiles(), 0.12, 4),
            "biwi": HeadSource(biwi, 0.1, 1),
            "qmul": HeadSource(public.qmul(sets), 0.02, 8),
            "pointing": HeadSource(self._kept("pointing", self._pointing), 0.05, 4),
            "by_eye": HeadSource(self._kept("by_eye", self._by_eye), 0.13, 18),
            "rendered": HeadSource(self._kept("rendered", self._rendered), 0.04, 4),
        }

    @cached_property
    def folder(self) -> Path:
        folder = self.detectors.work.resolve() / "heads"
        folder.mkdir(exist_ok=True)
        return folder

    @cached_property
    def shape(self) -> HeadShape:
        return HeadShape(self.detectors.sets / "ICT-FaceKit/FaceXModel")

    def _kept(
        self, name: str, make: Callable[[], Iterable[Head]], size_px: int = PORTRAIT_PX
    ) -> list[Head]:
        path = self.folder / f"{name}_heads.json"
        if not path.exists():
            write_labels(path, [head.entry(size_px) for head in make()], "model-labelled")
        return [Head.of(entry, entry.marks[0]) for entry in read_labels(path)]

    def _fitted(self, name: str, fits: Callable[[], dict[str, Fit]]) -> list[Head]:
        return self._kept(name, lambda: (_head(*item, self.shape) for item in fits().items()))

    def _portraits(self, name: str, heads: Iterable[Head]) -> Iterator[Head]:
        (self.folder / name).mkdir(parents=True, exist_ok=True)
        for number, head in enumerate(heads):
            rgb, box = portrait(read_rgb(head.file), head.box_px)
            yield replace(head, file=_saved(rgb, self.folder / name, number), box_px=box)

    def _meshed(self, name: str, folder: Path) -> dict[str, Fit]:
        return fitted.mesh_fits(
            folder, self.folder / f"{name}.npz", self.detectors.sets, self.shape
        )

    def _meshed_portraits(self, name: str, heads: Callable[[], Iterable[Head]]) -> dict[str, Fit]:
        """Less those where the mesh found a neighbour's face."""
        cut = self._kept(f"{name}_portraits", lambda: self._portraits(name, heads()))
        boxes = {head.file: head.box_px for head in cut}
        return {
            file: fit
            for file, fit in self._meshed(name, self.folder / name).items()
            if file in boxes
            and overlaps(self.shape.head_box(fit)[None], boxes[file][None]).item() > 0.5
        }

    @cached_property
    def _fairface(self) -> dict[str, Fit]:
        return self._meshed("fairface", self.detectors.sets / "EthnicityDetection/fair_face/train")

    @cached_property
    def _wild(self) -> dict[str, Fit]:
        def heads() -> Iterator[Head]:
            entries = self.detectors.model_labelled("actions")
            for name in ("actions", "oxford"):
                entries += read_labels(self.detectors.work / f"taught_{name}.json")
            return _heads_of([e for e in entries if not is_held_out(e.file)], MIN_HEAD_PX)

        return self._meshed_portraits("wild", heads)

    @cached_property
    def _large(self) -> dict[str, Fit]:
        def heads() -> Iterator[Head]:
            for path in sorted(self.detectors.sets.glob("Face-alignement/*/*/*.pts")):
                points = np.loadtxt(path, comments=["v", "n", "{", "}"])
                face = np.append(points.min(axis=0), points.max(axis=0))
                box = np.tile(centres(face), 2) + sizes(face).max() * np.array([-6, -10, 6, 5]) / 10
                yield Head(str(path.with_suffix(".jpg")), box, np.eye(3))

        return self._meshed_portraits("w300", heads)

    def _profiles(self) -> list[Head]:
        return list(_heads_of(self.detectors.model_labelled("profiles"), 0))

    def _by_eye(self) -> Iterator[Head]:
        entries = [
            e for e in self.detectors.model_labelled("directions") if not is_held_out(e.file)
        ]
        for head in self._portraits("by_eye", _heads_of(entries, 0)):
            yaw, pitch, _ = angles_deg(head.rotation)
            yaw = np.sign(yaw) * np.interp(abs(yaw), EYE_YAW_DEG, EYE_TRUE_YAW_DEG)
            yield replace(head, rotation=rotations(np.array([yaw, pitch - EYE_PITCH_DEG, 0])))

    def _pointing(self) -> Iterator[Head]:
        networks = load_networks(self.detectors.work / "weights")
        return self._portraits("pointing", public.pointing(self.detectors.data, networks))

    def _rendered(self) -> Iterator[Head]:
        entries = self.detectors.rendered("rendered", range(15_000))
        for entry in entries:
            entry.heads = [m for m in entry.heads or [] if "yaw_deg" in (m.model_extra or {})]
        return self._portraits("rendered", _heads_of(entries, MIN_RENDERED_HEAD_PX))

    def _turned(self) -> Iterator[Head]:
        """Faces that are already half turned, and that show their hair, turn best."""
        fits = [*self._fairface.items(), *self._wild.items(), *self._large.items()]
        counts = [len(self._fairface), len(self._wild), len(self._large)]
        odds = np.repeat([1, 3, 10], counts) * [
            5 + abs(angles_deg(fit.rotation)[0]) for _, fit in fits
        ]
        chosen = np.random.default_rng(0).choice(len(fits), TURNED_FACES, p=odds / odds.sum())
        backdrops = [e.file for e in sources.things_and_animals(self.detectors.sets)]
        (self.folder / "turned").mkdir(exist_ok=True)
        with ProcessPoolExecutor(mp_context=get_context("spawn")) as pool:
            jobs = [
                pool.submit(
                    _turn_some,
                    [fits[i] for i in chosen[first : first + TURNED_PER_JOB]],
                    first,
                    self.shape,
                    backdrops,
                    self.folder / "turned",
                )
                for first in range(0, TURNED_FACES, TURNED_PER_JOB)
            ]
            for job in jobs:
                yield from job.result()


def _turn_some(
    fits: list[tuple[str, Fit]], first: int, shape: HeadShape, backdrops: list[str], folder: Path
) -> list[Head]:
    cv2.setNumThreads(1)
    rng, heads = np.random.default_rng(first), []
    for number, (file, fit) in enumerate(fits, start=first):
        backdrop = read_rgb(backdrops[rng.integers(len(backdrops))])
        backdrop = backdrop[: rng.integers(10, 200), : rng.integers(10, 200)]
        rgb, fit = turned(read_rgb(file), fit, shape, backdrop, rng)
        heads.append(_head(_saved(rgb, folder, number), fit, shape))
    return heads


def _head(file: str, fit: Fit, shape: HeadShape) -> Head:
    return Head(file, shape.head_box(fit), fit.rotation, shape.face_box(fit))


def _heads_of(entries: Sequence[Entry], least_px: int) -> Iterator[Head]:
    def is_large(mark: Mark) -> bool:
        return bool(mark.box and not mark.ignore and sizes(np.array(mark.box)).max() >= least_px)

    return (Head.of(e, mark) for e in entries for mark in filter(is_large, e.heads or []))


def _saved(rgb: np.ndarray, folder: Path, number: int) -> str:
    file = str(folder / f"{number:05}.jpg")
    cv2.imwrite(file, cv2.cvtColor(rgb, cv2.COLOR_RGB2BGR))
    return file
