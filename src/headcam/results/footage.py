"""The way back from a result to its recording's pictures."""

from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

import polars as pl

from headcam.errors import HeadcamError
from headcam.files import StrPath
from headcam.recording.frame import Frame, PictureSize
from headcam.recording.inputs import Recording, find_recordings
from headcam.recording.stills import read_stills
from headcam.recording.trackers.clocks import open_recording
from headcam.results.storage import Result
from headcam.settings import Settings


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
    settings = Settings(rotate_deg=result.run["settings"].get("rotate_deg", 0))
    for number, time_s in rows["frame", "time_s"].iter_rows():
        if recording.stills:
            (still,) = read_stills([recording.stills[number]], settings, size)
            yield replace(still, index=number)
        else:
            with open_recording(recording) as video:
                frames = video.frames(replace(settings, start_s=time_s), size)
                yield next(frame for frame in frames if frame.index >= number)
