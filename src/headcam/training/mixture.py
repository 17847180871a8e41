"""What the networks learn from, and in what shares."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path

from headcam.results.labels import Entry, read_labels, write_labels
from headcam.training import sources, teach
from headcam.training.batches import Source
from headcam.training.pictures import located
from headcam.training.render.output import write_stills
from headcam.training.render.textures import Photos
from headcam.vision.networks import Networks

# Pictures with few or no people, as patterns below SETS. Those that alarmed an early network are
# in labels/lookalikes.json, and the teacher labels the rest.
LOOKALIKES = (
    "fastai_study/data/bears/teddys/*.jpg",
    "Image-classification-using-CNN/dataset/test_set/*/*[0-4].jpg",
    "hotdog-nothotdog/hotdog-dataset/*/*.jpg",
    "imagen/imagen/*.jpg",
    "imagenet-sample-images/*.JPEG",
)
OWN_HANDS = (
    "GTEA-HOI/*/*.jpg",
    "GroceryStoreDataset/dataset/train/**/*[05].jpg",
    "TI1K-Dataset/train/*[05].jpg",
)
# Frames from labelled ones to unlabelled ones, and from those to where they are checked.
CLIP_OFFSETS, CHECK_OFFSET = (-8, 6), 2


@dataclass(frozen=True)
class Mixture:
    data: Path
    sets: Path
    work: Path

    def labelled(self) -> dict[str, Source]:
        """The labels as they come. There is no loss for what a set does not label."""
        actions = self.model_labelled("actions")
        people = _files(actions)
        egohands = sources.evened_by_video(sources.labelled(self.data / "egohands/train.json"))
        return {
            "egohands": Source(egohands, 0.11, True),
            "kitchens": Source(self.model_labelled("kitchens"), 0.055, True, people),
            "egtea": Source(self.model_labelled("egtea"), 0.04, True),
            "homes": Source(self.model_labelled("homes"), 0.02, True, people),
            "own_hands": Source(self.model_labelled("own_hands"), 0.03, True),
            "rendered": Source(self.rendered("rendered", range(15_000)), 0.22, True),
            "actions": Source(actions, 0.27, False, people),
            "oxford": Source(sources.oxford_hands(self.data), 0.12, False, people),
            "scut": Source(sources.scut_heads(self.data, self.sets), 0.02, False),
            "lookalikes": Source(self.model_labelled("lookalikes"), 0.07, False),
            "rooms": Source(sources.rooms(self.data), 0.03, False, people),
            "things": Source(sources.things_and_animals(self.sets), 0.015, False),
        }

    def taught(self, teacher: Networks) -> dict[str, Source]:
        """The same with their gaps filled, and the pictures that have no labels at all."""

        def by_teacher(
            name: str, entries: Sequence[Entry], first_person: bool, later: Sequence[Entry] = ()
        ) -> list[Entry]:
            path = self.work / f"taught_{name}.json"
            if not path.exists():
                found = teach.completed(teacher, entries, first_person, later)
                write_labels(path, found, teach.CODER)
            return read_labels(path)

        mixture = self.labelled()
        known = {entry.file for source in mixture.values() for entry in source.entries}
        known.update(_files(self.model_labelled("calibration")))

        def unlabelled(*patterns: str) -> list[Entry]:
            paths = (path for pattern in patterns for path in self.sets.glob(pattern))
            return sources.unlabelled(path for path in paths if str(path.resolve()) not in known)

        for name in ("egohands", "oxford"):
            source = mixture[name]
            entries = by_teacher(name, source.entries, source.first_person)
            mixture[name] = replace(source, entries=entries)
        actions = unlabelled("stanford40_pose/JPEGImages/*[02468].jpg")
        clips = by_teacher("clips", self._clip_frames(0), True, self._clip_frames(CHECK_OFFSET))
        return mixture | {
            "more_actions": Source(by_teacher("actions", actions, False), 0.04, False),
            "more_hands": Source(by_teacher("hands", unlabelled(*OWN_HANDS), True), 0.03, True),
            "more_clips": Source(clips, 0.02, True),
            "more_things": Source(
                by_teacher("things", unlabelled(*LOOKALIKES), False), 0.02, False
            ),
        }

    def rendered(self, name: str, seeds: range) -> list[Entry]:
        path = self.work / f"{name}.json"
        if not path.exists():
            write_stills(path, self.work / "bodies.npz", self.photos, seeds)
        return sources.labelled(path)

    @cached_property
    def photos(self) -> Photos:
        rooms = _files(sources.rooms(self.data))
        empty = _files([entry for entry in self.model_labelled("kitchens") if not entry.hands])
        return Photos(rooms, _files(sources.things_and_animals(self.sets)), 3 * empty + rooms)

    def model_labelled(self, name: str) -> list[Entry]:
        return self._located(read_labels(sources.OWN_LABELS / f"{name}.json"))

    def _clip_frames(self, later: int) -> list[Entry]:
        labelled = [
            entry
            for name in ("kitchens", "homes")
            for entry in read_labels(sources.OWN_LABELS / f"{name}.json")
        ]
        frames = [
            entry.model_copy(update={"frame": entry.frame + offset + later, "hands": None})
            for entry in labelled
            for offset in CLIP_OFFSETS
            if entry.frame
        ]
        return self._located(frames)

    def _located(self, entries: Sequence[Entry]) -> list[Entry]:
        return located(entries, [self.data, self.sets], self.work / "frames")


def _files(entries: Sequence[Entry]) -> list[str]:
    return [entry.file for entry in entries]
