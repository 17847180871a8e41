"""Finds the pictures that our own label files name. The project holds none of them."""

from collections import defaultdict
from collections.abc import Sequence
from itertools import islice
from pathlib import Path

import av
from pydantic import TypeAdapter

from headcam.errors import HeadcamError
from headcam.results.labels import Entry

_CROP = TypeAdapter(tuple[int, int, int, int] | None)


def source_file(entry: Entry, roots: Sequence[Path]) -> Path:
    for root in roots:
        if (root / entry.file).exists():
            return (root / entry.file).resolve()
    folders = " or ".join(map(str, roots))
    raise HeadcamError(f"{entry.file} is not in {folders}. Fetch the sets in docs/developing.md.")


def located(entries: Sequence[Entry], roots: Sequence[Path], folder: Path) -> list[Entry]:
    """The entries as stills with full paths. Frames of videos are cut out into `folder`.

    An entry's `crop` picks one tile of a video that shows several.
    """
    stills, to_cut = [], defaultdict[Path, dict[int, list[tuple[Entry, Path]]]](dict)
    for entry in entries:
        path = source = source_file(entry, roots)
        if entry.frame is not None:
            words = [*Path(entry.file).with_suffix("").parts, entry.frame, *(_crop(entry) or ())]
            path = folder.resolve() / f"{'_'.join(map(str, words))}.png"
            if not path.exists():
                to_cut[source].setdefault(entry.frame, []).append((entry, path))
        stills.append(entry.model_copy(update={"file": str(path), "frame": None}))
    for video, wanted in to_cut.items():
        folder.mkdir(parents=True, exist_ok=True)
        _cut_out(video, wanted)
    return stills


def _cut_out(video: Path, wanted: dict[int, list[tuple[Entry, Path]]]) -> None:
    with av.open(str(video)) as container:
        for index, frame in enumerate(islice(container.decode(video=0), max(wanted) + 1)):
            if index in wanted:
                picture = frame.to_image()  # type: ignore[no-untyped-call]
                for entry, path in wanted[index]:
                    picture.crop(_crop(entry)).save(path, compress_level=1)


def _crop(entry: Entry) -> tuple[int, int, int, int] | None:
    return _CROP.validate_python((entry.model_extra or {}).get("crop"))
