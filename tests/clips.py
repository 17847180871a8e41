"""Writes awkward little videos. Each frame shows its own number and a marker in one corner."""

from fractions import Fraction
from pathlib import Path

import av
import numpy as np

from headcam import Settings
from headcam.recording.video import open_video

SAMPLE = Path(__file__).parents[1] / "samples/table.mp4"
SAMPLE_LABELS = SAMPLE.with_suffix(".json")
WIDTH, HEIGHT = 128, 96
MILLISECOND = Fraction(1, 1000)


def numbered_picture(number):
    rgb = np.random.default_rng(number).integers(60, 120, (HEIGHT, WIDTH, 3), np.uint8)
    rgb[32:64, 48:80] = 4 * number % 256
    rgb[:16, :16] = 255
    return rgb


def number_of(rgb):
    return round(float(rgb[40:56, 56:72].mean()) / 4)


def marker_corner(rgb):
    corners = {
        "top-left": rgb[:8, :8],
        "top-right": rgb[:8, -8:],
        "bottom-left": rgb[-8:, :8],
        "bottom-right": rgb[-8:, -8:],
    }
    return max(corners, key=lambda name: corners[name].mean())


def write_clip(
    path,
    pictures=60,
    *,
    times_s=None,
    codec="libx264",
    pixel_format="yuv420p",
    options=None,
    display=None,
    pixel_aspect=None,
    beep_at_s=None,
    container_options=None,
):
    """At 25 Hz unless `times_s` is given. `display` is (degrees anticlockwise, mirrored)."""
    if isinstance(pictures, int):
        pictures = [numbered_picture(i) for i in range(len(times_s) if times_s else pictures)]
    with av.open(f"file:{path}", "w", container_options=container_options or {}) as container:
        stream = container.add_stream(codec, 25, {"g": "10", "sc_threshold": "0"} | (options or {}))
        stream.height, stream.width = pictures[0].shape[:2]
        stream.pix_fmt, stream.codec_context.thread_count = pixel_format, 1
        if times_s:
            stream.codec_context.time_base = MILLISECOND
        if pixel_aspect:
            stream.codec_context.sample_aspect_ratio = pixel_aspect
        if display:
            stream.set_display_rotation(display[0], hflip=display[1])
        if beep_at_s is not None:
            _write_beep(container, beep_at_s, len(pictures) / 25)
        for i, rgb in enumerate(pictures):
            frame = av.VideoFrame.from_ndarray(rgb, format="rgb24")
            frame.pts = round(times_s[i] * 1000) if times_s else i
            frame.time_base = MILLISECOND if times_s else Fraction(1, 25)
            container.mux(stream.encode(frame))
        container.mux(stream.encode())
    return path


def _write_beep(container, at_s, length_s):
    stream = container.add_stream("pcm_s16le", 16_000, layout="mono")
    time_s = np.arange(round(length_s * 16_000)) / 16_000
    wave = (20_000 * np.sin(time_s * 3000) * (time_s >= at_s)).astype(np.int16)
    for start in range(0, len(wave), 400):
        piece = av.AudioFrame.from_ndarray(wave[None, start : start + 400], "s16", "mono")
        piece.sample_rate, piece.pts = 16_000, start
        container.mux(stream.encode(piece))


def read_clip(path, **settings):
    with open_video(path) as video:
        return list(video.frames(Settings(**settings), lambda *size: size))


def overwrite_packets(path, numbers, margin_bytes=0):
    """Destroys some packets of the video, in the order in which they are stored."""
    with av.open(str(path)) as container:
        places = [(packet.pos, packet.size) for packet in container.demux(video=0)]
    content = bytearray(path.read_bytes())
    for start, size in (places[number] for number in numbers):
        content[start - margin_bytes : start + size] = b"\xff" * (size + margin_bytes)
    path.write_bytes(content)
