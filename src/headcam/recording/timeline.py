"""Decodes a video in one pass and accounts for every frame, decoded or not.

A decoder can drop a frame without a word. So each packet books a place on a timeline, and a place
that is passed without its frame is reported as lost.
"""

import heapq
import math
from collections import deque
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import chain, compress

import av
import numpy as np
from av.container import InputContainer

from headcam.recording.frame import Status
from headcam.recording.packets import Packet, Packets
from headcam.recording.thinning import Needs, Thinner

# MPEG-4 pads a stream with packets this small, which hold no picture.
MAX_FILLER_BYTES = 8
MAX_SKIPPED_FRAMES = 100_000
MAX_REORDERING = 16
# Groups of pictures decoded before a late start: a key frame may only begin a gradual refresh.
LEAD_IN_GROUPS = 4
MAX_MISSING_END_S = 0.5
# A longer step back is a new clock, as where two files were joined.
MAX_STEP_BACK_S = 0.5


class NoTimestampsError(Exception):
    """A bare stream, with no container around it."""


@dataclass(frozen=True, eq=False)
class Place:
    time_s: float  # from the first frame
    status: Status
    picture: av.VideoFrame | None = None


class Timeline:
    def __init__(self, container: InputContainer, stream: av.VideoStream, threads: int) -> None:
        self.packets, self._stream = Packets(container, stream), stream
        stream.thread_type, stream.codec_context.thread_count = "AUTO", threads
        self._tick_s = float(stream.time_base or 1)
        self.usual_rate_hz = stream.guessed_rate or stream.average_rate or 30
        self._step = 1 / float(self.usual_rate_hz) / self._tick_s
        self._reordered = stream.codec_context.has_b_frames
        # AVI stores no display times, so those of reordered frames are guesses.
        self._by_decode_time = self._reordered and self.packets.format in ("avi", "asf")
        self._decode_delay: int | None = None
        self._booked: list[int] = []  # a heap of timestamps
        self._corrupt: set[int] = set()
        self._spared: set[int | None] = set()  # not decoded, by choice
        self._origin: int | None = None
        self._last_placed = -math.inf
        self._skipped_near = -math.inf
        self._references_lost = False
        self._passed_over_until = -math.inf

    @property
    def origin_s(self) -> float:
        """The container's own time of the first frame."""
        return (self._origin or 0) * self._tick_s

    @property
    def has_true_timestamps(self) -> bool:
        """Whether a frame can be sought by its time. Other containers guess it, or start anew."""
        return self.packets.format in ("mov", "matroska", "avi") and not self._by_decode_time

    @property
    def is_countable(self) -> bool:
        """Frames can be counted undecoded only where each is sure to be one packet."""
        return self.packets.format in ("mov", "matroska") and self._stream.name != "vp8"

    def places(self, needs: Needs) -> Iterator[Place]:
        """Every frame in display order. Those that are not needed may come without a picture."""
        packets, start_s = self._booked_packets(), needs.start_s - needs.file_start_s
        if self.is_countable:
            packets = chain(self._leading_in(packets, start_s) if start_s > 0 else [], packets)
            packets = self._thinned(packets, needs)
        for packet in chain(packets, [None]):
            yield from self._decoded(packet)
        yield from self._lost_before(math.inf)
        slack_s = max(MAX_MISSING_END_S, 2 * self._step * self._tick_s)
        if self._origin is not None and self.packets.missing_end_s > slack_s:
            yield self._place(round(self._last_placed + self._step), Status.CUT_SHORT)

    def _leading_in(self, packets: Iterator[Packet], start_s: float) -> list[Packet]:
        """Reads up to `start_s`, and keeps what the decoder needs to be ready there."""
        groups: deque[list[Packet]] = deque([[]], maxlen=LEAD_IN_GROUPS)
        for packet in packets:
            stamp = packet.pts or 0
            if self._booked and (stamp - self._booked[0]) * self._tick_s >= start_s:
                return [*chain(*groups), packet]
            if packet.is_keyframe:
                if len(groups) == LEAD_IN_GROUPS:
                    self._passed_over_until = stamp
                groups.append([])
            groups[-1].append(packet)
        return list(chain(*groups))

    def _thinned(self, packets: Iterator[Packet], needs: Needs) -> Iterator[Packet]:
        thinner = Thinner(self._stream)
        if not thinner.knows_codec:
            yield from packets
            return
        for group, is_closed in thinner.groups(packets):
            origin = self._origin if self._origin is not None else next(iter(self._booked), 0)
            times_s = np.array([(packet.pts or 0) - origin for packet in group]) * self._tick_s
            is_needed = thinner.to_decode(group, times_s, is_closed, needs)
            self._spared.update(packet.pts for packet in compress(group, ~is_needed))
            yield from compress(group, is_needed)

    def _booked_packets(self) -> Iterator[Packet]:
        """The video's packets, each booked, on a clock that never runs backwards."""
        offset, last_decode_time, latest, opening = 0, -math.inf, -math.inf, None
        for packet, after_skip in self.packets:
            in_decode_order = self._by_decode_time or (packet.pts is None and not self._reordered)
            stamp = packet.dts if in_decode_order else packet.pts
            if stamp is None:
                if opening is None:
                    raise NoTimestampsError
                yield packet
                continue
            decode_time = packet.dts if self._reordered else stamp
            if decode_time is not None:
                if (last_decode_time - decode_time - offset) * self._tick_s > MAX_STEP_BACK_S:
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
        following = round(self._last_placed + self._step) if self._origin is not None else 0
        next_booked = self._booked[0] if self._booked else following
        if not self._by_decode_time:
            # MPEG program streams stamp only some of their frames.
            return following if picture.pts is None else picture.pts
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
            if lost < self._passed_over_until:
                yield self._place(lost, Status.DAMAGED)
            elif lost in self._spared:
                self._spared.remove(lost)
                yield self._place(lost, Status.DAMAGED if self._references_lost else Status.OK)
            # A packet between two frames is a second field or a hidden reference, not a frame.
            elif min(lost - self._last_placed, stamp - lost) > 0.6 * self._step:
                self._references_lost = True
                yield self._place(lost, Status.DAMAGED)

    def _place(self, stamp: int, status: Status, picture: av.VideoFrame | None = None) -> Place:
        if self._origin is None:
            self._origin = stamp
        self._last_placed = max(stamp, self._last_placed)
        return Place((self._last_placed - self._origin) * self._tick_s, status, picture)
