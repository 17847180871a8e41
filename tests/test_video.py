import contextlib
from fractions import Fraction

import av
import numpy as np
import pytest
from clips import (
    HEIGHT,
    WIDTH,
    marker_corner,
    number_of,
    numbered_picture,
    overwrite_packets,
    read_clip,
    write_clip,
)
from hypothesis import given
from hypothesis import strategies as st

from headcam import HeadcamError
from headcam.recording.orientation import Orientation

KINDS = [
    ("clip.mp4", "libx264", "yuv420p"),
    ("clip.mkv", "libx264", "yuv420p"),
    ("clip.avi", "libx264", "yuv420p"),
    ("clip.ts", "libx264", "yuv420p"),
    ("clip.avi", "mjpeg", "yuvj420p"),
    ("grey.mkv", "ffv1", "gray"),
    ("видео 子ども: [1].mov", "libx264", "yuv420p"),
]


@pytest.mark.parametrize(("name", "codec", "pixel_format"), KINDS)
def test_every_frame_comes_in_order_and_on_time(tmp_path, name, codec, pixel_format):
    frames = read_clip(write_clip(tmp_path / name, codec=codec, pixel_format=pixel_format))
    assert [(f.index, f.status, f.source) for f in frames] == [(i, "ok", name) for i in range(60)]
    assert [f.time_s for f in frames] == pytest.approx(np.arange(60) / 25)
    assert [number_of(f.rgb) for f in frames] == pytest.approx(range(60), abs=1)


@pytest.mark.parametrize(("name", "codec", "pixel_format"), KINDS)
def test_a_part_keeps_the_numbers_of_the_whole(tmp_path, name, codec, pixel_format):
    path = write_clip(tmp_path / name, codec=codec, pixel_format=pixel_format)
    frames = read_clip(path, start_s=1.0, end_s=2.0)
    assert [(f.index, f.status) for f in frames] == [(i, "ok") for i in range(25, 50)]
    assert [number_of(f.rgb) for f in frames] == pytest.approx(range(25, 50), abs=1)


@given(st.lists(st.integers(5, 700), min_size=1, max_size=25), st.integers(0, 3000))
def test_uneven_times_are_kept_and_start_at_zero(tmp_path_factory, steps_ms, first_ms):
    times_s = (first_ms + np.cumsum([0, *steps_ms])) / 1000
    path = write_clip(tmp_path_factory.mktemp("clip") / "clip.mkv", times_s=times_s.tolist())
    frames = read_clip(path)
    assert [f.time_s for f in frames] == pytest.approx(times_s - times_s[0])
    assert {f.status for f in frames} == {"ok"}


@pytest.mark.parametrize("x264", ["", "intra-refresh=1"])
def test_starting_late_keeps_the_numbers_of_unevenly_timed_frames(tmp_path, x264):
    times_s = np.cumsum(np.random.default_rng(0).integers(5, 90, 90)) / 1000
    path = write_clip(tmp_path / "a.mp4", times_s=times_s.tolist(), options={"x264-params": x264})
    frames = read_clip(path, start_s=times_s[73] - times_s[0])
    assert [(f.index, f.status) for f in frames] == [(i, "ok") for i in range(73, 90)]


def test_a_hole_in_an_avi_does_not_move_later_frames(tmp_path):
    path = write_clip(tmp_path / "clip.avi", codec="mjpeg", pixel_format="yuvj420p")
    overwrite_packets(path, [23, 24, 25], margin_bytes=8)
    frames = read_clip(path)
    assert [f.index for f in frames if f.status != "ok"] == [23, 24, 25]
    assert (frames[40].time_s, number_of(frames[40].rgb)) == (pytest.approx(1.6), 40)


def test_a_lower_rate_follows_the_clock(tmp_path):
    path = write_clip(tmp_path / "clip.mp4", times_s=[0, 0.1, 0.45, 0.5, 0.6, 1.7, 1.8, 2.0])
    assert [f.index for f in read_clip(path, rate_hz=2)] == [0, 3, 5, 7]
    assert len(read_clip(path, rate_hz=1000)) == 8


@pytest.mark.parametrize(
    ("display", "rotate_deg", "corner", "size"),
    [
        ((0, False), 0, "top-left", (WIDTH, HEIGHT)),
        ((90, False), 0, "bottom-left", (HEIGHT, WIDTH)),
        ((180, False), 0, "bottom-right", (WIDTH, HEIGHT)),
        ((-90, False), 0, "top-right", (HEIGHT, WIDTH)),
        ((0, True), 0, "top-right", (WIDTH, HEIGHT)),
        ((90, True), 0, "bottom-right", (HEIGHT, WIDTH)),
        ((-90, True), 0, "top-left", (HEIGHT, WIDTH)),
        ((180, True), 0, "bottom-left", (WIDTH, HEIGHT)),
        (None, 90, "top-right", (HEIGHT, WIDTH)),
        ((0, True), -90, "top-left", (HEIGHT, WIDTH)),
    ],
)
def test_frames_come_out_upright(tmp_path, display, rotate_deg, corner, size):
    frames = read_clip(write_clip(tmp_path / "clip.mp4", 3, display=display), rotate_deg=rotate_deg)
    assert {(marker_corner(f.rgb), f.width, f.height) for f in frames} == {(corner, *size)}


@given(st.booleans(), st.booleans(), st.booleans(), st.integers(-4, 4))
def test_turning_an_orientation_turns_its_picture(transposed, across, down, quarters):
    orientation, picture = Orientation(transposed, across, down), numbered_picture(1)
    expected = np.rot90(orientation.apply(picture), -quarters)
    assert np.array_equal(orientation.turned(90 * quarters).apply(picture), expected)


