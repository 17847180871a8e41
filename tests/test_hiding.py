from dataclasses import replace

import av
import numpy as np
import pytest
from clips import SAMPLE, SAMPLE_LABELS, read_clip, write_clip
from PIL import Image

import headcam
from headcam import Settings
from headcam.outputs.hiding import Suspects
from headcam.results.labels import read_labels


def detail(rgb, box):
    x1, y1, x2, y2 = np.round(box).astype(int)
    return np.abs(np.diff(rgb[y1:y2, x1:x2].astype(float), 2, axis=0)).mean()


def test_heads_are_hidden_in_frames_that_the_analysis_skipped(tmp_path):
    result = headcam.analyze(SAMPLE, Settings(rate_hz=0.2, end_s=1.5))
    headcam.render(replace(result, parts=result.parts.clear()), tmp_path / "o.mp4", blur_heads=True)
    pairs = zip(read_clip(SAMPLE, end_s=1.5), read_clip(tmp_path / "o.mp4"), strict=True)
    for (plain, hidden), entry in zip(pairs, read_labels(SAMPLE_LABELS), strict=False):
        head, hand = entry.heads[0].box, entry.hands[0].box
        assert detail(hidden.rgb, head) < 0.3 * detail(plain.rgb, head)
        assert detail(hidden.rgb, hand) > 0.7 * detail(plain.rgb, hand)


def test_a_head_too_distant_to_be_reported_is_hidden(tmp_path):
    picture = Image.new("RGB", (4480, 2520), "grey")
    picture.paste(Image.fromarray(read_clip(SAMPLE, end_s=0.01)[0].rgb))
    picture.save(tmp_path / "a.png", compress_level=1)
    result = headcam.analyze(tmp_path / "a.png")
    headcam.render(replace(result, parts=result.parts.clear()), tmp_path / "o", blur_heads=True)
    head, hidden = read_labels(SAMPLE_LABELS)[0].heads[0].box, Image.open(tmp_path / "o/a.png.jpg")
    assert detail(np.asarray(hidden), head) < 0.3 * detail(np.asarray(picture), head)


def test_a_still_has_its_head_and_its_name_hidden(tmp_path):
    Image.fromarray(read_clip(SAMPLE, end_s=0.01)[0].rgb).save(tmp_path / "a.png")
    result, pictures = headcam.analyze(tmp_path / "a.png"), []
    for name, blur_heads in [("Sam", True), ("Kim", True), ("Kim", False)]:
        headcam.render(
            headcam.edit_people(result, {1: name}), tmp_path / "o", blur_heads=blur_heads
        )
        pictures.append(np.asarray(Image.open(tmp_path / "o/a.png.jpg")))
    assert (pictures[0] == pictures[1]).all()
    assert (pictures[1] != pictures[2]).any()
    (tmp_path / "o/a.png.jpg").rename(tmp_path / "o/b.png.jpg")
    with pytest.raises(headcam.HeadcamError, match="would not be hidden"):
        headcam.render(result, tmp_path / "o", blur_heads=True)


@pytest.mark.parametrize("keep_sound", [False, True])
def test_the_sound_is_dropped_unless_asked_for(tmp_path, keep_sound):
    result = headcam.analyze(write_clip(tmp_path / "clip.mov", 5, beep_at_s=0.1))
    headcam.render(result, tmp_path / "o.mp4", blur_heads=True, keep_sound=keep_sound)
    with av.open(str(tmp_path / "o.mp4")) as container:
        assert len(container.streams.audio) == keep_sound


def test_a_missed_head_is_bridged_where_the_camera_takes_it():
    camera = np.outer(np.arange(30), [0.05, 0])
    box = np.array([[0.1, 0.4, 0.2, 0.5]])
    suspects = Suspects(
        {i: i for i in range(30)}, np.arange(30) / 10, camera, np.array([0]), box, np.ones(1)
    )
    noise = np.random.default_rng(0).integers(0, 255, (200, 200, 3), np.uint8)
    soon, late, unsearched = noise.copy(), noise.copy(), noise.copy()
    for rgb, frame in ((soon, 8), (late, 12), (unsearched, 99)):
        suspects.hide(rgb, frame)
    assert detail(soon, [100, 80, 120, 100]) < 2 < detail(soon, [20, 80, 40, 100])
    assert (late == noise).all()
    assert detail(unsearched, [0, 0, 200, 200]) == 0
