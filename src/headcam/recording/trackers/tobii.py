"""Tobii Glasses 2 and 3, which store gaze as gzipped lines of JSON."""

import gzip
import json
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np

from headcam.boxes import Floats
from headcam.recording.layouts import in_number_order
from headcam.recording.trackers.samples import Samples, reading
from headcam.recording.video import first_timestamp_s

LIVE_DATA = "livedata.json.gz"
MAX_LINE_BYTES = 100_000
NOWHERE = (np.nan, np.nan)


def glasses_3_frames_s(video: Path) -> Floats:
    """Gaze is on the video's clock, whose first frame comes a little after 0."""
    return np.array([first_timestamp_s(video)])


def glasses_3_gaze(folder: Path) -> Samples:
    file = folder / "gazedata.gz"
    rows = [(r["timestamp"], *r["data"].get("gaze2d", NOWHERE)) for r in _records(file, b'"gaze"')]
    return _samples(file, rows)


def glasses_2_frames_s(video: Path) -> Floats:
    for record in _records(video.with_name(LIVE_DATA), b'"vts"'):
        if not record["s"]:
            return np.array([(record["ts"] - record["vts"]) / 1e6 + first_timestamp_s(video)])
    raise ValueError(f"{LIVE_DATA} does not say when it starts")


def glasses_2_gaze(folder: Path) -> Samples:
    files = in_number_order([*folder.glob(LIVE_DATA), *folder.glob(f"segments/*/{LIVE_DATA}")])
    records = (record for file in files for record in _records(file, b'"gp"'))
    return _samples(files[0], [(r["ts"] / 1e6, *(NOWHERE if r["s"] else r["gp"])) for r in records])


def _records(path: Path, key: bytes) -> Iterator[dict[str, Any]]:
    with reading(str(path)), gzip.open(path) as file:
        lines = iter(lambda: file.readline(MAX_LINE_BYTES), b"")
        yield from (json.loads(line) for line in lines if key in line)


def _samples(file: Path, rows: list[tuple[float, ...]]) -> Samples:
    table = np.array(rows, float).reshape(len(rows), 3)
    return Samples(file, table[:, 0], table[:, 1:], np.isfinite(table[:, 1]), in_pixels=False)
