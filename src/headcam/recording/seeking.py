"""A few frames of a long recording, without decoding all of it."""

from collections.abc import Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass
from functools import lru_cache
from itertools import chain, pairwise
from math import inf
from pathlib import Path

import av

from headcam.files import printable
from headcam.recording.frame import Frame, PictureSize, Status
from headcam.recording.inputs import Recording
from headcam.recording.orientation import Orientation
from headcam.recording.scaling import Reformatters, Scaled
from headcam.recording.stills import read_stills
from headcam.recording.thinning import TIME_TOLERANCE_S
from headcam.recording.trackers.clocks import open_recording
from headcam.recording.video import VideoFile, first_timestamp_s, open_video
from headcam.settings import Settings

# Decoding on is quicker than seeking to a frame this near.
MAX_DECODING_ON_S = 1.0
# A seek can land too late, as where a frame leans on those before its key frame.
LEAD_INS_S = (0.0, 1.0, 20.0)


@dataclass(frozen=True)
class _File:
    path: Path
    start_s: float  # of its first frame, in the recording
    origin_s: float  # the same moment by its own timestamps


def can_seek(recording: Recording) -> bool:
    """If not, each call of `chosen_frames` decodes from the start."""
    return bool(recording.stills or _seekable_files(recording, recording.fingerprint()))


def chosen_frames(
    recording: Recording, times_s: Mapping[int, float | None], rotate_deg: int, size: PictureSize
) -> Iterator[Frame]:
    """The frames with those numbers, in any order. Knowing a frame's time makes it quicker."""
    settings, left = Settings(rotate_deg=rotate_deg), dict(times_s)
    if recording.stills:
        for number in left:
            yield from read_stills([recording.stills[number]], settings, size, number)
        return
    files = _seekable_files(recording, recording.fingerprint())
    if files and None in left.values():
        with open_recording(recording) as video:
            left |= {number: time_s for number, time_s in video.times_s() if number in left}
    for file, following in pairwise([*files, None]):
        assert file
        end_s = following.start_s if following else inf
        own = {
            number: time_s
            for number, time_s in sorted(left.items())
            if time_s is not None and file.start_s <= time_s + TIME_TOLERANCE_S < end_s
        }
        for frame in _sought(file, own, rotate_deg, size) if own else ():
            del left[frame.index]
            yield frame
    if left:
        last = max(left)
        with open_recording(recording) as video:
            for frame in video.frames(settings, size):
                if frame.index in left:
                    yield frame
                if frame.index >= last:
                    return


@lru_cache(maxsize=256)
def _seekable_files(recording: Recording, fingerprint: str) -> tuple[_File, ...]:
    """Kept for as long as `fingerprint` holds, since opening a long video is slow."""
    with open_recording(recording) as video:
        if not video.first.timeline.has_true_timestamps:
            return ()
        first, later = video.first.path, video.later
    files = [_File(first, 0.0, first_timestamp_s(first))]
    for path, stated_s in later:
        # As in `Video`, a file never starts before the one before it has ended.
        start_s = max(stated_s, files[-1].start_s + _length_s(files[-1].path))
        files.append(_File(path, start_s, first_timestamp_s(path)))
    return tuple(files)


def _length_s(path: Path) -> float:
    with open_video(path) as video:
        step_s = 1 / float(video.first.timeline.usual_rate_hz)
        return max((time_s + step_s for _, time_s in video.times_s()), default=0.0)


def _sought(
    file: _File, times_s: dict[int, float], rotate_deg: int, size: PictureSize
) -> Iterator[Frame]:
    """Those that a seek finds beyond doubt."""
    name, tools = printable(file.path.name), Reformatters()
    with open_video(file.path) as video:
        reader = _Reader(video.first)
        for number, time_s in times_s.items():
            if picture := reader.at(time_s - file.start_s + file.origin_s):
                orientation = Orientation.of(picture).turned(rotate_deg)
                width = round(picture.width * video.first.pixel_aspect)
                upright = orientation.size(width, picture.height)
                rgb = Scaled(picture, orientation).rgb(size(*upright), tools)
                yield Frame(number, time_s, name, *upright, Status.OK, rgb.view)


class _Reader:
    def __init__(self, file: VideoFile) -> None:
        self._stream, self._reached_s = file.stream, inf
        self._is_avi = file.timeline.packets.format == "avi"
        self._pictures: Iterator[av.VideoFrame] = iter(())

    def at(self, wanted_s: float) -> av.VideoFrame | None:
        """The picture with that timestamp, if it is whole and no other has it too."""
        is_near = 0 < wanted_s - self._reached_s < MAX_DECODING_ON_S
        self._reached_s = inf
        for lead_in_s in (None, *LEAD_INS_S) if is_near else LEAD_INS_S:
            with suppress(av.FFmpegError):
                if lead_in_s is not None:
                    self._seek(wanted_s - lead_in_s)
                if picture := self._decoded_to(wanted_s):
                    self._reached_s = wanted_s
                    return picture
        return None

    def _seek(self, time_s: float) -> None:
        stream, container = self._stream, self._stream.container
        assert isinstance(container, av.container.InputContainer)
        container.seek(round(max(time_s, 0) / float(stream.time_base or 1)), stream=stream)
        self._pictures = self._decoded(container)

    def _decoded(self, container: av.container.InputContainer) -> Iterator[av.VideoFrame]:
        for packet in container.demux(self._stream):
            # AVI stores no display times, and FFmpeg's guess can be a frame late.
            if self._is_avi:
                packet.pts = packet.dts
            yield from (p for p in self._stream.decode(packet) if p.pts is not None)

    def _decoded_to(self, wanted_s: float) -> av.VideoFrame | None:
        earliest_s, latest_s = wanted_s - TIME_TOLERANCE_S, wanted_s + TIME_TOLERANCE_S
        picture = next((p for p in self._pictures if p.time >= earliest_s), None)
        if picture is None or picture.time > latest_s or picture.is_corrupt:
            return None
        if following := next(self._pictures, None):
            self._pictures = chain([following], self._pictures)
            if following.time <= latest_s:
                return None
        return picture
