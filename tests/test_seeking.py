"""A frame that is sought is the very frame that plain decoding gives that number."""

from fractions import Fraction
from pathlib import Path

import av
import numpy as np
import pytest
from clips import numbered_picture, read_clip, write_clip

from headcam import Settings
from headcam.recording.inputs import Recording, find_recordings
from headcam.recording.seeking import can_seek, chosen_frames
from headcam.recording.trackers.clocks import open_recording
from headcam.recording.video import Video

UNEVEN_S = np.cumsum(np.random.default_rng(0).choice([0.01, 0.04, 0.3], 40)).tolist()
SEEKABLE = {
    "b-frames.mp4": {"options": {"x264-params": "bframes=3:b-adapt=0"}},
    "b-frames.mkv": {"options": {"x264-params": "bframes=3:b-adapt=0"}},
    "open-groups.mp4": {"options": {"x264-params": "open-gop=1:bframes=3:b-adapt=0"}},
    "open-groups.mkv": {"options": {"x264-params": "open-gop=1:bframes=3:b-adapt=0"}},
    "gradual-refresh.mp4": {"options": {"x264-params": "intra-refresh=1"}},
    "mpeg4.mov": {"codec": "mpeg4", "options": {"bf": "2"}},
    "fragments.mp4": {"container_options": {"movflags": "frag_keyframe+empty_moov"}},
    "uneven.mp4": {"times_s": UNEVEN_S},
    "late-and-uneven.mkv": {"times_s": [7 + time_s for time_s in UNEVEN_S]},
    "turned.mp4": {"display": (90, True), "pixel_aspect": Fraction(4, 3)},
    "mjpeg.avi": {"codec": "mjpeg", "pixel_format": "yuvj420p"},
    "no-b-frames.avi": {"options": {"bf": "0"}},
}


def full_size(*size):
    return size


def decoded(recording, rotate_deg=0):
    with open_recording(recording) as video:
        return list(video.frames(Settings(rotate_deg=rotate_deg), full_size))


def assert_found(recording, wanted, rotate_deg=0, has_times=True):
    times_s = {frame.index: frame.time_s if has_times else None for frame in wanted}
    found = {f.index: f for f in chosen_frames(recording, times_s, rotate_deg, full_size)}
    assert found.keys() == times_s.keys()
    for frame in wanted:
        own = found[frame.index]
        assert (own.source, own.width, own.height) == (frame.source, frame.width, frame.height)
        assert own.time_s == pytest.approx(frame.time_s)
        assert np.array_equal(own.rgb, frame.rgb), f"frame {frame.index}"


@pytest.mark.parametrize("name", SEEKABLE)
def test_every_frame_is_found_by_seeking_alone(tmp_path, monkeypatch, name):
    (recording,) = find_recordings(write_clip(tmp_path / name, 40, **SEEKABLE[name]))
    frames = decoded(recording, 90)
    monkeypatch.delattr(Video, "frames")
    for frame in frames:
        assert_found(recording, [frame], 90)
    assert_found(recording, frames[::-1], 90)
    assert_found(recording, frames[2::7], 90, has_times=False)


@pytest.mark.parametrize("name", ["clip.ts", "b-frames.avi"])
def test_a_video_without_true_timestamps_is_decoded_in_order(tmp_path, name):
    (recording,) = find_recordings(write_clip(tmp_path / name, 30))
    assert not can_seek(recording)
    assert_found(recording, decoded(recording)[::-7])


def test_two_frames_of_one_time_are_told_apart(tmp_path):
    source, path = write_clip(tmp_path / "a.mkv", 12, options={"bf": "0"}), tmp_path / "b.mkv"
    with av.open(source) as old, av.open(path, "w") as new:
        stream = new.add_stream_from_template(old.streams.video[0])
        for number, packet in enumerate(p for p in old.demux() if p.size):
            packet.pts = packet.dts = 40 * (number - (number == 5))
            packet.stream = stream
            new.mux(packet)
    frames = read_clip(path)
    assert frames[4].time_s == frames[5].time_s
    for frame in frames[3:7]:
        assert_found(find_recordings(path)[0], [frame])


def test_frames_count_on_through_files_that_have_no_clock(tmp_path, monkeypatch):
    files = tuple(
        write_clip(tmp_path / f"{part}.mp4", [numbered_picture(15 * part + i) for i in range(15)])
        for part in range(3)
    )
    recording = Recording(tmp_path, Path("parts"), scene_videos=files)
    frames = decoded(recording)
    monkeypatch.delattr(Video, "frames")
    assert_found(recording, frames)


def test_a_replaced_file_is_not_taken_for_the_old_one(tmp_path):
    for start_s in (0, 0.2):
        path = write_clip(tmp_path / "a.mkv", times_s=[start_s + i / 25 for i in range(20)])
        assert_found(find_recordings(path)[0], read_clip(path)[10:11])


def test_a_frame_past_the_end_is_left_out(tmp_path):
    (recording,) = find_recordings(write_clip(tmp_path / "a.mp4", 10))
    found = chosen_frames(recording, {3: None, 10: 0.4, 50: None}, 0, full_size)
    assert [frame.index for frame in found] == [3]
