"""Reads the boxes of CVAT and COCO."""

import re
from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any
from xml.etree.ElementTree import Element

import polars as pl

from headcam.agreement.coding import KEY_SCHEMA, FrameCoding, no_measure, passed_over
from headcam.agreement.presence import PARTS_OF, completed, measure_named
from headcam.parts import HANDS
from headcam.results.labels import Entry, Hand, Mark

MAX_FRAMES = 5_000_000
Box = tuple[float, float, float, float]


@dataclass(eq=False)
class Picture:
    file: str | None
    frame: int | None
    size_px: tuple[int, int]
    boxes: list[tuple[str, Box]] = field(default_factory=list)  # each with its label


def cvat(root: Element) -> tuple[list[str], list[Picture]]:
    labels = [name.text or "" for name in root.iterfind("meta//label/name")]

    def box(element: Element) -> Box:
        x1, y1, x2, y2 = (float(element.attrib[corner]) for corner in ("xtl", "ytl", "xbr", "ybr"))
        return x1, y1, x2, y2

    pictures = [
        Picture(
            image.attrib["name"],
            _number_in(image.attrib["name"]),
            (int(image.attrib["width"]), int(image.attrib["height"])),
            [(each.attrib["label"], box(each)) for each in image.iterfind("box")],
        )
        for image in root.iterfind("image")
    ]
    if pictures:
        return labels, pictures

    def number(tag: str) -> int:
        return int(root.findtext(f"meta//{tag}") or f"no {tag}")

    step = re.search(r"step=(\d+)", root.findtext("meta//frame_filter") or "")
    frames = range(number("start_frame"), number("stop_frame") + 1, int(step[1]) if step else 1)
    if len(frames) > MAX_FRAMES:
        raise ValueError(f"it has over {MAX_FRAMES:,} frames")
    size_px = number("original_size/width"), number("original_size/height")
    by_frame = {frame: Picture(None, frame, size_px) for frame in frames}
    for track in root.iterfind("track"):
        for each in track.iterfind("box[@outside='0']"):
            by_frame[int(each.attrib["frame"])].boxes.append((track.attrib["label"], box(each)))
    return labels, list(by_frame.values())


def coco(data: dict[str, Any]) -> tuple[list[str], list[Picture]]:
    labels = {category["id"]: category["name"] for category in data["categories"]}
    pictures = {
        image["id"]: Picture(
            image["file_name"], _number_in(image["file_name"]), (image["width"], image["height"])
        )
        for image in data["images"]
    }
    for each in data["annotations"]:
        x, y, width, height = each["bbox"]
        pictures[each["image_id"]].boxes.append(
            (labels[each["category_id"]], (x, y, x + width, y + height))
        )
    return list(labels.values()), list(pictures.values())


def box_coding(
    path: Path,
    labels: Sequence[str],
    pictures: Sequence[Picture],
    own_names: Mapping[str, str],
    is_video: bool,
) -> FrameCoding:
    """Only what has a label counts as coded. Boxes are scored for a head, and for all hands."""
    labels = list(dict.fromkeys([*labels, *(label for p in pictures for label, _ in p.boxes)]))
    known = {
        label: what
        for label in labels
        if (what := measure_named(label, own_names)) in (*PARTS_OF, "face")
    }
    if not known:
        raise no_measure(path, "label", labels)
    rows_of = defaultdict(set)
    for row, picture in enumerate(pictures):
        for label, _ in picture.boxes:
            rows_of[known.get(label)].add(row)
    parts = {part for what in known.values() for part in PARTS_OF.get(what, ())}
    # A label such as "partner hand" may be for the hands whose side could not be told.
    within = {
        what: set().union(
            *(
                rows_of[o]
                for o in known.values()
                if o == what or PARTS_OF.get(o, {-1}) <= PARTS_OF.get(what, set())
            )
        )
        for what in dict.fromkeys(known.values())
    }
    presence = pl.DataFrame(
        {what: [row in rows for row in range(len(pictures))] for what, rows in within.items()}
    )
    has_hands, has_heads = parts >= set(HANDS) and "hand" not in within, "head" in within
    entries = (
        [_entry(picture, known, has_hands, has_heads) for picture in pictures]
        if has_hands or has_heads
        else []
    )
    keys = [
        (None, None, p.frame, None) if is_video else (p.file, None, None, None) for p in pictures
    ]
    return FrameCoding(
        path=path,
        keys=pl.DataFrame(keys, KEY_SCHEMA, orient="row"),
        presence=completed(presence),
        entries=entries,
        notes=passed_over([label for label in labels if label not in known]),
    )


def _number_in(name: str) -> int | None:
    """A video's frame, from a name such as frame_000012.png."""
    found = re.search(r"(\d{1,9})\D*$", re.sub(r"\.\w+$", "", name))
    return int(found[1]) if found else None


def _entry(picture: Picture, known: dict[str, str], has_hands: bool, has_heads: bool) -> Entry:
    named = [(known[label].split("_"), box) for label, box in picture.boxes if label in known]
    hands = [
        Hand.model_validate(
            {"box": box, "owner": words[0], "side": words[1] if len(words) > 2 else None}
        )
        for words, box in named
        if has_hands and words[-1] == "hand"
    ]
    return Entry(
        file=picture.file or "",
        frame=picture.frame,
        width=picture.size_px[0],
        height=picture.size_px[1],
        hands=hands if has_hands else None,
        heads=[Mark(box=box) for words, box in named if words == ["head"]] if has_heads else None,
    )
