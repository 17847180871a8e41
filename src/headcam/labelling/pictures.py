"""The pictures that a label file's entries name."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path, PureWindowsPath

import numpy as np

from headcam.boxes import Floats
from headcam.errors import HeadcamError
from headcam.parts import Part
from headcam.recording.frame import Frame, PictureSize
from headcam.recording.inputs import IMAGE_SUFFIXES
from headcam.recording.stills import read_stills
from headcam.recording.video import open_video
from headcam.results.labels import Entry
from headcam.results.matching import MAX_ASPECT_MISFIT, check_places
from headcam.settings import Settings


@dataclass(frozen=True, eq=False)
class Example:
    entry: Entry  # with a `frame` only if it is of a video
    rgb: np.ndarray


def examples(labels: Path, entries: Sequence[Entry], size: PictureSize) -> Iterator[Example]:
    """File by file, and in the order of each video."""
    check_places(entries, str(labels))
    by_file = defaultdict(list)
    for entry in entries:
        by_file[_located(labels, entry)].append(entry)
    for path, own in by_file.items():
        if path.suffix.lower() in IMAGE_SUFFIXES:
            own = [entry.model_copy(update={"frame": None}) for entry in own]
            frames = {None: next(read_stills([path], Settings(), size))}
            yield from (_example(labels, entry, frames[None]) for entry in own)
        else:
            yield from _video_examples(labels, path, own, size)


def part_boxes(entry: Entry) -> Floats:
    """(parts, 4) in shares of the frame, NaN if out of view. Of several, it is the largest."""
    boxes = np.full((len(Part), 4), np.nan)
    marks = [mark for mark in entry.marks if len(mark.parts) == 1]
    places = [(mark.parts[0], np.array(mark.box or (mark.point or ()) * 2)) for mark in marks]
    for part, box in sorted(places, key=lambda place: np.prod(place[1][2:] - place[1][:2])):
        boxes[part] = box / ([entry.width, entry.height] * 2)
    return boxes.clip(0, 1)


def _located(labels: Path, entry: Entry) -> Path:
    name = PureWindowsPath(entry.file.strip())
    folders = labels.with_suffix(""), labels.parent
    for path in (folder / part for folder in folders for part in (name.as_posix(), name.name)):
        if path.is_file():
            return path
    raise HeadcamError(
        f"{labels} names {entry.file}, which is not in {folders[0]} or beside the labels. "
        "Put it there, or give its full path."
    )


def _video_examples(
    labels: Path, path: Path, entries: list[Entry], size: PictureSize
) -> Iterator[Example]:
    wanted = defaultdict(list)
    for entry in entries:
        if entry.frame is None:
            raise HeadcamError(
                f"An entry of {labels} names {path.name} but has no `frame`. Add it."
            )
        wanted[entry.frame].append(entry)
    with open_video(path) as video:
        for frame in video.frames(Settings(), size):
            yield from (_example(labels, entry, frame) for entry in wanted.pop(frame.index, []))
            if not wanted:
                return
    raise HeadcamError(f"{labels} names frame {min(wanted)}, past the end of {path}. Correct it.")


def _example(labels: Path, entry: Entry, frame: Frame) -> Example:
    which = entry.file if entry.frame is None else f"frame {entry.frame} of {entry.file}"
    if frame.rgb is None or not frame.width or not frame.height:
        raise HeadcamError(f"{labels} names {which}, which is {frame.status}. Take that entry out.")
    if abs(entry.width * frame.height / (entry.height * frame.width) - 1) > MAX_ASPECT_MISFIT:
        raise HeadcamError(
            f"{labels} gives {which} as {entry.width}x{entry.height}, but upright it is "
            f"{frame.width}x{frame.height}. Label the frame as a player shows it."
        )
    return Example(entry.model_copy(update={"file": frame.source}), frame.rgb)
