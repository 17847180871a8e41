"""Carries a video's sound over to a new file."""

import math
from collections.abc import Iterator
from fractions import Fraction

import av
from av.container import InputContainer, OutputContainer

SAMPLE_RATE_HZ = 48_000


class SoundCopier:
    """The first sound track, as AAC, since MP4 cannot hold all that cameras record."""

    def __init__(self, source: InputContainer, output: OutputContainer) -> None:
        self._source, self._output = source, output
        self._track = next((s for s in source.streams.audio if s.codec_context), None)
        self._pieces = self._decoded()
        self._upcoming = next(self._pieces, None)
        self._written_s = -math.inf
        if self._track and self._upcoming:
            layout = "mono" if self._track.layout.nb_channels == 1 else "stereo"
            self._stream = output.add_stream("aac", SAMPLE_RATE_HZ, layout=layout)

    def copy(self, start_s: float, until_s: float) -> None:
        """Goes on up to `until_s` on the source's clock, where `start_s` becomes time 0."""
        while (piece := self._upcoming) and (piece.time or 0) < until_s:
            time_s = (piece.time or 0) - start_s
            if time_s >= 0 and time_s > self._written_s:
                piece.time_base = Fraction(1, piece.sample_rate)
                piece.pts, self._written_s = round(time_s * piece.sample_rate), time_s
                self._output.mux(self._stream.encode(piece))
            self._upcoming = next(self._pieces, None)

    def finish(self) -> None:
        if self._written_s >= 0:
            self._output.mux(self._stream.encode(None))

    def _decoded(self) -> Iterator[av.AudioFrame]:
        if self._track is None:
            return
        try:
            for packet in self._source.demux(self._track):
                try:
                    yield from packet.decode()
                except av.FFmpegError:
                    continue  # a damaged stretch is silent
        except av.error.InvalidDataError:
            return
