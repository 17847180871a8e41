"""The recording again, with the result drawn on it."""

import io
import math
from collections.abc import Callable, Iterator
from dataclasses import replace
from fractions import Fraction
from pathlib import Path

import av
import numpy as np
import polars as pl
from PIL import Image

from headcam.errors import HeadcamError
from headcam.files import StrPath, printable, replacing, writing_to
from headcam.outputs.drawing import draw_caption, draw_gaze, draw_parts
from headcam.outputs.exports.common import usable_frames
from headcam.outputs.sound import SoundCopier
from headcam.recording.frame import Frame, Status
from headcam.recording.inputs import Recording
from headcam.recording.stills import read_stills
from headcam.recording.trackers.clocks import open_recording
from headcam.recording.video import Video, open_container
from headcam.results.footage import frames_of, recording_of
from headcam.results.storage import Result
from headcam.results.tables import rows_of_frame
from headcam.settings import Settings

TIME_BASE = Fraction(1, 90_000)
# With a lowered rate, boxes stay on screen this long after their frame.
HOLD_S = 0.2
SAMPLE_PICTURES, SAMPLE_PX = 6, 800

Report = Callable[[float | None], None]
# Changes the picture of the frame with this number.
Hide = Callable[[np.ndarray, int], None]


def render(
    result: Result,
    path: StrPath,
    source: StrPath | None = None,
    on_progress: Report | None = None,
    *,
    blur_heads: bool = False,
    keep_sound: bool = False,
) -> None:
    """Writes an MP4 with the video's timing and sound or, for stills, a folder of JPEG files.

    `source` says where the recording is, if it has moved since the analysis. `blur_heads` hides
    heads and names, and drops the sound unless `keep_sound` is given.
    """
    path, report = Path(path), on_progress or (lambda share: None)
    recording = recording_of(result, source)
    settings = Settings(**result.run["settings"] | {"rate_hz": None})
    if path.exists() and any(
        map(path.samefile, {recording.path, *recording.stills, *recording.scene_videos})
    ):
        raise HeadcamError(f"{path} is the recording itself. Choose another place for the overlay.")
    if not recording.stills and path.suffix.lower() != ".mp4":
        raise HeadcamError(f"{path} does not end in .mp4. The overlay is an MP4 file; name it so.")
    hide: Hide | None = None
    if blur_heads:
        from headcam.outputs.hiding import find_suspects

        if recording.stills:
            _clear_stills(path, recording)
        hide = find_suspects(recording, result, settings, _half(report, 0)).hide
        result = replace(result, parts=result.parts.with_columns(person_name=pl.lit(None)))
        report = _half(report, 1)
    if recording.stills:
        for frame in read_stills(recording.stills, settings, lambda *size: size):
            _write_still(frame, result, path / _still_name(frame.source), hide)
            report((frame.index + 1) / len(recording.stills))
        return
    with open_recording(recording) as video, replacing(path) as unfinished:
        try:
            frames = _drawn_frames(video, settings, result, hide, report)
            _write_video(video, frames, settings, result, unfinished, keep_sound or not blur_heads)
        except av.FFmpegError as error:
            raise HeadcamError(
                f"Cannot write {path}: {error.strerror}. Check the path and the free space."
            ) from error


def sample_pictures(result: Result, source: StrPath | None) -> Iterator[bytes]:
    """A few frames from all through the recording, with their boxes, as JPEG."""
    recording, usable = recording_of(result, source), usable_frames(result)
    chosen = np.unique(
        ((np.arange(SAMPLE_PICTURES) + 0.5) / SAMPLE_PICTURES * usable.height).astype(int)
    )
    for frame in frames_of(recording, result, usable[chosen[: usable.height]], lambda *size: size):
        picture, content = Image.fromarray(_drawn_still(frame, result, None)), io.BytesIO()
        picture.thumbnail((SAMPLE_PX, SAMPLE_PX))
        picture.save(content, "JPEG", quality=80)
        yield content.getvalue()


