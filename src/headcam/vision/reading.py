"""Gives a recording's frames to a front end."""

from collections.abc import Callable, Iterator
from concurrent.futures import Executor

from headcam.recording.frame import Status
from headcam.recording.inputs import Recording
from headcam.recording.stills import read_stills
from headcam.recording.trackers.clocks import open_recording
from headcam.recording.video import WHOLE
from headcam.settings import Settings
from headcam.vision.observe import FrontEnd, Observation

OnProgress = Callable[[float | None], None]


class DamageInThreadsError(Exception):
    """A damaged video is read again by one thread, which treats damage the same every time."""


def observe(
    recording: Recording,
    settings: Settings,
    front_end: FrontEnd,
    pool: Executor,
    on_progress: OnProgress | None = None,
    decoder_threads: int = 1,
    window: tuple[float, float] = WHOLE,
) -> Iterator[Observation]:
    """`window` is in seconds, or counts stills."""
    report = on_progress or (lambda share: None)
    if count := len(recording.stills):
        first, end = (int(min(edge, count)) for edge in window)
        stills = read_stills(recording.stills[first:end], settings, front_end.picture_size, first)
        for frame, evidence in front_end.stills(stills, pool):
            report((frame.index + 1) / count)
            yield frame, evidence
        return
    with open_recording(recording, decoder_threads) as video:
        frames = video.frames(settings, front_end.picture_size, window, front_end.glance_hz)
        for frame, evidence in front_end.video(frames, pool):
            if frame.status is Status.DAMAGED and decoder_threads > 1:
                raise DamageInThreadsError
            report(video.share_done(frame, settings))
            yield frame, evidence
