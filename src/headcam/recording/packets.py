"""A video's packets, with what the container can tell about missing ones."""

import math
from collections.abc import Iterator
from typing import Any, TypeAlias

import av
from av.container import InputContainer

Packet: TypeAlias = "av.Packet[Any]"

# More unread bytes than this between two packets mean that the demuxer skipped damage.
MAX_FRAMING_BYTES = 1024
AVI_CHUNK_HEADER_BYTES = 8


class Packets:
    def __init__(self, container: InputContainer, stream: av.VideoStream) -> None:
        self._container, self._stream = container, stream
        self.format = container.format.name.split(",")[0]  # MP4 is "mov", and WebM "matroska"
        self._furthest_s = 0.0

    @property
    def stated_length_s(self) -> float | None:
        """What the header says, which may be wrong."""
        if self.format == "avi" and self._stream.frames:
            return float(self._stream.frames * (self._stream.time_base or 0))
        return self._container.duration / av.time_base if self._container.duration else None

    @property
    def missing_end_s(self) -> float:
        """After reading, how much the header promised that was not there."""
        stream = self._stream
        match self.format:
            case "mov" | "mxf" if stream.duration and stream.time_base:
                end_s = float(((stream.start_time or 0) + stream.duration) * stream.time_base)
            case "flv":
                end_s = (self._container.start_time or 0) / av.time_base + (
                    self.stated_length_s or 0
                )
            case "matroska" | "avi":
                end_s = self.stated_length_s or 0
            case _:
                return 0.0  # the others' lengths are estimates
        return end_s - self._furthest_s

    def __iter__(self) -> Iterator[tuple[Packet, bool]]:
        """Each packet, and whether some of the file was lost around it."""
        indexed = self._avi_index()
        read_to, after_skip, ticks_lost = math.inf, False, 0
        try:
            for packet in self._container.demux():
                if not packet.size:
                    continue
                if self.format in ("matroska", "flv") and packet.pos is not None:
                    after_skip |= packet.pos - read_to > MAX_FRAMING_BYTES
                    read_to = packet.pos + packet.size
                is_ours = packet.stream.index == self._stream.index
                if is_ours and indexed and packet.dts is not None:
                    # An AVI's clock counts the frames that were read; its index knows better.
                    lost = indexed.get(packet.pos or 0, packet.dts + ticks_lost) - packet.dts
                    after_skip, ticks_lost = lost > ticks_lost, lost
                    packet.pts = packet.dts = packet.dts + ticks_lost
                self._note_end(packet)
                if is_ours:
                    yield packet, after_skip or packet.is_corrupt
                    after_skip = False
        except av.error.InvalidDataError:
            return  # what is missing from the end is reported as such

    def _avi_index(self) -> dict[int, int]:
        if self.format != "avi":
            return {}
        entries = self._stream.index_entries
        return {entry.pos + AVI_CHUNK_HEADER_BYTES: entry.timestamp for entry in entries}

    def _note_end(self, packet: Packet) -> None:
        # A timecode track has one packet, at the start, that lasts the whole recording.
        if packet.stream.type in ("video", "audio", "subtitle") and packet.pts is not None:
            end_s = float((packet.pts + (packet.duration or 0)) * (packet.time_base or 0))
            self._furthest_s = max(self._furthest_s, end_s)
