"""How the shipped weights are made. Each step keeps its result, so a stopped run goes on."""

import json
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import torch

from headcam.results.labels import Entry, read_labels, write_labels
from headcam.scene.priors import DEFAULT_PRIORS_FILE
from headcam.training import sources, teach
from headcam.training.augment import random_view
from headcam.training.careful import Careful, pretrained_careful
from headcam.training.export import export_careful, export_quick
from headcam.training.fit import Schedule, Source, fit
from headcam.training.quick import Quick
from headcam.training.render.output import write_random_clip, write_stills
from headcam.training.render.textures import Photos
from headcam.training.scene_fit import cases_of, fit_priors
from headcam.vision.networks import InputSize, load_networks, weight_files

TEACHER_SCHEDULE = Schedule(1200, 330_000, [(280, 196), (238, 238), (308, 182)], seed=1)
CAREFUL_SCHEDULE = Schedule(
    5000,
    380_000,
    [(308, 182), (252, 252), (364, 210), (280, 210), (336, 336), (308, 182), (448, 252)],
    seed=2,
)
QUICK_SCHEDULE = Schedule(7000, 800_000, [(320, 192), (256, 256), (288, 160), (256, 192)], seed=3)


@dataclass(frozen=True)
class Recipe:
    data: Path
    sets: Path
    work: Path

    def _teacher(self) -> Careful:
        """A short run on the labels as they come, good enough to fill their gaps."""
        rooms, things = sources.rooms(self.data), sources.things_and_animals(self.sets)
        photos = Photos(_files(rooms), _files(things), _files(rooms))
        egohands = sources.labelled(self.data / "egohands/train.json")
        mixture = [
            Source(sources.evened_by_video(egohands), 0.12, first_person=True),
            Source(self._rendered("rendered_1", photos, range(2500)), 0.3, first_person=True),
            Source(sources.oxford_hands(self.data), 0.36, first_person=False),
            Source(sources.scut_heads(self.data, self.sets), 0.16, first_person=False),
            Source(rooms, 0.02, first_person=False),
            Source(things, 0.04, first_person=False),
        ]
        network = pretrained_careful()
        checkpoint = self.work / "careful_1.pt"
        fit(network, network.parameter_groups(), mixture, TEACHER_SCHEDULE, checkpoint)
        return network

    def _mixture(self, teacher: Careful) -> list[Source]:
        """All that the shipped networks learn from."""

        def taught(name: str, entries: list[Entry], pixels: int, *mirrorings: bool) -> list[Entry]:
            path = self.work / f"{name}_taught.json"
            if not path.exists():
                network, size = teach.as_network(teacher), InputSize(pixels, 14)
                write_labels(
                    path, teach.completed(network, entries, size, *mirrorings), teach.CODER
                )
            return read_labels(path)

        egohands = sources.labelled(self.data / "egohands/train.json")
        egohands = taught("egohands", egohands, 392 * 224, False, True)
        oxford = taught("oxford", sources.oxford_hands(self.data), 280 * 210)
        actions = taught("actions", sources.actions(self.sets)[::3], 336 * 252)
        # The teacher's heads are reliable in these, but it doubles and invents too many hands.
        actions = [entry.model_copy(update={"hands": None}) for entry in actions]
        groceries = taught("groceries", sources.groceries(self.sets)[::4], 280 * 210)
        rendered = self._rendered("rendered_2", self._photos(), range(2500, 10_000))
        rendered += sources.labelled(self.work / "rendered_1.json")
        return [
            Source(sources.evened_by_video(egohands), 0.11, first_person=True),
            Source(sources.kitchens(self.data, self.work / "kitchens"), 0.08, first_person=True),
            Source(rendered, 0.29, first_person=True),
            Source(oxford, 0.31, first_person=False),
            Source(actions, 0.07, first_person=False),
            Source(sources.scut_heads(self.data, self.sets), 0.05, first_person=False),
            Source(sources.rooms(self.data), 0.03, first_person=False),
            Source(sources.things_and_animals(self.sets), 0.045, first_person=False),
            Source(sources.without_near_hands(groceries), 0.015, first_person=False),
        ]

    def _photos(self) -> Photos:
        rooms = _files(sources.rooms(self.data))
        kitchens = sources.kitchens(self.data, self.work / "kitchens")
        empty = _files([entry for entry in kitchens if not entry.hands])
        return Photos(rooms, _files(sources.things_and_animals(self.sets)), 5 * empty + rooms)

    def _train_quick(self, mixture: list[Source], out: Path) -> None:
        network = Quick()
        fit(network, network.parameter_groups(), mixture, QUICK_SCHEDULE, self.work / "quick.pt")
        rng = np.random.default_rng(0)
        pictures = [
            random_view(source.entries[i], (320, 192), source.first_person, rng).rgb
            for source in mixture
            for i in rng.integers(len(source.entries), size=round(200 * source.share))
        ]
        export_quick(
            network, weight_files(out)[1], [pictures[i] for i in rng.permutation(len(pictures))]
        )

    def _train_careful(self, teacher: Careful, mixture: list[Source], out: Path) -> None:
        """Trains the teacher on."""
        checkpoint = self.work / "careful_2.pt"
        fit(teacher, teacher.parameter_groups(), mixture, CAREFUL_SCHEDULE, checkpoint)
        export_careful(teacher, weight_files(out)[0])

    def networks(self, out: Path) -> None:
        torch.manual_seed(0)
        out.mkdir(parents=True, exist_ok=True)
        teacher = self._teacher()
        mixture = self._mixture(teacher)
        self._train_quick(mixture, out)
        self._train_careful(teacher, mixture, out)

    def priors(self, out: Path) -> None:
        """Tabletop games alone would mislead other cameras, so rendered scenes count as much."""
        networks, photos = load_networks(out), self._photos()
        # The networks are too sure of what they were trained on, so these scenes are new.
        self._rendered("rendered_fitting", photos, range(20_000, 20_300))
        cases = cases_of(
            self.work / "rendered_fitting", self.work / "rendered_fitting.json", networks
        )
        for seed in range(21_000, 21_020):
            clip = self.work / f"clips/{seed}.mp4"
            if not clip.with_suffix(".json").exists():
                write_random_clip(clip, self.work / "bodies.npz", seed, length_s=3)
            cases += cases_of(clip, clip.with_suffix(".json"), networks)
        real = json.loads((self.data / "egohands/boxes_without_images.json").read_bytes())
        stills = [Entry.model_validate(entry | {"file": ""}) for entry in real]
        stills += read_labels(self.work / "rendered_2.json")[: len(real)]
        fit_priors(stills, cases).save(out / DEFAULT_PRIORS_FILE.name)

    def _rendered(self, name: str, photos: Photos, seeds: range) -> list[Entry]:
        path = self.work / f"{name}.json"
        if not path.exists():
            write_stills(path, self.work / "bodies.npz", photos, seeds)
        return sources.labelled(path)


def _files(entries: Sequence[Entry]) -> list[str]:
    return [entry.file for entry in entries]
