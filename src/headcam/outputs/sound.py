"""Carries a video's sound over to a new file."""

from collections.abc import Iterator
from fractions import Fraction

import av
from av.container import InputContainer, OutputContainer

from headcam.recording.timeline import MAX_STEP_BACK_S

SAMPLE_RATE_HZ = 48_000
# Sound may run this far ahead of its timestamps before a piece is dropped.
MAX_LAG_S = 0.05


class SoundCopier:
    """The first sound track, as AAC, since MP4 cannot hold all that cameras record."""

    def __init__(self, source: InputContainer, output: OutputContainer, wanted: bool) -> None:
        self._source, self._output = source, output
        tracks = [track for track in source.streams.audio if wanted and track.codec_context]
        self._layout = "mono" if tracks and tracks[0].layout.nb_channels == 1 else "stereo"
        self._pieces = self._resampled(tracks[0]) if tracks else iter(())
        self._upcoming = next(self._pieces, None)
        self._samples_written = 0
        if self._upcoming:
            self._stream = output.add_stream("aac", SAMPLE_RATE_HZ, layout=self._layout)

    def copy(self, start_s: float, until_s: float) -> None:
        """Goes on up to `until_s` on the source's clock, where `start_s` becomes time 0."""
        while self._upcoming and self._upcoming[0] < until_s:
            time_s, piece = self._upcoming
            sample = round((time_s - start_s) * SAMPLE_RATE_HZ)
            if sample >= max(self._samples_written - MAX_LAG_S * SAMPLE_RATE_HZ, 0):
                sample = max(sample, self._samples_written)
                piece.time_base, piece.pts = Fraction(1, SAMPLE_RATE_HZ), sample
                self._output.mux(self._stream.encode(piece))
                self._samples_written = sample + piece.samples
            self._upcoming = next(self._pieces, None)

    def finish(self) -> None:
        if self._samples_written:
            self._output.mux(self._stream.encode(None))

    def _resampled(self, track: av.AudioStream) -> Iterator[tuple[float, av.AudioFrame]]:
        """Pieces in one format with their times, on a clock that does not jump back."""
        resamplers: dict[tuple[str, str, int], av.AudioResampler] = {}
        offset_s, end_s = 0.0, None
        for piece in self._decoded(track):
            time_s = (end_s or 0.0) if piece.time is None else piece.time + offset_s
            if end_s is not None and time_s < end_s - MAX_STEP_BACK_S:
                offset_s, time_s = offset_s + end_s - time_s, end_s
            end_s = time_s + piece.samples / piece.sample_rate
            kind = piece.format.name, piece.layout.name, piece.sample_rate
            if kind not in resamplers:
                resamplers[kind] = av.AudioResampler("fltp", self._layout, SAMPLE_RATE_HZ)
            for resampled in resamplers[kind].resample(piece):
                yield time_s, resampled

    def _decoded(self, track: av.AudioStream) -> Iterator[av.AudioFrame]:
        try:
            for packet in self._source.demux(track):
                try:
                    yield from packet.decode()
                except av.FFmpegError:
                    continue  # a damaged stretch is silent
        except av.error.InvalidDataError:
            return
