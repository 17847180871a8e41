"""A video file as upright frames with square pixels and true times."""

import math
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from functools import cache, partial
from pathlib import Path

import av
from av.container import InputContainer

from headcam.errors import HeadcamError
from headcam.files import printable
from headcam.recording.frame import MAX_PIXELS, Frame, PictureSize, Status, detail_size, whole
from headcam.recording.orientation import Orientation
from headcam.recording.scaling import Reformatters, Scaled
from headcam.recording.timeline import NoTimestampsError, Place, Timeline
from headcam.settings import Settings

# Containers round their timestamps, some to a millisecond.
TIME_TOLERANCE_S = 0.00051


@contextmanager
def open_container(path: Path) -> Iterator[InputContainer]:
    try:
        # With "file:", a name with a colon is no address, and a playlist can name only files.
        container = av.open(f"file:{path}", metadata_errors="replace")
    except (av.FFmpegError, OSError) as error:
        raise HeadcamError(
            f"{path} cannot be opened as a video: {error.strerror}. "
            "Check that it plays, and that it was copied in full."
        ) from error
    with container:
        yield container


class Video:
    def __init__(self, path: Path, container: InputContainer, decoder_threads: int) -> None:
        self.path = path
        streams = [
            stream
            for stream in container.streams.video
            if stream.codec_context and not stream.disposition & av.stream.Disposition.attached_pic
        ]
        if not streams:
            raise HeadcamError(f"{path} holds no video that can be decoded. Give a video file.")
        self._stream = max(streams, key=lambda stream: stream.width * stream.height)
        if self._stream.width * self._stream.height > MAX_PIXELS:
            raise HeadcamError(f"{path} has frames over {MAX_PIXELS:,} pixels. Scale it down.")
        self.timeline = Timeline(container, self._stream, decoder_threads)
        self._picture, self._detail = Reformatters(), Reformatters()
        self._orientation: Orientation | None = None
        self._stored_size = self._stream.width, self._stream.height

    def frames(self, settings: Settings, picture_size: PictureSize) -> Iterator[Frame]:
        """The frames that `settings` selects. A video can be read once."""
        # Frames lost at the very start wait for a decoded one to tell which way is up.
        held: list[tuple[int, Place]] = []
        for index, place in self._selected(settings):
            held.append((index, place))
            if self._orientation is not None:
                yield from (self._frame(*item, picture_size) for item in held)
                held.clear()
        if self._orientation is None:
            raise self._nothing_decoded()
        yield from (self._frame(*item, picture_size) for item in held)

    def share_done(self, frame: Frame, settings: Settings) -> float | None:
        """How much of the chosen time lies before `frame`, if the file states its length."""
        end_s = min(self.timeline.packets.stated_length_s or math.inf, settings.end_s or math.inf)
        if not settings.start_s < end_s < math.inf:
            return None
        return min(max(((frame.time_s or 0) - settings.start_s) / (end_s - settings.start_s), 0), 1)

    def _selected(self, settings: Settings) -> Iterator[tuple[int, Place]]:
        last_slot = -1
        try:
            for index, place in enumerate(self.timeline.places(settings.start_s)):
                if self._orientation is None and place.picture:
                    self._orientation = Orientation.of(place.picture).turned(settings.rotate_deg)
                time_s = place.time_s + TIME_TOLERANCE_S
                if time_s >= (settings.end_s or math.inf):
                    if self._orientation is None:
                        continue
                    return
                slot = math.floor(time_s * settings.rate_hz) if settings.rate_hz else index
                if time_s >= settings.start_s and (
                    slot > last_slot or place.status is Status.CUT_SHORT
                ):
                    last_slot = slot
                    yield index, place
        except NoTimestampsError as error:
            raise HeadcamError(
                f"{self.path} has no timestamps. Put it in a container with its true frame rate, "
                "as in `ffmpeg -r 30 -i INPUT -c copy OUTPUT.mp4`."
            ) from error
        except av.FFmpegError as error:
            raise HeadcamError(
                f"Reading {self.path} failed: {error.strerror}. Check the drive and try again."
            ) from error

    def _frame(self, index: int, place: Place, picture_size: PictureSize) -> Frame:
        assert self._orientation is not None
        if place.picture:
            self._stored_size = place.picture.width, place.picture.height
        width, height = self._stored_size
        size = self._orientation.size(
            round(width * (self._stream.sample_aspect_ratio or 1)), height
        )
        frame = Frame(index, place.time_s, printable(self.path.name), *size, place.status)
        if not place.picture or place.status is not Status.OK:
            return frame
        scaled = Scaled(place.picture, self._orientation)
        picture = cache(partial(scaled.rgb, picture_size(*size), self._picture))
        if scaled.is_planar and min(self._stored_size) > 1:
            return replace(frame, picture=picture, detail=partial(scaled.region, self._detail))
        large = cache(partial(scaled.rgb, detail_size(*size), self._detail))
        return replace(frame, picture=picture, detail=whole(large))

    def _nothing_decoded(self) -> HeadcamError:
        return HeadcamError(
            f"No frame of {self.path} could be decoded. Check that it plays, or copy it again."
        )


@contextmanager
def open_video(path: Path, decoder_threads: int = 1) -> Iterator[Video]:
    """With several threads, which frames a damaged stretch costs varies from run to run."""
    with open_container(path) as container:
        yield Video(path, container, decoder_threads)
