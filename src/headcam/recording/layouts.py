"""Tells an eye tracker's folder by the names in it, and finds its scene videos."""

import re
from enum import StrEnum
from pathlib import Path

TABLE_SUFFIXES = (".csv", ".tsv", ".txt")


class Tracker(StrEnum):
    NEON = "Pupil Labs Neon"
    TIMESERIES = "Pupil Labs Timeseries export"
    CORE = "Pupil Core"
    TOBII_2 = "Tobii Glasses 2"
    TOBII_3 = "Tobii Glasses 3"


def tracker_in(folder: Path, files: list[Path]) -> tuple[Tracker, list[Path]] | None:
    """The kind of recording that `folder` is, if any, and its scene videos in order."""

    def named(pattern: str) -> list[Path]:
        return in_number_order([f for f in files if re.fullmatch(pattern, f.name, re.IGNORECASE)])

    if named(r"gaze( ps\d+|_200hz)\.raw") and named(r"neon scene camera .*"):
        return Tracker.NEON, named(r"neon scene camera v\d+ ps\d+\.mp4")
    if named(r"gaze\.csv") and named(r"(world|scene)_timestamps\.csv"):
        # Neon Player's world.mp4 has gaze drawn on it, and its scene.mp4 does not.
        cloud = named(r"[0-9a-f]{8}_.*-.*\.mp4") or named(r"scene\.mp4") or named(r"world\.mp4")
        return Tracker.TIMESERIES, cloud or named(r"(?!eye|neon sensor module).*\.mp4")
    if named(r"gaze\.pldata|gaze_positions\.csv|info\.player\.json"):
        return Tracker.CORE, named(r"world(_\d+)?\.(mp4|mkv|avi)")
    if named(r"gazedata\.gz"):
        return Tracker.TOBII_3, named(r"scenevideo\.mp4")
    if named(r"livedata\.json\.gz"):
        return Tracker.TOBII_2, named(r"fullstream\.mp4")
    if any(folder.glob("segments/*/livedata.json.gz")):
        return Tracker.TOBII_2, in_number_order(list(folder.glob("segments/*/fullstream.mp4")))
    return None


def gaze_table_of(video: Path, files: list[Path], is_only_video: bool) -> Path | None:
    """`NAME_gaze.csv` or, beside a folder's only video, its only table with "gaze" in its name."""
    tables = [f for f in files if f.suffix.lower() in TABLE_SUFFIXES and "gaze" in f.stem.lower()]
    own = [f for f in tables if re.fullmatch(rf"(?i){re.escape(video.stem)}[ ._-]gaze", f.stem)]
    found = own or (tables if is_only_video else [])
    return found[0] if len(found) == 1 else None


def in_number_order(paths: list[Path]) -> list[Path]:
    """Part 10 comes after part 9."""
    return sorted(paths, key=lambda p: re.sub(r"\d+", lambda n: n[0].zfill(20), str(p).lower()))
