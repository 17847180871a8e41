"""Reads the boxes of CVAT and COCO."""

import math
import re
from collections.abc import Collection, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any
from xml.etree.ElementTree import Element

import polars as pl

from headcam.agreement.coding import KEY_SCHEMA, FrameCoding, no_measure, passed_over
from headcam.agreement.presence import PARTS_OF, Names, completed
from headcam.agreement.tier_files import of_another_video
from headcam.measures.findings import UNSEEN
from headcam.measures.states import STATES
from headcam.parts import HANDS
from headcam.results.labels import Entry, Hand, Mark

MAX_FRAMES = 5_000_000
Box = tuple[float, float, float, float]
# A label or its meaning, and its box, unless it is a tag, a crowd or another shape.
Shape = tuple[str, Box | None]


@dataclass(eq=False)
class Picture:
    file: str | None
    frame: int | None
    size_px: tuple[int, int]
    shapes: list[Shape] = field(default_factory=list)


@dataclass(frozen=True)
class Pictures:
    labels: Sequence[str]
    pictures: Sequence[Picture]
    notes: Sequence[str] = ()


def cvat(root: Element, videos: Collection[str]) -> Pictures:
    if root.tag != "annotations":
        raise ValueError("it is not CVAT's XML, for images or for video")
    labels = [name.text or "" for name in root.iterfind("meta//label/name")]
    pictures = [
        Picture(
            image.attrib["name"],
            None,
            _size(image.attrib["width"], image.attrib["height"]),
            [(each.attrib["label"], _cvat_box(each)) for each in image],
        )
        for image in root.iterfind("image")
    ]
    if pictures:
        return Pictures(labels, pictures)
    sources = [each.text for each in root.iterfind("meta//source") if each.text]
    return Pictures(labels, _cvat_frames(root), of_another_video(sources, videos))


def _cvat_frames(root: Element) -> list[Picture]:
    def number(tag: str) -> int:
        if (text := root.findtext(f"meta//{tag}")) is None:
            raise KeyError(tag)
        return int(text)

    if len(root.findall("meta//task")) > 1:
        raise ValueError("it is a project of several videos, and only one task can be compared")
    step = re.search(r"step=(\d+)", root.findtext("meta//frame_filter") or "")
    frames = range(number("start_frame"), number("stop_frame") + 1, int(step[1]) if step else 1)
    if len(frames) > MAX_FRAMES:
        raise ValueError(f"it has over {MAX_FRAMES:,} frames")
    size_px = _size(number("original_size/width"), number("original_size/height"))
    pictures = [Picture(None, frame, size_px) for frame in frames]

    def place(shape: Element) -> int:
        if (frame := int(shape.attrib["frame"])) not in frames:
            raise ValueError(f"it has a shape in frame {frame}, which its task lacks")
        return frames.index(frame)

    for track in root.iterfind("track"):
        shapes = sorted(track.iterfind("*[@frame]"), key=place)
        # A shape carries on until the track's next.
        for shape, end in zip(shapes, [*map(place, shapes[1:]), None], strict=False):
            if shape.get("outside", "0").strip().lower() not in ("1", "true"):
                for picture in pictures[place(shape) : end]:
                    picture.shapes.append((track.attrib["label"], _cvat_box(shape)))
    for tag in root.iterfind("tag"):
        pictures[place(tag)].shapes.append((tag.attrib["label"], None))
    return pictures


def _cvat_box(shape: Element) -> Box | None:
    if shape.tag == "box":
        return _box(*(float(shape.attrib[corner]) for corner in ("xtl", "ytl", "xbr", "ybr")))
    if shape.tag == "polygon":
        numbers = list(map(float, re.split("[,;]", shape.attrib["points"])))
        xs, ys = numbers[::2], numbers[1::2]
        return _box(min(xs), min(ys), max(xs), max(ys))
    return None


