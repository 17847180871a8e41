import av
import numpy as np
import pytest
from clips import numbered_picture, overwrite_packets, read_clip, write_clip
from hypothesis import given
from hypothesis import strategies as st

from headcam import Settings
from headcam.recording.thinning import Thinner
from headcam.recording.timeline import Timeline
from headcam.recording.video import open_video

X265 = "log-level=none:pools=none:frame-threads=1:keyint=25:scenecut=0:b-adapt=0:bframes=3"
KINDS = {
    "b_frames.mp4": ("libx264", {"g": "25", "x264-params": "b-adapt=0:bframes=3"}),
    "open_groups.mkv": ("libx264", {"g": "25", "x264-params": "b-adapt=0:bframes=3:open-gop=1"}),
    "plain.mp4": ("libx264", {"g": "25", "bf": "0"}),
    "refreshing.mp4": ("libx264", {"g": "25", "x264-params": "intra-refresh=1"}),
    "open.mp4": ("libx265", {"x265-params": X265}),
    "closed.mp4": ("libx265", {"x265-params": f"{X265}:open-gop=0"}),
    "layers.mp4": ("libx265", {"x265-params": f"{X265}:temporal-layers=3"}),
}


@pytest.fixture(scope="module")
def clips(tmp_path_factory):
    folder = tmp_path_factory.mktemp("clips")
    paths = [write_clip(folder / n, 150, codec=c, options=o) for n, (c, o) in KINDS.items()]
    return {path.name: (path, read_clip(path)) for path in paths}


def glanced(path):
    with open_video(path) as video:
        return list(video.frames(Settings(), lambda *size: size, glance_hz=10))


def packets_decoded(monkeypatch, read):
    given, decode = [], Timeline._decoded
    monkeypatch.setattr(Timeline, "_decoded", lambda s, p: given.append(p) or decode(s, p))
    read()
    return len(given)


@pytest.mark.parametrize("name", KINDS)
def test_every_frame_keeps_its_row_and_each_tenth_of_a_second_its_picture(clips, name):
    path, every = clips[name]
    frames = glanced(path)
    assert [(f.index, f.time_s, f.status) for f in frames] == [
        (f.index, f.time_s, "ok") for f in every
    ]
    shown = [frame for frame in frames if frame.picture]
    assert all(np.array_equal(frame.rgb, every[frame.index].rgb) for frame in shown)
    assert {int(frame.time_s * 10 + 0.005) for frame in shown} == set(range(60))


@given(st.sampled_from(list(KINDS)), st.floats(0.2, 30), st.floats(0, 5))
def test_a_lower_rate_gives_the_very_same_pictures(clips, name, rate_hz, start_s):
    path, every = clips[name]
    frames = read_clip(path, rate_hz=rate_hz, start_s=start_s)
    assert frames
    assert all(np.array_equal(frame.rgb, every[frame.index].rgb) for frame in frames)


@pytest.mark.parametrize("name", ["b_frames.mp4", "closed.mp4"])
def test_what_nothing_needs_is_not_decoded(clips, monkeypatch, name):
    path, _ = clips[name]
    assert packets_decoded(monkeypatch, lambda: glanced(path)) < 100
    assert packets_decoded(monkeypatch, lambda: read_clip(path, rate_hz=0.4)) < 20


def test_frames_that_are_not_decoded_are_as_dark_or_damaged_as_their_neighbours(tmp_path):
    pictures = [numbered_picture(i) * (not 25 <= i < 50) for i in range(100)]
    path = write_clip(tmp_path / "a.mp4", pictures, options=KINDS["b_frames.mp4"][1])
    overwrite_packets(path, [55])
    statuses = [frame.status for frame in glanced(path)]
    assert statuses[:50] == ["ok"] * 25 + ["dark"] * 25
    assert statuses[60:] == ["damaged"] * 15 + ["ok"] * 25


@given(st.sampled_from(["b_frames.mp4", "open.mp4"]), st.binary(min_size=1, max_size=40))
def test_a_packet_of_noise_is_never_spared(clips, name, content):
    with open_video(clips[name][0]) as video:
        role = Thinner(video.first.stream).role(av.Packet(b"\x7f" + content))
    assert role.sets_up
    assert not role.is_leaf
