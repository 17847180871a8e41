"""The real pictures that the networks learn from, as label entries with full paths."""

from collections import Counter
from collections.abc import Iterable
from pathlib import Path
from xml.etree import ElementTree

import numpy as np
from PIL import Image

from headcam.results.labels import Entry, Mark, read_labels

# Oxford's quadrilaterals are this much looser than boxes around a hand's outline.
OXFORD_SHRINK = 0.9
# Caltech-101 folders that show people.
CALTECH_WITH_PEOPLE = {
    *("BACKGROUND_Google", "Faces", "Faces_easy", "Motorbikes", "accordion", "airplanes", "bass"),
    *("car_side", "crocodile", "electric_guitar", "euphonium", "ferry"),
    *("ketch", "mandolin", "saxophone", "schooner", "umbrella", "wheelchair"),
}
OWN_LABELS = Path(__file__).parent / "labels"


def labelled(label_file: Path) -> list[Entry]:
    return _in_folder(read_labels(label_file), label_file.with_suffix(""))


def _in_folder(entries: list[Entry], folder: Path) -> list[Entry]:
    return [
        entry.model_copy(update={"file": str(folder.resolve() / entry.file)}) for entry in entries
    ]


def unlabelled(paths: Iterable[Path]) -> list[Entry]:
    entries = []
    for path in sorted(paths):
        with Image.open(path) as image:
            entries.append(Entry(file=str(path.resolve()), width=image.width, height=image.height))
    return entries


def without_people(paths: Iterable[Path]) -> list[Entry]:
    return [entry.model_copy(update={"hands": [], "heads": []}) for entry in unlabelled(paths)]


def evened_by_video(entries: list[Entry]) -> list[Entry]:
    """Frames of sparsely sampled videos repeat, or three card games would be most of EgoHands."""
    per_video = Counter(entry.video for entry in entries)
    return [e for e in entries for _ in range(4 if per_video[e.video] < 10 else 1)]


def oxford_hands(data: Path) -> list[Entry]:
    entries = labelled(data / "oxford_hands/train.json")
    for hand in (hand for entry in entries for hand in entry.marks):
        corners = np.array(hand.polygon)
        corners += (corners.mean(axis=0) - corners) * (1 - OXFORD_SHRINK)
        hand.polygon = [(x, y) for x, y in corners.tolist()]
    return entries


def scut_heads(data: Path, sets: Path) -> list[Entry]:
    """Part B at full size, which has the nearer heads, less the validation pictures."""
    kept_out = {Path(entry.file).stem for entry in read_labels(data / "scut_head/val.json")}
    folder = sets / "test-for-image"
    entries = unlabelled(p for p in folder.glob("JPEGImages/PartB*.jpg") if p.stem not in kept_out)
    for entry in entries:
        tree = ElementTree.parse(folder / "Annotations" / f"{Path(entry.file).stem}.xml")
        corners = [
            [float(box.findtext(name, "")) for name in ("xmin", "ymin", "xmax", "ymax")]
            for box in tree.iter("bndbox")
        ]
        entry.heads = [Mark(box=(a, b, c, d)) for a, b, c, d in corners if c > a and d > b]
    return entries


def rooms(data: Path) -> list[Entry]:
    return without_people((data / "rooms").glob("*.webp"))


def things_and_animals(sets: Path) -> list[Entry]:
    pictures = sets.glob("Homework2-Caltech101/101_ObjectCategories/*/*.jpg")
    return without_people(p for p in pictures if p.parent.name not in CALTECH_WITH_PEOPLE)
