"""Pupil Labs' recordings: Neon's own, its Timeseries export, and Pupil Core's."""

from pathlib import Path

import msgpack
import numpy as np

from headcam.boxes import Floats
from headcam.errors import HeadcamError
from headcam.recording.layouts import in_number_order
from headcam.recording.trackers.samples import MIN_CONFIDENCE, Samples, reading
from headcam.recording.trackers.table import read_gaze_table
from headcam.typed import read_typed

WORN = 255
MAX_SURPLUS_SAMPLES = 200  # the files of one stream do not end at quite the same moment
MAPPER_ID, MAPPER_IS_ACTIVE = 0, 8  # places in a row of gaze_mappers.msgpack


def neon_frames_s(video: Path) -> Floats:
    return _nanoseconds(video.with_suffix(".time"))


def neon_gaze(folder: Path) -> Samples:
    """The wearer's offset correction is already in it."""
    cloud = folder / "gaze_200hz.raw"
    is_in_cloud = cloud.is_file() and cloud.with_suffix(".time").is_file()
    # Either half of a part names it, so that the lack of the other is noticed.
    parts = {
        file.with_suffix(".raw")
        for suffix in ("raw", "time")
        for file in folder.glob(f"gaze ps*.{suffix}")
    }
    files = [cloud] if is_in_cloud else in_number_order(list(parts)) or [cloud]
    clock_s, places_px, is_worn = map(np.concatenate, zip(*map(_neon_part, files), strict=True))
    return Samples(files[0], clock_s, places_px, is_worn, in_pixels=True)


def _neon_part(file: Path) -> tuple[Floats, Floats, np.ndarray]:
    times, worn_file = file.with_suffix(".time"), file.with_name(f"worn{file.name[4:]}")
    clock_s, values = _nanoseconds(times), np.fromfile(file, "<f4")
    counts = {times.name: len(clock_s), file.name: len(values) // 2}
    count, is_worn = min(counts.values()), np.ones(len(clock_s), bool)
    if worn_file.is_file():
        worn = np.fromfile(worn_file, np.uint8)[: len(clock_s)]
        is_worn[: len(worn)], counts[worn_file.name] = worn == WORN, len(worn)
    if max(counts.values()) - min(counts.values()) > MAX_SURPLUS_SAMPLES:
        raise ValueError(f"{min(counts, key=counts.__getitem__)} is cut short")
    return clock_s[:count], values[: 2 * count].reshape(-1, 2).astype(float), is_worn[:count]


def timeseries_frames_s(video: Path) -> Floats:
    own = video.with_name(f"{video.stem}_timestamps.csv")
    return _listed_s(own if own.is_file() else video.with_name("world_timestamps.csv"))


def timeseries_gaze(folder: Path) -> Samples:
    return read_gaze_table(folder / "gaze.csv", shares_clock=True)


def core_frames_s(video: Path) -> Floats | None:
    stem = video.with_name(f"{video.stem}_timestamps")
    if (array := stem.with_name(f"{stem.name}.npy")).is_file():
        with reading(str(array)):
            return np.load(array).astype(float).reshape(-1)
    return _listed_s(table) if (table := stem.with_name(f"{stem.name}.csv")).is_file() else None


def core_gaze(folder: Path) -> Samples:
    """An export beside the video, or else a later calibration's gaze, or else what was recorded."""
    if (export := folder / "gaze_positions.csv").is_file():
        return read_gaze_table(export, shares_clock=any(folder.glob("world_timestamps.*")))
    for files in (_recalibrated(folder / "offline_data"), list(folder.glob("gaze.pldata"))):
        if rows := [row for file in files for row in _packed_rows(file)]:
            clock_s, x, up, confidence = np.array(rows, float).T
            is_valid = confidence >= MIN_CONFIDENCE
            return Samples(
                files[0], clock_s, np.column_stack([x, 1 - up]), is_valid, in_pixels=False
            )
    raise HeadcamError(
        f"{folder} holds no gaze. Calibrate it in Pupil Player, or name its video to go without."
    )


def _recalibrated(folder: Path) -> list[Path]:
    if not (mappers := folder / "gaze_mappers.msgpack").is_file():
        return []
    with reading(str(mappers)):
        rows = msgpack.unpackb(mappers.read_bytes(), strict_map_key=False)["data"]
        active = tuple(row[MAPPER_ID] for row in rows if row[MAPPER_IS_ACTIVE])
    return sorted(f for f in folder.glob("gaze-mappings/*.pldata") if f.stem.endswith(active))


def _packed_rows(path: Path) -> list[tuple[float, ...]]:
    rows, read_bytes = [], 0
    with reading(str(path)), path.open("rb") as file:
        records = msgpack.Unpacker(file)
        for _, packed in records:
            datum, read_bytes = msgpack.unpackb(packed, strict_map_key=False), records.tell()
            rows.append((datum["timestamp"], *datum["norm_pos"], datum["confidence"]))
        # The unpacker takes half a record for the end of the file.
        if read_bytes < path.stat().st_size:
            raise ValueError("it is cut short")
    return rows


def _nanoseconds(path: Path) -> Floats:
    return np.fromfile(path, "<i8") / 1e9


def _listed_s(path: Path) -> Floats:
    return read_typed(path, {"timestamp": ["timestamp", "timestamps"]}).seconds("timestamp")