def _half(report: Report, which: int) -> Report:
    return lambda share: report(None if share is None else (which + share) / 2)


def _still_name(source: str) -> str:
    return f"{source}.jpg"


def _clear_stills(folder: Path, recording: Recording) -> None:
    """No picture with its heads showing may stay among hidden ones, even after an interruption."""
    own = {_still_name(printable(still.name)) for still in recording.stills}
    present = [path for path in folder.glob("*") if path.name[0] != "."]
    if others := [path.name for path in present if path.name not in own]:
        raise HeadcamError(
            f"{folder} holds {others[0]}, which would not be hidden. Choose an empty folder."
        )
    with writing_to(folder):
        for path in present:
            path.unlink()


def _write_still(frame: Frame, result: Result, path: Path, hide: Hide | None) -> None:
    if frame.rgb is not None:
        with replacing(path) as unfinished:
            Image.fromarray(_drawn_still(frame, result, hide)).save(unfinished, "JPEG", quality=90)


def _drawn_still(frame: Frame, result: Result, hide: Hide | None) -> np.ndarray:
    rgb = np.array(frame.rgb)
    if hide:
        hide(rgb, frame.index)
    draw_parts(rgb, rows_of_frame(result.parts, frame.index))
    return rgb


def _write_video(
    video: Video,
    frames: Iterator[tuple[Frame, np.ndarray]],
    settings: Settings,
    result: Result,
    path: Path,
    with_sound: bool,
) -> None:
    with open_container(video.first.path) as source, av.open(f"file:{path}", "w", "mp4") as output:
        # With B-frames, an MP4 of unevenly timed frames states too short a length.
        options = {"crf": "23", "preset": "superfast", "bf": "0"}
        stream = output.add_stream(
            "libx264", video.first.timeline.usual_rate_hz, options, time_base=TIME_BASE
        )
        stream.thread_type = "AUTO"
        stream.width, stream.height = (
            side + side % 2 for side in result.frames["width", "height"].row(0)
        )
        sound = SoundCopier(source, output, with_sound and not video.later)
        first_s, last_tick, time_s = None, -1, 0.0
        for frame, rgb in frames:
            time_s = frame.time_s or 0.0
            first_s = time_s if first_s is None else first_s
            picture = av.VideoFrame.from_ndarray(rgb, format="rgb24")
            last_tick = max(round((time_s - first_s) / TIME_BASE), last_tick + 1)
            picture.pts, picture.time_base = last_tick, TIME_BASE
            output.mux(stream.encode(picture))
            sound.copy(
                video.first.timeline.origin_s + first_s, video.first.timeline.origin_s + time_s
            )
        output.mux(stream.encode(None))
        origin_s = video.first.timeline.origin_s
        sound.copy(origin_s + (first_s or 0), origin_s + (settings.end_s or math.inf))
        sound.finish()


def _drawn_frames(
    video: Video, settings: Settings, result: Result, hide: Hide | None, report: Report
) -> Iterator[tuple[Frame, np.ndarray]]:
    usable = result.frames.filter(status=Status.OK.value)
    indices, times_s = usable["frame"].to_numpy(), usable["time_s"].to_numpy()
    for frame in video.frames(settings, lambda *size: size):
        latest = int(np.searchsorted(indices, frame.index, "right")) - 1
        if frame.rgb is None:
            rgb = np.full((frame.height or 2, frame.width or 2, 3), 96, np.uint8)
            draw_caption(rgb, f"could not see: {frame.status.replace('_', ' ')}")
        else:
            rgb = np.ascontiguousarray(frame.rgb)
            if hide:
                hide(rgb, frame.index)
            if latest < 0 or (frame.time_s or 0) - times_s[latest] >= HOLD_S:
                draw_caption(rgb, "not analysed")
            else:
                draw_parts(rgb, rows_of_frame(result.parts, indices[latest]))
            if result.gaze is not None:
                draw_gaze(rgb, result.gaze, frame.time_s or 0)
        yield frame, rgb
        report(video.share_done(frame, settings))
