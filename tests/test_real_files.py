"""Files from real cameras. They are not in the repository: set HEADCAM_DATA to run these."""

import os
from pathlib import Path

import av
import numpy as np
import pytest
from clips import read_clip

import headcam

DATA = os.environ.get("HEADCAM_DATA")
VIDEOS = Path(DATA or "") / "formats/video"
pytestmark = pytest.mark.skipif(not DATA, reason="HEADCAM_DATA is not set")


@pytest.mark.parametrize("path", sorted(VIDEOS.glob("*")), ids=lambda path: path.name)
def test_every_decodable_frame_is_analysed_and_drawn_on_time(path, tmp_path):
    def times_s(video):
        with av.open(str(video)) as container:
            times = np.array([frame.time for frame in container.decode(video=0)])
        return times - times[0]

    result = headcam.analyze(path)
    is_black = path.name == "moviepy_no_duration.webm"  # no pixel of it is brighter than 12
    assert set(result.frames["status"]) == {"dark" if is_black else "ok"}
    assert result.frames["time_s"].to_list() == pytest.approx(times_s(path))
    headcam.render(result, tmp_path / "overlay.mp4")
    assert times_s(tmp_path / "overlay.mp4") == pytest.approx(times_s(path), abs=1e-4)
    with av.open(str(path)) as source, av.open(str(tmp_path / "overlay.mp4")) as overlay:
        assert bool(overlay.streams.audio) == bool(source.streams.audio)


def test_a_mirrored_clip_is_shown_as_ffmpeg_shows_it():
    path = VIDEOS / "androidx_sample_rotate_and_reflect.mp4"
    with av.open(str(path)) as container:
        stored = list(container.decode(video=0))[-1].to_ndarray(format="rgb24")
    # Its matrix exchanges x and y.
    assert np.abs(read_clip(path)[-1].rgb - stored.transpose(1, 0, 2).astype(int)).mean() < 2


def test_a_real_neon_calibration_gives_the_makers_field_of_view():
    video = Path(DATA) / "formats/neon/Neon Scene Camera v1 ps1.mp4"
    lens = headcam.analyze(video, headcam.Settings(end_s=0.1)).run["lens"]
    assert lens == {"source": "calibration.bin", "fov_deg": pytest.approx(103, abs=2)}
