"""The way back from a result to its recording's pictures."""

from collections.abc import Iterator
from pathlib import Path

import polars as pl

from headcam.errors import HeadcamError
from headcam.files import StrPath
from headcam.recording.frame import Frame, PictureSize
from headcam.recording.inputs import Recording, find_recordings
from headcam.recording.seeking import chosen_frames
from headcam.results.storage import Result


def recording_of(result: Result, source: StrPath | None) -> Recording:
    analysed = result.run["input"]
    path = Path(source or analysed["path"])
    for recording in find_recordings(path) if path.exists() else []:
        if recording.fingerprint() == analysed["fingerprint"]:
            return recording
    raise HeadcamError(
        f"The recording that was analysed is not at {path}, or has changed. "
        "Say where it is with --source."
    )


def frames_of(
    recording: Recording, result: Result, rows: pl.DataFrame, size: PictureSize
) -> Iterator[Frame]:
    """The frames of those rows of `result.frames`, turned as they were analysed."""
    times_s = dict(rows["frame", "time_s"].iter_rows())
    return chosen_frames(recording, times_s, rotation_of(result), size)


def rotation_of(result: Result) -> int:
    return int(result.run["settings"].get("rotate_deg", 0))
