"""Decodes a video in one pass and accounts for every frame, decoded or not.

A decoder can drop a frame without a word. So each packet books a place on a timeline, and a place
that is passed without its frame is reported as lost.
"""

import heapq
import math
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, TypeAlias

import av
from av.container import InputContainer

from headcam.recording.frame import Status

# Fixed, so that damage is treated alike on any number of cores.
DECODER_THREADS = 4
# MPEG-4 pads a stream with packets this small, which hold no picture.
MAX_FILLER_BYTES = 8
# More unread bytes than this, with a jump in time, mean that the demuxer skipped damage.
MAX_FRAMING_BYTES = 1024
MAX_SKIPPED_FRAMES = 100_000
MAX_REORDERING = 16
MAX_MISSING_END_S = 0.5


Packet: TypeAlias = "av.Packet[Any]"


class NoTimestampsError(Exception):
    """A bare stream, with no container around it."""


@dataclass(frozen=True, eq=False)
class Place:
    time_s: float  # from the first frame
    status: Status
    picture: av.VideoFrame | None = None


class Timeline:
    def __init__(self, container: InputContainer, stream: av.VideoStream) -> None:
        self._container, self._stream = container, stream
        stream.thread_type, stream.codec_context.thread_count = "AUTO", DECODER_THREADS
        self._tick_s = float(stream.time_base or 1)
        self.usual_rate_hz = stream.guessed_rate or stream.average_rate or 30
        self._step = 1 / float(self.usual_rate_hz) / self._tick_s
        self._reordered = stream.codec_context.has_b_frames
        # AVI stores no display times, so those of reordered frames are guesses.
        self._by_decode_time = self._reordered and container.format.name in ("avi", "asf")
        self._decode_delay: int | None = None
        self._booked: list[int] = []  # a heap of timestamps
        self._corrupt: set[int] = set()
        self._origin: int | None = None
        self._last_placed = -math.inf
        self._skipped_near = -math.inf
        self._references_lost = False
        self._furthest_s = 0.0

    @property
    def origin_s(self) -> float:
        """The container's own time of the first frame."""
        return (self._origin or 0) * self._tick_s

    @property
    def stated_length_s(self) -> float | None:
        """What the header says, which may be wrong."""
        if self._container.format.name == "avi" and self._stream.frames:
            return self._stream.frames * self._tick_s
        return self._container.duration / av.time_base if self._container.duration else None

    def places(self, start_s: float = 0.0) -> Iterator[Place]:
        """Every frame in display order. Those before `start_s` may come without a picture."""
        waiting: list[Packet] | None = []
        for packet in self._packets():
            if waiting is None:
                yield from self._decoded(packet)
                continue
            # Only the last group of pictures before the start has to be decoded.
            first = self._booked[0] if self._booked else math.inf
            early = ((packet.pts or 0) - first) * self._tick_s < start_s
            if early and start_s and packet.is_keyframe and not self._by_decode_time:
                waiting.clear()
            waiting.append(packet)
            if not early or not start_s or self._by_decode_time:
                for earlier in waiting:
                    yield from self._decoded(earlier)
                waiting = None
        for earlier in waiting or []:
            yield from self._decoded(earlier)
        yield from self._decoded(None)
        yield from self._lost_before(math.inf)
        # Some containers state where the video ends, and others how long it is.
        missing_s = (self.stated_length_s or 0) - self._furthest_s
        if self._origin is not None and missing_s > max(MAX_MISSING_END_S, self._slack_s):
            yield self._place(round(self._last_placed + self._step), Status.CUT_SHORT)

    @property
    def _slack_s(self) -> float:
        return 2 * self._step * self._tick_s

    def _packets(self) -> Iterator[Packet]:
        """The video's packets, each booked, on a clock that never runs backwards."""
        offset, last_decode_time, latest, opening = 0, -math.inf, -math.inf, None
        for packet, after_skip in self._demuxed():
            stamp = packet.dts if self._by_decode_time or packet.pts is None else packet.pts
            if stamp is None:
                if opening is None:
                    raise NoTimestampsError
                stamp = round(latest + self._step) - offset
            decode_time = packet.dts if self._reordered else stamp
            if decode_time is not None:
                if (last_decode_time - decode_time - offset) * self._tick_s > MAX_MISSING_END_S:
                    offset = round(latest + self._step) - stamp
                last_decode_time = decode_time + offset
            stamp += offset
            if not self._reordered:
                stamp = int(max(stamp, latest))
            if opening is None:
                opening = stamp if packet.is_keyframe else -math.inf
            if after_skip:
                self._skipped_near = stamp + MAX_REORDERING * self._step
            packet.pts, latest = stamp, max(latest, stamp)
            # No player shows what an edit list cuts, or what leans on frames before the file.
            if packet.size > MAX_FILLER_BYTES and not packet.is_discard and stamp >= opening:
                heapq.heappush(self._booked, stamp)
            if packet.is_corrupt:
                self._corrupt.add(stamp)
            yield packet

    def _demuxed(self) -> Iterator[tuple[Packet, bool]]:
        """The video's packets, each with whether some of the file was skipped before it."""
        resynchronises = "matroska" in self._container.format.name
        read_to, after_skip = math.inf, False
        try:
            for packet in self._container.demux():
                if not packet.size:
                    continue
                if packet.pts is not None and packet.time_base:
                    end_s = float((packet.pts + (packet.duration or 0)) * packet.time_base)
                    self._furthest_s = max(self._furthest_s, end_s)
                if resynchronises and packet.pos is not None:
                    after_skip |= packet.pos - read_to > MAX_FRAMING_BYTES
                    read_to = packet.pos + packet.size
                if packet.stream.index == self._stream.index:
                    yield packet, after_skip or packet.is_corrupt
                    after_skip = False
        except av.error.InvalidDataError:
            return  # what is missing from the end is reported as such

    def _decoded(self, packet: "Packet | None") -> Iterator[Place]:
        try:
            pictures = self._stream.codec_context.decode(packet)
        except av.FFmpegError:
            return  # its booked place will be reported as lost
        for picture in pictures:
            stamp = self._stamp_of(picture)
            yield from self._lost_before(stamp)
            if self._booked and self._booked[0] == stamp:
                heapq.heappop(self._booked)
            if picture.key_frame:
                self._references_lost = False
            # Frames are built on earlier ones, so damage lasts until the next key frame.
            self._references_lost |= picture.is_corrupt or stamp in self._corrupt
            yield self._place(
                stamp, Status.DAMAGED if self._references_lost else Status.OK, picture
            )

    def _stamp_of(self, picture: av.VideoFrame) -> int:
        next_booked = self._booked[0] if self._booked else round(self._last_placed + self._step)
        if not self._by_decode_time:
            return next_booked if picture.pts is None else picture.pts
        if picture.dts is None:
            return next_booked
        if self._decode_delay is None:
            self._decode_delay = picture.dts - next_booked
        return picture.dts - self._decode_delay

    def _lost_before(self, stamp: float) -> Iterator[Place]:
        if self._last_placed < self._skipped_near:
            # Packets that were never read booked nothing, so the gap stands for them.
            frames = (stamp - self._last_placed) / self._step
            for skipped in range(1, round(frames) if frames < MAX_SKIPPED_FRAMES else 0):
                heapq.heappush(self._booked, round(self._last_placed + skipped * self._step))
        while self._booked and self._booked[0] < stamp:
            lost = heapq.heappop(self._booked)
            # A packet between two frames is a second field or a hidden reference, not a frame.
            if min(lost - self._last_placed, stamp - lost) > 0.6 * self._step:
                self._references_lost = True
                yield self._place(lost, Status.DAMAGED)

    def _place(self, stamp: int, status: Status, picture: av.VideoFrame | None = None) -> Place:
        if self._origin is None:
            self._origin = stamp
        self._last_placed = max(stamp, self._last_placed)
        return Place((self._last_placed - self._origin) * self._tick_s, status, picture)
