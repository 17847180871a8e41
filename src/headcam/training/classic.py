"""Learns what the classic method ships: its default profile, and its classifier of yaw."""

import json
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path

import cv2
import numpy as np

from headcam.boxes import Floats, centres, sizes
from headcam.classic.descriptor import grey_square, hog, power_normalised, without_background
from headcam.classic.faces import box_around
from headcam.classic.likelihoods import PICTURE_SIZE
from headcam.classic.segment import Window, cut_out
from headcam.classic.yaw import MODEL_FILE, YawClassifier
from headcam.labelling.classic_fit import learn_classic
from headcam.labelling.pictures import examples
from headcam.parts import Part
from headcam.profiles import Profile
from headcam.results.labels import read_labels
from headcam.scene.pose import YAW_CLASSES
from headcam.training.augment import read_rgb
from headcam.training.heads.public import POINTING_HELD_OUT
from headcam.vision.networks import load_networks
from headcam.workers import worker_pool

ROUGH_SIZES = np.array([[0.2, 0.2]] * Part.HEAD + [[0.18, 0.3]])
MAX_FRAMES_PER_VIDEO = 10
CLASS_OF_NOMINAL = {0: 0, 15: 0, 30: 45, 45: 45, 60: 45, 75: 75, 90: 75}
# A tracker's box is off by about this share of its size, and its picture is this sharp.
VIEWS, JITTER_SHARE, HEAD_HEIGHTS_PX = 4, 0.06, (35, 110)

# From a picture and the box of a head in it.
Describe = Callable[[np.ndarray, Floats], Floats]


@dataclass(frozen=True, eq=False)
class Portrait:
    """An image of Pointing'04."""

    file: Path
    person: int
    series: int
    yaw_deg: int
    pitch_deg: int
    face_px: Floats

    @property
    def yaw_class(self) -> int:
        """Its place in `YAW_CLASSES`."""
        yaw_deg = np.sign(self.yaw_deg) * CLASS_OF_NOMINAL[abs(self.yaw_deg)]
        return int(np.argmax(yaw_deg == YAW_CLASSES))


def portraits(data: Path) -> list[Portrait]:
    return [
        Portrait(
            data / "pointing04/images" / entry["file"],
            entry["person"],
            entry["series"],
            head["yaw_deg"],
            head["pitch_deg"],
            np.array(head["face_box"]),
        )
        for entry in json.loads((data / "pointing04/labels.json").read_bytes())
        for head in entry["heads"]
    ]


def plain_hog(rgb: np.ndarray, box_px: Floats) -> Floats:
    return hog(grey_square(rgb, box_px))


def masked_hog(rgb: np.ndarray, box_px: Floats) -> Floats:
    return hog(without_background(rgb, cut_out(Window.around(rgb, box_px))))


def training_views(data: Path, *describers: Describe) -> tuple[np.ndarray, ...]:
    """Classes, people and each kind of descriptor, for some views of each head."""
    networks = load_networks()

    def views(numbered: tuple[int, Portrait]) -> list[tuple[object, ...]]:
        rng, portrait = np.random.default_rng(numbered[0]), numbered[1]
        rgb, rows = read_rgb(str(portrait.file)), list[tuple[object, ...]]()
        # The set marks faces, but a tracker holds whole heads.
        found, _ = networks.look(rgb, mirrored=False)
        for box in np.repeat(found.boxes[found.is_head][:1], VIEWS, axis=0):
            scale = min(rng.uniform(*HEAD_HEIGHTS_PX) / (sizes(box)[1] * len(rgb)), 1)
            view = cv2.resize(rgb, None, fx=scale, fy=scale, interpolation=cv2.INTER_AREA)
            middle, yaw_class = centres(box), portrait.yaw_class
            if len(rows) % 2:
                view, middle[0], yaw_class = cv2.flip(view, 1), 1 - middle[0], 4 - yaw_class
            size_px = sizes(box)[1] * len(view) * np.array([0.8, 1]) * rng.normal(1, JITTER_SHARE)
            middle_px = middle * view.shape[1::-1] + size_px * rng.normal(0, JITTER_SHARE, 2)
            box_px = box_around(middle_px, size_px)
            rows.append((yaw_class, portrait.person, *(each(view, box_px) for each in describers)))
        return rows

    chosen = [
        each
        for each in portraits(data)
        if each.person not in POINTING_HELD_OUT and abs(each.pitch_deg) < 90
    ]
    with worker_pool() as pool:
        rows = [row for rows in pool.map(views, enumerate(chosen)) for row in rows]
    return tuple(map(np.array, zip(*rows, strict=True)))


def learn_yaw(data: Path, folder: Path) -> None:
    classes, people, descriptors = training_views(data, masked_hog)
    YawClassifier.learn(power_normalised(descriptors), classes, people).save(
        folder / MODEL_FILE.name
    )


def learn_default_profile(data: Path, folder: Path) -> None:
    labels = data / "egohands/train.json"
    entries = read_labels(labels)
    videos: Sequence[object] = list(dict.fromkeys(entry.video for entry in entries))
    by_video = ([entry for entry in entries if entry.video == video] for video in videos)
    entries = [e for own in by_video for e in own[:: -(-len(own) // MAX_FRAMES_PER_VIDEO)]]
    seen = list(examples(labels, entries, PICTURE_SIZE.for_picture))
    Profile(learn_classic(seen, ROUGH_SIZES, uses_arms=False), []).save(folder)
