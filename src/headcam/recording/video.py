"""A video, in one file or several, as upright frames with square pixels and true times."""

import math
from collections import deque
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, replace
from functools import cache, cached_property, partial
from pathlib import Path
from statistics import median_low

import av
from av.container import InputContainer

from headcam.errors import HeadcamError
from headcam.files import printable
from headcam.recording.frame import MAX_PIXELS, Frame, PictureSize, Status, detail_size, whole
from headcam.recording.orientation import Orientation
from headcam.recording.scaling import Reformatters, Scaled
from headcam.recording.thinning import TIME_TOLERANCE_S, Needs
from headcam.recording.timeline import NoTimestampsError, Place, Timeline
from headcam.recording.visibility import has_edges, status_of
from headcam.settings import Settings

NEVER_S = 1e9
# A step is a gap if it is longer than this, and than so many of the steps before it.
MIN_GAP_S, MIN_GAP_STEPS, RECENT_STEPS = 0.5, 2.5, 5
WHOLE = (0.0, math.inf)


def longest_step_s(settings: Settings) -> float:
    """Nothing is followed across a longer one."""
    return 2 / min(settings.rate_hz or 1, 1)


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


class VideoFile:
    def __init__(self, path: Path, container: InputContainer, decoder_threads: int) -> None:
        self.path = path
        streams = [
            stream
            for stream in container.streams.video
            if stream.codec_context and not stream.disposition & av.stream.Disposition.attached_pic
        ]
        if not streams:
            raise HeadcamError(f"{path} holds no video that can be decoded. Give a video file.")
        self.stream = max(streams, key=lambda stream: stream.width * stream.height)
        if self.stream.width * self.stream.height > MAX_PIXELS:
            raise HeadcamError(f"{path} has frames over {MAX_PIXELS:,} pixels. Scale it down.")
        self.timeline = Timeline(container, self.stream, decoder_threads)
        self.pixel_aspect = self.stream.sample_aspect_ratio or 1
        self.usual_rate_hz = float(
            min(self.timeline.usual_rate_hz, self.stream.average_rate or math.inf)
        )

    def places(self, needs: Needs) -> Iterator[Place]:
        try:
            yield from self.timeline.places(needs)
        except NoTimestampsError as error:
            raise HeadcamError(
                f"{self.path} has no timestamps. Put it in a container with its true frame rate, "
                "as in `ffmpeg -r 30 -i INPUT -c copy OUTPUT.mp4`."
            ) from error
        except av.FFmpegError as error:
            raise HeadcamError(
                f"Reading {self.path} failed: {error.strerror}. Check the drive and try again."
            ) from error


@dataclass(eq=False)
class _Chosen:
    index: int
    place: Place
    file: VideoFile
    in_file: tuple[int, int]
    duration_s: float = 0.0
    step_s: float = math.inf


