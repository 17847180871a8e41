"""Accuracy under the conditions in which hand detectors tend to fail. Needs the training extra."""

import argparse
from collections.abc import Callable, Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np
from alterations import ALTERATIONS
from common import F1_NAMES, YARDSTICK, as_stills, f1s, print_header, print_row, validation_stills

from headcam.boxes import areas, intersections
from headcam.results.labels import Entry, Hand, Mark
from headcam.results.matching import Comparison
from headcam.results.scores import score
from headcam.training import sources
from headcam.training.render.output import write_stills
from headcam.training.render.raster import Lens
from headcam.training.render.textures import Photos

RENDERED_SEEDS = range(50_000, 50_100)
# Each is the same scenes, but for these parts of their set-up.
RENDERED = {
    "Lightest skin": {"skin_tone": 0.0, "gloved": False},
    "Middle skin": {"skin_tone": 0.5, "gloved": False},
    "Darkest skin": {"skin_tone": 1.0, "gloved": False},
    "Gloves": {"skin_tone": 0.5, "gloved": True},
    "Lens of 60 degrees": {"lens": Lens(448, 252, 60, 1.0), "round_image": False},
    "Lens of 110 degrees": {"lens": Lens(448, 252, 110, 0.6), "round_image": False},
    "Round fisheye of 150 degrees": {"lens": Lens(340, 340, 150, 0.1), "round_image": True},
}
FISHEYE_SOURCES = ("EgoLife", "Aria")


def size_share(mark: Mark, entry: Entry) -> float:
    return float(np.sqrt(areas(np.array(mark.box)) / (entry.width * entry.height)))


def is_before_a_face(mark: Mark, entry: Entry) -> bool:
    box = np.array([mark.box])
    heads = np.reshape([head.box for head in entry.heads if not head.ignore], (-1, 4))
    return isinstance(mark, Hand) and bool((intersections(box, heads) > 0.25 * areas(box)).any())


def has_skin(tone: str) -> Callable[[Mark, Entry], bool]:
    return lambda mark, _: mark.model_extra.get("skin") == tone


GROUPS_OF_PARTS = {
    "Light skin": has_skin("light"),
    "Medium skin": has_skin("medium"),
    "Dark skin": has_skin("dark"),
    "Size under 5% of the frame": lambda mark, entry: size_share(mark, entry) < 0.05,
    "Size from 5 to 15%": lambda mark, entry: 0.05 <= size_share(mark, entry) < 0.15,
    "Size over 15%": lambda mark, entry: size_share(mark, entry) >= 0.15,
    "Hand before a face": is_before_a_face,
}
GROUPS_OF_FRAMES = {
    "All": lambda entry: True,
    "Four hands or more": lambda entry: sum(not hand.ignore for hand in entry.hands) >= 4,
    "Fisheye lens": lambda entry: entry.source in FISHEYE_SOURCES,
    "Other lenses": lambda entry: entry.source not in FISHEYE_SOURCES,
}


def report(condition: str, images: str, frames: Sequence[Comparison], whole: bool = True) -> None:
    """False reports belong to no group of parts, so such a group has no F1."""
    s = score(frames, len(frames))
    recalls = [
        f"{kind.recall:.3f} of {kind.labelled}" if kind.labelled else None
        for kind in (s.any_hand, s.head)
    ]
    print_row(condition, images, *recalls, *(f1s(s) if whole else [None] * len(F1_NAMES)))


def rendered(data: Path, work: Path, condition: str) -> list[Entry]:
    path = work / f"{condition}.json"
    if not path.exists():
        rooms = [entry.file for entry in sources.rooms(data)]
        photos = Photos(rooms, rooms, rooms)
        write_stills(path, work / "bodies.npz", photos, RENDERED_SEEDS, **RENDERED[condition])
    return sources.labelled(path)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("sets", type=Path)
    parser.add_argument("work", type=Path, help="a folder to render scenes in")
    arguments = parser.parse_args()
    roots = [arguments.data, arguments.sets]
    print_header("Condition", "Images", "Recall, hands", "Recall, heads", *F1_NAMES)
    real = list(zip(as_stills(YARDSTICK, roots), YARDSTICK, strict=True))
    for condition, holds in GROUPS_OF_FRAMES.items():
        report(condition, "Real yardstick", [frame for frame, entry in real if holds(entry)])
    for condition, holds in GROUPS_OF_PARTS.items():
        frames = [
            replace(
                frame,
                ignored=frame.ignored | np.array([not holds(m, entry) for m in entry.marks], bool),
            )
            for frame, entry in real
        ]
        report(condition, "Real yardstick", frames, whole=False)
    elsewhere = validation_stills(arguments.data, "elsewhere/val")
    for name, entries in {"yardstick": YARDSTICK, "`elsewhere/val`": elsewhere}.items():
        for condition, alter in ALTERATIONS.items():
            report(condition, f"Altered {name}", as_stills(entries, roots, alter))
    for condition in RENDERED:
        entries = rendered(arguments.data, arguments.work, condition)
        report(condition, "Rendered", as_stills(entries, roots))


if __name__ == "__main__":
    main()
