"""The pictures that a label file's entries name."""

import os
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path, PureWindowsPath

import numpy as np

from headcam.boxes import Floats
from headcam.errors import HeadcamError
from headcam.parts import Part
from headcam.recording.frame import Frame, PictureSize
from headcam.recording.inputs import find_recordings
from headcam.recording.seeking import chosen_frames
from headcam.results.labels import Entry
from headcam.results.matching import MAX_ASPECT_MISFIT, check_places


@dataclass(frozen=True, eq=False)
class Example:
    entry: Entry  # with a `frame` and a `fingerprint` only if it is of a video
    rgb: np.ndarray


def examples(labels: Path, entries: Sequence[Entry], size: PictureSize) -> Iterator[Example]:
    """File by file, and in the order of each video."""
    check_places(entries, str(labels))
    by_file = defaultdict(list)
    for entry in entries:
        by_file[_located(labels, entry.recording or entry.file), entry.rotate_deg].append(entry)
    for (path, rotate_deg), own in sorted(by_file.items(), key=lambda item: item[0]):
        recording = find_recordings(path)[0]
        if not recording.stills and any(entry.frame is None for entry in own):
            raise HeadcamError(
                f"An entry of {labels} names {path.name} but has no `frame`. Add it."
            )
        known: dict[str, str | None] = {"frame": None, "fingerprint": None}
        known = known if recording.stills else {"fingerprint": recording.fingerprint()}
        own = [entry.model_copy(update=known) for entry in own]
        own.sort(key=lambda entry: entry.frame or 0)
        times_s = {entry.frame or 0: entry.time_s for entry in own}
        # Only the small picture is kept, not the decoded frame behind it.
        found = {
            f.index: (f.without_pictures(), f.rgb)
            for f in chosen_frames(recording, times_s, rotate_deg, size)
        }
        if lacking := times_s.keys() - found.keys():
            raise HeadcamError(
                f"{labels} names frame {min(lacking)}, past the end of {path}. Correct it."
            )
        yield from (_example(labels, entry, *found[entry.frame or 0]) for entry in own)


def part_boxes(entry: Entry) -> Floats:
    """(parts, 4) in shares of the frame, NaN if out of view. Of several, it is the largest."""
    boxes = np.full((len(Part), 4), np.nan)
    marks = [mark for mark in entry.marks if len(mark.parts) == 1]
    places = [(mark.parts[0], np.array(mark.box or (mark.point or ()) * 2)) for mark in marks]
    for part, box in sorted(places, key=lambda place: np.prod(place[1][2:] - place[1][:2])):
        boxes[part] = box / ([entry.width, entry.height] * 2)
    return boxes.clip(0, 1)


def _located(labels: Path, file: str) -> Path:
    name = PureWindowsPath(file.strip())
    folders = labels.with_suffix(""), labels.parent
    for path in (folder / part for folder in folders for part in (name.as_posix(), name.name)):
        if os.path.exists(path) and name.name:  # noqa: PTH110 (a name may be too long for a path)
            return path
    raise HeadcamError(
        f"{labels} names {file}, which is not in {folders[0]} or beside the labels. "
        "Put it there, or give its full path."
    )


def _example(labels: Path, entry: Entry, frame: Frame, rgb: np.ndarray | None) -> Example:
    which = entry.file if entry.frame is None else f"frame {entry.frame} of {entry.file}"
    if rgb is None or not frame.width or not frame.height:
        raise HeadcamError(f"{labels} names {which}, which is {frame.status}. Take that entry out.")
    if abs(entry.width * frame.height / (entry.height * frame.width) - 1) > MAX_ASPECT_MISFIT:
        raise HeadcamError(
            f"{labels} gives {which} as {entry.width}x{entry.height}, but upright it is "
            f"{frame.width}x{frame.height}. Label the frame as a player shows it."
        )
    return Example(entry.model_copy(update={"file": frame.source}), rgb)
