"""Which packets of H.264 or HEVC must be decoded to show the frames that are needed."""

import math
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import NamedTuple

import av
import numpy as np

from headcam.boxes import Floats
from headcam.recording.packets import Packet

# Containers round their timestamps, some to a millisecond.
TIME_TOLERANCE_S = 0.00051
# Key frames can be minutes apart, so a group is also cut at this length.
MAX_GROUP_PACKETS = 300
# Where each codec's header in MP4 and Matroska says how many bytes a unit's length takes.
LENGTH_SIZE_AT = {"h264": 4, "hevc": 21}


@dataclass(frozen=True)
class Needs:
    """The pictures that a reader will look at. Times are the recording's."""

    start_s: float = 0.0
    end_s: float = math.inf
    rate_hz: float | None = None  # the first frame of each such interval; None for all
    any_will_do: bool = False  # or else another of that interval, if it is decoded anyway
    file_start_s: float = 0.0

    def among(self, times_s: Floats, is_reference: np.ndarray) -> np.ndarray:
        """`times_s` rise, in the file's own time, and begin with the frame before these."""
        times_s = times_s + self.file_start_s + TIME_TOLERANCE_S
        is_inside = (self.start_s <= times_s) & (times_s < self.end_s)
        if self.rate_hz is None:
            return is_inside[1:]
        slots = np.floor(times_s * self.rate_hz)
        is_first, begins = slots[1:] != slots[:-1], ~is_inside[:-1]
        if self.any_will_do:
            begins |= np.diff(times_s) > 1 / self.rate_hz
            has_one = np.isin(slots[1:], slots[1:][is_reference & is_inside[1:]])
            is_first = is_reference | (is_first & ~has_one)
        return np.asarray((is_first | begins) & is_inside[1:])


class Role(NamedTuple):
    """What other frames need of a packet. The defaults are safe for one that cannot be read."""

    is_entry: bool = False  # nothing after it leans on anything before it
    is_leaf: bool = False  # no frame of its layer leans on it
    layer: int = 0
    sets_up: bool = True  # it holds settings for the decoder


class Thinner:
    def __init__(self, stream: av.VideoStream) -> None:
        self._is_hevc, header = stream.name == "hevc", stream.codec_context.extradata or b""
        at = LENGTH_SIZE_AT.get(stream.name or "", len(header))
        self._length_bytes = (header[at] & 3) + 1 if at < len(header) and header[0] == 1 else 0
        self._before_s = -math.inf

    @property
    def knows_codec(self) -> bool:
        return self._length_bytes > 0

    def groups(self, packets: Iterable[Packet]) -> Iterator[tuple[list[Packet], bool]]:
        """Runs that are also runs in display order, and whether what follows stands alone."""
        group: list[Packet] = []
        latest = 0
        for packet in packets:
            is_full = len(group) >= MAX_GROUP_PACKETS and (packet.pts or 0) > latest
            if group and (packet.is_keyframe or is_full or len(group) > 2 * MAX_GROUP_PACKETS):
                yield group, self.role(packet).is_entry
                group = []
            latest = max(latest, packet.pts or 0) if group else packet.pts or 0
            group.append(packet)
        if group:
            yield group, True

    def to_decode(
        self, group: list[Packet], times_s: Floats, is_closed: bool, needs: Needs
    ) -> np.ndarray:
        _, is_leaf, layer, sets_up = map(np.array, zip(*map(self.role, group), strict=True))
        is_reference, order = ~is_leaf | (layer < layer.max()), np.argsort(times_s)
        shown_s, is_first_group = np.append(self._before_s, times_s[order]), self._before_s < 0
        self._before_s = shown_s[-1]
        if not (np.diff(shown_s) > 0).all():  # a frame is known by its time, so none may repeat
            return np.ones(len(group), bool)
        is_needed = sets_up
        is_needed[order] |= needs.among(shown_s, is_reference[order])
        is_needed[0] |= is_first_group  # it tells which way is up
        comes_before_one = np.logical_or.accumulate(is_needed[::-1])[::-1]
        return np.asarray(is_needed | (is_reference & (comes_before_one | (not is_closed))))

    def role(self, packet: Packet) -> Role:
        """From the headers of its units (section 7.3.1 of H.264 and of H.265)."""
        content, at, headers = memoryview(packet), 0, []
        while at + self._length_bytes + 2 <= len(content):
            start = at + self._length_bytes
            at = start + int.from_bytes(content[at:start])
            headers.append((content[start], content[start + 1]))
            if at == start:
                return Role()
        if self._is_hevc:
            kinds = [first >> 1 for first, _ in headers]
            slices, settings, entries = [k for k in kinds if k < 32], range(32, 35), (19, 20)
            is_leaf = all(kind < 10 and kind % 2 == 0 for kind in slices)
            layer = max((second & 7 for first, second in headers if first >> 1 < 32), default=0)
        else:
            kinds = [first & 31 for first, _ in headers]
            slices, settings, entries = [k for k in kinds if 1 <= k <= 5], range(7, 9), (5, 5)
            is_leaf, layer = all(first < 32 for first, _ in headers if 1 <= first & 31 <= 5), 0
        if at != len(content) or not slices or packet.is_corrupt:
            return Role()
        return Role(slices[0] in entries, is_leaf, layer, any(kind in settings for kind in kinds))
