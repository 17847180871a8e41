import shutil
from dataclasses import replace

import av
import numpy as np
import pytest
from clips import SAMPLE, marker_corner, numbered_picture, read_clip, write_clip
from PIL import Image

import headcam
from headcam import HeadcamError, Settings
from headcam.outputs.drawing import COLOURS_RGB
from headcam.parts import Part


def first_sound_s(path):
    with av.open(str(path)) as container:
        return next(p.time for p in container.decode(audio=0) if np.abs(p.to_ndarray()).max() > 0.1)


def test_the_overlay_keeps_uneven_timing_and_is_upright(tmp_path):
    times_s = [0, 0.04, 0.08, 0.48, 0.5, 1.3]
    path = write_clip(tmp_path / "clip.mp4", times_s=times_s, display=(180, False))
    headcam.render(headcam.analyze(path), tmp_path / "overlay.mp4")
    frames = read_clip(tmp_path / "overlay.mp4")
    assert [f.time_s for f in frames] == pytest.approx(times_s, abs=1e-4)
    assert {marker_corner(f.rgb) for f in frames} == {"bottom-right"}


@pytest.mark.parametrize("start_s", [0, 0.6])
def test_the_sound_stays_in_step(tmp_path, start_s):
    path = write_clip(tmp_path / "clip.mov", 50, beep_at_s=1.2)
    headcam.render(headcam.analyze(path, Settings(start_s=start_s, rate_hz=2)), tmp_path / "o.mp4")
    assert first_sound_s(tmp_path / "o.mp4") == pytest.approx(1.2 - start_s, abs=0.03)
    assert len(read_clip(tmp_path / "o.mp4")) == 50 - round(start_s * 25)


def test_each_box_is_drawn_in_its_parts_colour(tmp_path):
    Image.fromarray(read_clip(SAMPLE, end_s=0.01)[0].rgb).resize((1920, 1080)).save(
        tmp_path / "a.png"
    )
    result = headcam.analyze(tmp_path / "a.png")
    row = result.parts.filter(owner="partner", part="right_hand")
    headcam.render(replace(result, parts=row), tmp_path / "drawn")
    rgb = np.asarray(Image.open(tmp_path / "drawn/a.png.jpg"))
    edge = rgb[round(row["y2"].item()), round((row["x1"] + row["x2"]).item() / 2)]
    assert edge.tolist() == pytest.approx(COLOURS_RGB[Part.PARTNER_RIGHT], abs=40)


def test_an_odd_size_can_be_drawn(tmp_path):
    path = write_clip(tmp_path / "a.mkv", [numbered_picture(0)[:95, :127]] * 3, codec="ffv1")
    headcam.render(headcam.analyze(path), tmp_path / "o.mp4")
    assert [(f.width, f.height) for f in read_clip(tmp_path / "o.mp4")] == [(128, 96)] * 3


def test_the_recording_is_never_overwritten_or_mistaken(tmp_path):
    path = write_clip(tmp_path / "clip.mp4", 3)
    result = headcam.analyze(path)
    with pytest.raises(HeadcamError, match="the recording itself"):
        headcam.render(result, path)
    shutil.move(path, tmp_path / "moved.mp4")
    write_clip(path, 4)
    with pytest.raises(HeadcamError, match="--source"):
        headcam.render(result, tmp_path / "o.mp4")
    headcam.render(result, tmp_path / "o.mp4", source=tmp_path / "moved.mp4")
    assert len(read_clip(tmp_path / "o.mp4")) == 3