class Video:
    def __init__(
        self, first: VideoFile, later: Sequence[tuple[Path, float]], decoder_threads: int
    ) -> None:
        """`later` are more files, each with the time at which it starts."""
        self.first, self.later, self._decoder_threads = first, later, decoder_threads
        self._picture, self._detail = Reformatters(), Reformatters()
        self._orientation: Orientation | None = None
        self._stored_size = first.stream.width, first.stream.height
        self._last_status = Status.OK

    def frames(
        self,
        settings: Settings,
        picture_size: PictureSize,
        window_s: tuple[float, float] = WHOLE,
        glance_hz: float | None = None,
    ) -> Iterator[Frame]:
        """The frames that `settings` selects, as far as they lie in `window_s`. It works once.

        With `glance_hz`, only about so many a second are sure to have a picture.
        """
        needs = Needs(
            max(settings.start_s, window_s[0]),
            min(settings.end_s or math.inf, window_s[1]),
            settings.rate_hz or glance_hz,
            any_will_do=not settings.rate_hz,
        )
        # Frames lost at the very start wait for a decoded one to tell which way is up.
        held: list[_Chosen] = []
        for chosen in self._selected(settings, needs):
            if chosen.place.time_s + TIME_TOLERANCE_S < needs.start_s:
                continue
            held.append(chosen)
            if self._orientation is not None:
                yield from (self._frame(each, picture_size) for each in held)
                held.clear()
        if self._orientation is None:
            raise HeadcamError(
                f"No frame of {self.first.path} could be decoded. "
                "Check that it plays, or copy it again."
            )
        yield from (self._frame(each, picture_size) for each in held)

    @cached_property
    def stated_length_s(self) -> float | None:
        """By the files' headers, which may be wrong."""
        end_s = 0.0
        for file, start_s in self._files():
            if not (length_s := file.timeline.packets.stated_length_s):
                return None
            end_s = max(end_s, start_s) + length_s
        return end_s

    def share_done(self, frame: Frame, settings: Settings) -> float | None:
        """How much of the chosen time lies before `frame`, if the file states its length."""
        end_s = min(self.stated_length_s or math.inf, settings.end_s or math.inf)
        if not settings.start_s < end_s < math.inf:
            return None
        return min(max(((frame.time_s or 0) - settings.start_s) / (end_s - settings.start_s), 0), 1)

    def times_s(self) -> Iterator[tuple[int, float]]:
        """Each frame's number and time, where possible without decoding it."""
        return ((each.index, each.place.time_s) for each in self._every_place(Needs(NEVER_S)))

    def _files(self) -> Iterator[tuple[VideoFile, float]]:
        yield self.first, 0.0
        for path, start_s in self.later:
            with ExitStack() as stack:
                try:
                    container = stack.enter_context(open_container(path))
                    file = VideoFile(path, container, self._decoder_threads)
                except HeadcamError as error:
                    raise HeadcamError(
                        f"{error} Or move it away, to analyse the recording's other files."
                    ) from error
                yield file, start_s

    def _every_place(self, needs: Needs) -> Iterator[_Chosen]:
        index, next_s = 0, 0.0
        for number, (file, begins_s) in enumerate(self._files()):
            begins_s, step_s = max(begins_s, next_s), 1 / float(file.timeline.usual_rate_hz)
            for count, place in enumerate(file.places(replace(needs, file_start_s=begins_s))):
                place = replace(place, time_s=place.time_s + begins_s) if number else place
                yield _Chosen(index, place, file, (number, count))
                index, next_s = index + 1, place.time_s + step_s
                if place.status is Status.CUT_SHORT:  # a chapter begins where the last should end
                    next_s = place.time_s + file.timeline.packets.missing_end_s

    def _selected(self, settings: Settings, needs: Needs) -> Iterator[_Chosen]:
        """Each stands for the time until the next one, less any gap."""
        last_slot, last_s, waiting, was_cut = -1, None, None, False
        end_s, steps_s = needs.end_s, deque([1 / self.first.usual_rate_hz], RECENT_STEPS)
        for each in self._every_place(needs):
            place = each.place
            if self._orientation is None and place.picture:
                self._orientation = Orientation.of(place.picture).turned(settings.rotate_deg)
            if last_s is not None:
                step_s, usual_s = place.time_s - last_s, median_low(steps_s)
                is_gap = step_s > max(MIN_GAP_S, MIN_GAP_STEPS * usual_s)
                if waiting and not was_cut:
                    waiting.duration_s += min(usual_s if is_gap else step_s, max(end_s - last_s, 0))
                steps_s.append(step_s)
            last_s, time_s = place.time_s, place.time_s + TIME_TOLERANCE_S
            was_cut = place.status is Status.CUT_SHORT
            if time_s >= end_s:
                if self._orientation is None:
                    continue
                break
            slot = math.floor(time_s * settings.rate_hz) if settings.rate_hz else each.index
            if time_s >= settings.start_s and (slot > last_slot or was_cut):
                if waiting:
                    since_s = place.time_s - waiting.place.time_s
                    each.step_s = since_s if since_s <= longest_step_s(settings) else math.inf
                    yield waiting
                last_slot, waiting = slot, each
                if was_cut:
                    each.duration_s = min(each.file.timeline.packets.missing_end_s, end_s - last_s)
        else:
            if waiting and waiting.place.status is not Status.CUT_SHORT:
                waiting.duration_s += min(median_low(steps_s), max(end_s - (last_s or 0), 0))
        if waiting:
            yield waiting

    def _frame(self, chosen: _Chosen, picture_size: PictureSize) -> Frame:
        assert self._orientation is not None
        place = chosen.place
        if place.picture:
            self._stored_size = place.picture.width, place.picture.height
        width, height = self._stored_size
        size = self._orientation.size(round(width * chosen.file.pixel_aspect), height)
        frame = Frame(
            *(chosen.index, place.time_s, printable(chosen.file.path.name), *size, place.status),
            duration_s=chosen.duration_s,
            in_file=chosen.in_file,
            step_s=chosen.step_s,
        )
        if place.status is not Status.OK:
            return frame
        if not place.picture:  # it is as dark or as plain as the last that was decoded
            return replace(frame, status=self._last_status)
        scaled = Scaled(place.picture, self._orientation)
        shown = with_pictures(frame, scaled, picture_size, self._picture, self._detail)
        rgb = None if has_edges(place.picture) else shown.rgb
        self._last_status = Status.OK if rgb is None else status_of(rgb)
        return shown if self._last_status is Status.OK else replace(frame, status=self._last_status)


def with_pictures(
    frame: Frame,
    scaled: Scaled,
    picture_size: PictureSize,
    small: Reformatters,
    large: Reformatters,
) -> Frame:
    size = frame.width or 1, frame.height or 1
    picture = cache(partial(scaled.rgb, picture_size(*size), small))
    if scaled.is_planar and min(size) > 1:
        return replace(frame, picture=picture, detail=partial(scaled.region, large))
    return replace(
        frame, picture=picture, detail=whole(cache(partial(scaled.rgb, detail_size(*size), large)))
    )


@contextmanager
def open_video(
    path: Path, decoder_threads: int = 1, later: Sequence[tuple[Path, float]] = ()
) -> Iterator[Video]:
    """With several threads, which frames a damaged stretch costs varies from run to run."""
    with open_container(path) as container:
        yield Video(VideoFile(path, container, decoder_threads), later, decoder_threads)


def first_timestamp_s(path: Path) -> float:
    """The container's own time of the first frame."""
    with open_video(path) as video:
        next(video.first.places(Needs()), None)
        return video.first.timeline.origin_s
