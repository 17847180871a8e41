"""A few frames of a long recording, without decoding all of it."""

from collections.abc import Iterator, Mapping
from contextlib import suppress
from dataclasses import replace
from functools import partial

import av

from headcam.files import printable
from headcam.recording.frame import Frame, PictureSize, Status
from headcam.recording.inputs import Recording
from headcam.recording.orientation import Orientation
from headcam.recording.scaling import Reformatters, Scaled
from headcam.recording.stills import read_stills
from headcam.recording.trackers.clocks import open_recording
from headcam.recording.video import TIME_TOLERANCE_S, VideoFile, first_timestamp_s, open_video
from headcam.settings import Settings

# Decoding on is quicker than seeking to a frame this near.
MAX_DECODING_ON_S = 1.0


def chosen_frames(
    recording: Recording, times_s: Mapping[int, float | None], rotate_deg: int, size: PictureSize
) -> Iterator[Frame]:
    """The frames with those numbers, in any order. Knowing a frame's time makes it quicker."""
    settings, left = Settings(rotate_deg=rotate_deg), dict(times_s)
    if recording.stills:
        for number in left:
            (still,) = read_stills([recording.stills[number]], settings, size)
            yield replace(still, index=number)
        return
    with open_recording(recording) as video:
        files = [(video.first.path, 0.0), *video.later]
        can_seek = video.first.timeline.has_true_timestamps
        if can_seek and None in left.values():
            left |= {number: time_s for number, time_s in video.times_s() if number in left}
    for (path, start_s), next_s in zip(
        files, [*(s for _, s in files[1:]), float("inf")], strict=True
    ):
        own = {n: t - start_s for n, t in left.items() if t is not None and start_s <= t < next_s}
        if can_seek and own:
            with open_video(path) as video, suppress(av.FFmpegError):
                for frame in _sought(video.first, own, rotate_deg, size):
                    yield replace(frame, time_s=left.pop(frame.index))
    if left:
        with open_recording(recording) as video:
            for frame in video.frames(settings, size):
                if frame.index in left:
                    yield frame
                if frame.index >= max(left):
                    return


def _sought(
    file: VideoFile, times_s: dict[int, float], rotate_deg: int, size: PictureSize
) -> Iterator[Frame]:
    """Those that a seek finds at exactly their time."""
    stream, origin_s, tools = file.stream, first_timestamp_s(file.path), Reformatters()
    container, pictures, reached_s = stream.container, iter(list[av.VideoFrame]()), float("inf")
    assert isinstance(container, av.container.InputContainer)
    for number, time_s in times_s.items():
        wanted_s = origin_s + time_s
        if not 0 < wanted_s - reached_s < MAX_DECODING_ON_S:
            container.seek(round(wanted_s / float(stream.time_base or 1)), stream=stream)
            pictures = container.decode(stream)
        picture = next((p for p in pictures if (p.time or 0) >= wanted_s - TIME_TOLERANCE_S), None)
        reached_s = picture.time if picture else float("inf")
        if picture and reached_s <= wanted_s + TIME_TOLERANCE_S and not picture.is_corrupt:
            orientation = Orientation.of(picture).turned(rotate_deg)
            upright = orientation.size(round(picture.width * file.pixel_aspect), picture.height)
            rgb = Scaled(picture, orientation).rgb(size(*upright), tools)
            yield Frame(
                number, time_s, printable(file.path.name), *upright, Status.OK, partial(rgb.view)
            )