def test_pixels_become_square_before_turning(tmp_path):
    path = write_clip(tmp_path / "clip.mp4", 2, pixel_aspect=Fraction(3, 2), display=(90, False))
    frame = read_clip(path)[0]
    assert (frame.width, frame.height) == frame.rgb.shape[1::-1] == (HEIGHT, WIDTH * 3 // 2)


@pytest.mark.parametrize(
    ("name", "margin_bytes"), [("clip.mp4", 0), ("clip.avi", 0), ("clip.mkv", 8), ("clip.ts", 0)]
)
def test_damage_is_marked_and_the_rest_keeps_its_place(tmp_path, name, margin_bytes):
    path = write_clip(tmp_path / name)
    overwrite_packets(path, [23, 24, 25], margin_bytes)
    frames = read_clip(path)
    assert [f.index for f in frames] == list(range(60))
    assert [f.time_s for f in frames] == pytest.approx(np.arange(60) / 25)
    lost = {f.index for f in frames if f.status != "ok"}
    assert {26, 27, 28, 29} <= lost <= set(range(17, 41))
    assert all(abs(number_of(f.rgb) - f.index) <= 1 for f in frames if f.index not in lost)


def test_damage_at_the_very_start_does_not_move_the_clock(tmp_path):
    path = write_clip(tmp_path / "clip.mp4")
    overwrite_packets(path, [0, 1])
    frames = read_clip(path)
    assert [f.status for f in frames] == ["damaged"] * 10 + ["ok"] * 50
    assert frames[10].time_s == pytest.approx(0.4)


@pytest.mark.parametrize("name", ["clip.mp4", "clip.mkv", "clip.avi"])
def test_a_file_that_ends_early_says_so(tmp_path, name):
    options = {"movflags": "faststart"} if name.endswith("mp4") else None
    path = write_clip(tmp_path / name, container_options=options)
    path.write_bytes(path.read_bytes()[: path.stat().st_size // 2])
    statuses = [f.status for f in read_clip(path)]
    assert statuses[:20] == ["ok"] * 20
    assert statuses[-1] == "cut_short"


def test_joined_streams_go_on_in_time_and_may_change_size(tmp_path):
    small = write_clip(tmp_path / "a.ts", 30)
    large = write_clip(tmp_path / "b.ts", [np.tile(numbered_picture(0), (2, 2, 1))] * 30)
    (tmp_path / "joined.ts").write_bytes(small.read_bytes() + large.read_bytes())
    frames = read_clip(tmp_path / "joined.ts")
    assert [f.time_s for f in frames] == pytest.approx(np.arange(60) / 25)
    assert (frames[0].width, frames[-1].width, frames[-1].status) == (128, 256, "ok")


@pytest.mark.parametrize("content", [b"", b"not a video\n" * 100])
def test_what_is_no_video_gets_a_clear_error(tmp_path, content):
    (tmp_path / "bad.mp4").write_bytes(content)
    with pytest.raises(HeadcamError, match=r"bad\.mp4 cannot be opened.*Check"):
        read_clip(tmp_path / "bad.mp4")


def test_sound_alone_gets_a_clear_error(tmp_path):
    with av.open(str(tmp_path / "sound.mp4"), "w") as container:
        stream = container.add_stream("aac", 48_000, layout="mono")
        piece = av.AudioFrame.from_ndarray(np.zeros((1, 4800), np.float32), "fltp", "mono")
        piece.sample_rate = 48_000
        container.mux([*stream.encode(piece), *stream.encode()])
    with pytest.raises(HeadcamError, match="holds no video"):
        read_clip(tmp_path / "sound.mp4")


def test_a_bare_stream_is_not_given_invented_times(tmp_path):
    with pytest.raises(HeadcamError, match="no timestamps"):
        read_clip(write_clip(tmp_path / "bare.h264"))


@given(st.sampled_from(["mp4", "mkv", "avi", "ts"]), st.integers(0, 10**6))
def test_random_damage_gives_ordered_frames_or_a_clear_error(tmp_path_factory, suffix, seed):
    path = write_clip(tmp_path_factory.mktemp("clip") / f"clip.{suffix}", 25)
    rng, content = np.random.default_rng(seed), bytearray(path.read_bytes())
    for start in rng.integers(len(content), size=3):
        content[start : start + 40] = rng.bytes(40)
    path.write_bytes(content)
    with contextlib.suppress(HeadcamError):
        frames = read_clip(path)
        assert np.all(np.diff([f.time_s for f in frames]) >= 0)
        assert all((f.rgb is not None) == (f.status == "ok") for f in frames)


@pytest.mark.parametrize("pixel_format", ["yuv420p", "yuvj420p", "yuv444p"])
@pytest.mark.parametrize(
    "display", [(0, False), (90, False), (180, True), (-90, True), (-90, False)]
)
def test_a_detail_is_that_part_of_the_upright_picture(tmp_path, display, pixel_format):
    colours = np.dstack([*np.mgrid[:96, :128] * 2, np.full((96, 128), 90)]).astype(np.uint8)
    path = write_clip(tmp_path / "a.mp4", [colours], display=display, pixel_format=pixel_format)
    (frame,) = read_clip(path)
    rgb, box = frame.detail(np.array([0.1, 0.55, 0.4, 1.3]))
    assert (box[:2] <= [0.1, 0.55]).all()
    assert (box[2:] >= [0.4, 1]).all()
    x1, y1, x2, y2 = (
        (box * [frame.width, frame.height, frame.width, frame.height]).round().astype(int)
    )
    assert rgb.astype(int) == pytest.approx(frame.rgb[y1:y2, x1:x2].astype(int), abs=4)