def coco(data: dict[str, Any]) -> Pictures:
    labels = {str(each["id"]): str(each["name"]) for each in data["categories"]}
    pictures = {
        str(each["id"]): Picture(str(each["file_name"]), None, _size(each["width"], each["height"]))
        for each in data["images"]
    }
    if len(pictures) < len(data["images"]) or len(labels) < len(data["categories"]):
        raise ValueError("two images or categories have one id")
    for each in data["annotations"]:
        image, category, box = str(each["image_id"]), str(each["category_id"]), None
        if image not in pictures or category not in labels:
            raise ValueError(f"an annotation's image {image} or category {category} is not listed")
        if each.get("bbox") and not int(each.get("iscrowd") or 0):
            x, y, width, height = map(float, each["bbox"])
            box = _box(x, y, x + width, y + height)
        pictures[image].shapes.append((labels[category], box))
    return Pictures(list(labels.values()), list(pictures.values()))


def _size(width: Any, height: Any) -> tuple[int, int]:
    size_px = int(float(width)), int(float(height))
    if min(size_px) < 1:
        raise ValueError(f"a picture's size is {width}x{height}")
    return size_px


def _box(x1: float, y1: float, x2: float, y2: float) -> Box:
    if not (-math.inf < x1 <= x2 < math.inf and -math.inf < y1 <= y2 < math.inf):
        raise ValueError(f"a box runs from {x1:g}, {y1:g} to {x2:g}, {y2:g}")
    return x1, y1, x2, y2


def box_coding(path: Path, read: Pictures, names: Names) -> FrameCoding:
    """Only what has a label counts as coded."""
    if not (pictures := read.pictures):
        raise ValueError("it has no frames")
    labels = list(dict.fromkeys([*read.labels, *(n for p in pictures for n, _ in p.shapes)]))
    known = {n: what for n in labels if (what := names.meaning(n)) and what in (*STATES, UNSEEN)}
    if not (measures := set(known.values()) - {UNSEEN}):
        raise no_measure(path, "label", labels)
    shapes = [[(known[n], box) for n, box in p.shapes if n in known] for p in pictures]
    # The labels for all the wearer's and partners' hands cover "any hand" too, and so on.
    parts = {part for what in measures - {"hand"} for part in PARTS_OF.get(what, ())}
    measures |= {what for what, own in PARTS_OF.items() if own <= parts}
    columns = {m: [_shows(m, {what for what, _ in own}) for own in shapes] for m in measures}
    has_hands, has_heads = parts >= set(HANDS), "head" in measures
    entries = [
        _entry(picture, own, has_hands, has_heads)
        for picture, own in zip(pictures, shapes, strict=True)
        if has_hands or has_heads
    ]
    keys = [(picture.file, None, picture.frame, None) for picture in pictures]
    return FrameCoding(
        path=path,
        keys=pl.DataFrame(keys, KEY_SCHEMA, orient="row"),
        presence=completed(pl.DataFrame(columns, dict.fromkeys(columns, pl.Boolean))),
        entries=entries,
        names_pictures=pictures[0].file is not None,
        notes=[*read.notes, *passed_over([label for label in labels if label not in known])],
    )


def _shows(measure: str, marked: set[str]) -> bool | None:
    """A hand whose label does not give its side or owner may be either."""
    if UNSEEN in marked:
        return None
    if measure in marked or (measure == "head" and "face" in marked):
        return True
    wanted, found = PARTS_OF.get(measure, set()), [PARTS_OF[m] for m in marked if m in PARTS_OF]
    if any(parts <= wanted for parts in found):
        return True
    return None if any(parts & wanted for parts in found) else False


def _entry(picture: Picture, shapes: list[Shape], has_hands: bool, has_heads: bool) -> Entry:
    """Boxes are scored only where each hand, or each head, has one."""
    marked = {what for what, _ in shapes}
    heads = [box for what, box in shapes if what == "head"]
    hands = [
        {"box": box, "owner": STATES[what].owner, "side": _side(what)}
        for what, box in shapes
        if what in PARTS_OF and what != "head"
    ]
    has_hands &= not marked & {UNSEEN, "hand"} and all(hand["box"] for hand in hands)
    has_heads &= UNSEEN not in marked and all(heads) and (bool(heads) or "face" not in marked)
    return Entry(
        file=picture.file or "",
        width=picture.size_px[0],
        height=picture.size_px[1],
        hands=[Hand.model_validate(hand) for hand in hands] if has_hands else None,
        heads=[Mark(box=box) for box in heads] if has_heads else None,
    )


def _side(what: str) -> str | None:
    return next((side for side in ("left", "right") if side in what), None)
