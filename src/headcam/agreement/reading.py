"""Opens a coding by what its file holds."""

import zlib
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from xml.etree import ElementTree
from zipfile import BadZipFile

import numpy as np
import polars as pl

from headcam.agreement import box_files, tier_files
from headcam.agreement.coding import (
    KEY_SCHEMA,
    FrameCoding,
    TimeCoding,
    no_measure,
    passed_over,
    time_coding,
)
from headcam.agreement.presence import CODED, completed, measure_named
from headcam.errors import HeadcamError
from headcam.measures.own_tables import RECORDING
from headcam.recording.layouts import TABLE_SUFFIXES
from headcam.results.labels import (
    MAX_FILE_BYTES,
    LabelFile,
    labelled_entries,
    read_json,
    read_label_file,
)
from headcam.typed import LINE, read_typed

FRAME, TIME = ["frame", "frame number", "frame index"], ["time", "timestamp", "seconds"]
STILL = ["image", "picture", *RECORDING["recording"]]


def read_coding(
    path: Path, own_names: Mapping[str, str], video_names: set[str] | None
) -> FrameCoding | TimeCoding:
    """`video_names` are those of the video that it is compared with, or None for stills."""
    suffix, is_video = path.suffix.lower(), video_names is not None
    try:
        if suffix in TABLE_SUFFIXES:
            return _table(path, own_names, is_video)
        if path.stat().st_size > MAX_FILE_BYTES:
            raise HeadcamError(f"{path} is over 500 MB, the limit for labels. Split it.")
        if suffix == ".opf":
            return time_coding(path, *tier_files.datavyu(path), own_names)
        if suffix == ".eaf":
            return time_coding(path, *tier_files.elan(ElementTree.parse(path).getroot()), own_names)
        if suffix == ".xml":
            boxes = box_files.cvat(ElementTree.parse(path).getroot())
            return box_files.box_coding(path, *boxes, own_names, is_video)
        if suffix in (".xlsx", ".xls", ".ods"):
            raise HeadcamError(f"{path} is a spreadsheet. Save it as CSV UTF-8.")
        data = read_json(path)
        if isinstance(data, dict) and "observations" in data:
            return time_coding(path, *tier_files.boris(path, data, video_names or set()), own_names)
        if isinstance(data, dict) and "annotations" in data:
            return box_files.box_coding(path, *box_files.coco(data), own_names, is_video)
    except OSError as error:
        raise HeadcamError(f"Cannot open {path}: {error.strerror}. Check the path.") from error
    except (
        ValueError,
        LookupError,
        TypeError,
        AttributeError,
        OverflowError,
        RuntimeError,
        EOFError,
        zlib.error,
        BadZipFile,
        ElementTree.ParseError,
    ) as error:
        fault = f"it lacks {error}" if isinstance(error, KeyError) else str(error).split("\n")[0]
        raise HeadcamError(
            f"{path} cannot be read ({fault}). Save it again from its program."
        ) from error
    return _labels(path, read_label_file(path, data))


def _labels(path: Path, labels: LabelFile) -> FrameCoding:
    pending = (labels.model_extra or {}).get("pending")
    return replace(
        FrameCoding.of(path, labelled_entries(labels, path)),
        is_blind=labels.blind if isinstance(labels.blind, bool) else None,
        notes=[f"{len(pending):,} sampled frames are not coded yet."]
        if isinstance(pending, list) and pending
        else [],
    )


def _table(path: Path, own_names: Mapping[str, str], is_video: bool) -> FrameCoding:
    """A row for each frame, and a column of yes and no for each measure."""
    needed = {"frame": FRAME + TIME} if is_video else {"file": STILL}
    table = read_typed(
        path, needed, {"file": RECORDING["recording"]} if is_video else {}, keep_others=True
    )
    others = [name for name in table.cells.columns if name not in (LINE, "frame", "file")]
    known = {
        name: what for name in others if (what := measure_named(name, own_names)) and what != CODED
    }
    if not known:
        raise no_measure(path, "column", others)
    if len(set(known.values())) < len(known):
        raise HeadcamError(f"Two columns of {path} code one measure. Keep one.")
    keys: dict[str, object] = dict.fromkeys(KEY_SCHEMA.names(), [None] * table.cells.height)
    if "file" in table:
        keys["file"] = table.texts("file")
    if is_video and table.heading_of["frame"] in TIME:
        keys["time_s"] = table.seconds("frame")
    elif is_video:
        numbers = table.numbers("frame")
        table.fault(
            (numbers % 1 > 0) | (np.abs(numbers - 1e9) > 1e9), "frame", "Give its number, from 0."
        )
        keys["frame"] = numbers.astype(int)
    rows = pl.DataFrame(keys, KEY_SCHEMA)
    table.fault(
        ~rows.select(pl.struct(pl.all()).is_first_distinct()).to_series(),
        next(iter(needed)),
        "It has a row above. Keep one.",
    )
    flags = pl.DataFrame(
        {what: table.flags(name) for name, what in known.items()}, nan_to_null=True
    )
    unknown = [name for name in others if name not in known and name not in ("time", "time_s")]
    return FrameCoding(
        path=path, keys=rows, presence=completed(flags.cast(pl.Boolean)), notes=passed_over(unknown)
    )
