"""Opens a coding by what its file holds."""

import zlib
from collections.abc import Collection
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import Any
from xml.etree.ElementTree import ParseError, parse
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
from headcam.agreement.presence import Names, completed
from headcam.errors import HeadcamError
from headcam.measures.findings import UNSEEN
from headcam.measures.own_tables import RECORDING
from headcam.measures.states import STATES
from headcam.recording.layouts import TABLE_SUFFIXES
from headcam.results.labels import MAX_FILE_BYTES, labelled_entries, read_json, read_label_file
from headcam.typed import LINE, TypedTable, read_typed

FRAME = ["frame", "frame number", "frame no", "frame index"]
TIME = ["time", "timestamp", "seconds"]
FILE = ["image", "picture", *RECORDING["recording"]]
MAX_FRAME = 2**31
# What a file of another shape than its program writes can raise.
FAULTS = (
    *(ValueError, LookupError, TypeError, AttributeError, OverflowError, RuntimeError),
    *(EOFError, zlib.error, BadZipFile, ParseError),
)


def read_coding(path: Path, names: Names, videos: Collection[str]) -> FrameCoding | TimeCoding:
    """`videos` are the names of those that it is compared with, if any."""
    try:
        return _read(path, names, videos)
    except OSError as error:
        raise HeadcamError(f"Cannot open {path}: {error.strerror}. Check the path.") from error
    except FAULTS as error:
        fault = f"it lacks {error}" if isinstance(error, KeyError) else str(error).split("\n")[0]
        raise HeadcamError(
            f"{path} cannot be read ({fault}). Correct it, or export it again from its program."
        ) from error


def _read(path: Path, names: Names, videos: Collection[str]) -> FrameCoding | TimeCoding:
    if path.stat().st_size > MAX_FILE_BYTES:
        raise HeadcamError(f"{path} is over 500 MB, the limit for labels. Split it.")
    match path.suffix.lower():
        case ".opf":
            return time_coding(path, tier_files.datavyu(path), names)
        case ".eaf":
            return time_coding(path, tier_files.elan(parse(path).getroot(), videos), names)
        case ".xml":
            return box_files.box_coding(path, box_files.cvat(parse(path).getroot(), videos), names)
        case ".xlsx" | ".xls" | ".ods":
            raise HeadcamError(f"{path} is a spreadsheet. Save it as CSV UTF-8.")
        case ".zip" | ".gz":
            raise HeadcamError(f"{path} is packed. Unpack it, and give the file inside.")
        case suffix if suffix in TABLE_SUFFIXES:
            data = None
            with suppress(HeadcamError):  # a label file may have any name
                data = read_json(path)
            if not isinstance(data, dict | list):
                return _table(path, names)
        case _:
            data = read_json(path)
    if isinstance(data, dict) and "entries" not in (key.strip().lower() for key in data):
        if "observations" in data:
            return time_coding(path, tier_files.boris(path, data, videos), names)
        if "annotations" in data or "images" in data:
            return box_files.box_coding(path, box_files.coco(data), names)
    return _labels(path, data)


def _labels(path: Path, data: Any) -> FrameCoding:
    labels = read_label_file(path, data)
    # Only `headcam label` writes this. In other files, blind need not mean drawn at random.
    pending = (labels.model_extra or {}).get("pending")
    waiting = len(pending) if isinstance(pending, list) else None
    return replace(
        FrameCoding.of(path, labelled_entries(labels, path)),
        saw_predictions=labels.blind is False,
        is_random=labels.blind is True and waiting is not None,
        notes=[f"Sampled, but not coded yet: {waiting:,}."] if waiting else [],
    )


def _table(path: Path, names: Names) -> FrameCoding:
    """A row for each frame, and a column of yes and no for each measure."""
    table = read_typed(path, {"frame": FRAME + TIME + FILE}, {"file": FILE}, keep_others=True)
    others = [name for name in table.cells.columns if name not in (LINE, "frame", "file")]
    column_of: dict[str, str] = {}
    for name in others:
        what = names.meaning(name)
        if what and what in (*STATES, UNSEEN) and column_of.setdefault(what, name) != name:
            raise HeadcamError(
                f"In {path}, {column_of[what]!r} and {name!r} are both {what}. Keep one."
            )
    if not column_of.keys() - {UNSEEN}:
        raise no_measure(path, "column", others)
    if table.cells.is_empty():
        raise HeadcamError(f"{path} has headings but no frames. Add some.")
    is_unseen = table.flags(column_of[UNSEEN]) == 1 if UNSEEN in column_of else False
    flags = {
        what: np.where(is_unseen, np.nan, _flags(table, name, is_unseen))
        for what, name in column_of.items()
        if what != UNSEEN
    }
    notes = passed_over([name for name in others if name not in column_of.values()])
    notes += [f"No row says yes or no to {w}." for w, own in flags.items() if np.isnan(own).all()]
    return FrameCoding(
        path=path,
        keys=_keys(table),
        presence=completed(pl.DataFrame(flags, nan_to_null=True).cast(pl.Boolean)),
        names_pictures=table.heading_of["frame"] in FILE,
        notes=notes,
    )


def _flags(table: TypedTable, column: str, is_unseen: np.ndarray | bool) -> np.ndarray:
    flags = table.flags(column)
    if 1 in flags and 0 not in flags:
        is_empty = (table.cells[column] == "").to_numpy() & np.logical_not(is_unseen)
        advice = "With no noes in its column, that could be no or cannot tell. Give no, or ?."
        table.fault(is_empty, column, advice)
    return flags


def _keys(table: TypedTable) -> pl.DataFrame:
    keys: dict[str, Any] = {name: [None] * table.cells.height for name in KEY_SCHEMA}
    if "file" in table:
        keys["file"] = table.texts("file")
    if table.heading_of["frame"] in TIME:
        keys["time_s"] = table.seconds("frame")
    elif table.heading_of["frame"] in FRAME:
        numbers = table.numbers("frame")
        is_wrong = (numbers % 1 > 0) | (numbers < 0) | (numbers > MAX_FRAME)
        table.fault(is_wrong, "frame", "Give its number, from 0.")
        keys["frame"] = numbers.astype(int)
    rows = pl.DataFrame(keys, KEY_SCHEMA)
    table.fault(~rows.to_struct().is_first_distinct(), "frame", "It has a row above. Keep one.")
    return rows
