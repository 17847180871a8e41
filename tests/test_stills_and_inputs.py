from pathlib import Path

import numpy as np
import pytest
from clips import marker_corner, numbered_picture
from PIL import ExifTags, Image

from headcam import HeadcamError, Settings, find_recordings
from headcam.recording.stills import read_stills


def read(*paths, **settings):
    return list(read_stills(paths, Settings(**settings), lambda *size: size))


# Where the EXIF standard shows the stored top-left corner.
@pytest.mark.parametrize("suffix", ["jpg", "png", "webp"])
@pytest.mark.parametrize(
    ("tag", "corner", "width"),
    [(1, "top-left", 128), (2, "top-right", 128), (6, "top-right", 96), (7, "bottom-right", 96)],
)
def test_stills_obey_their_exif_orientation(tmp_path, suffix, tag, corner, width):
    exif = Image.Exif()
    exif[ExifTags.Base.Orientation] = tag
    Image.fromarray(numbered_picture(0)).save(tmp_path / f"a.{suffix}", exif=exif)
    (frame,) = read(tmp_path / f"a.{suffix}")
    assert (marker_corner(frame.rgb), frame.width, frame.time_s) == (corner, width, None)


@pytest.mark.parametrize(
    ("white", "dtype"), [(65535, np.uint16), (4095, np.uint16), (1, np.float32)]
)
def test_deep_grey_is_not_clipped(tmp_path, white, dtype):
    Image.fromarray((np.array([[0, 0.4, 1]]) * white).astype(dtype)).save(tmp_path / "a.tif")
    assert read(tmp_path / "a.tif")[0].rgb[0].tolist() == [[0] * 3, [102] * 3, [255] * 3]


def test_a_broken_still_keeps_its_row(tmp_path):
    Image.fromarray(numbered_picture(0)).save(tmp_path / "b.jpg")
    (tmp_path / "a.jpg").write_bytes((tmp_path / "b.jpg").read_bytes()[:1500])
    frames = read(tmp_path / "a.jpg", tmp_path / "b.jpg", rotate_deg=90)
    assert [(f.index, f.status, f.width) for f in frames] == [
        (0, "unreadable", None),
        (1, "ok", 96),
    ]


def test_a_folder_gives_its_stills_and_each_video_below_it(tmp_path):
    study = tmp_path / "study"
    for name in ["b.JPG", "a.png", "._a.png", "notes.txt", "one/x.MP4", "two/x.mp4", "two/c.jpg"]:
        (study / name).parent.mkdir(parents=True, exist_ok=True)
        (study / name).touch()
    (study / "two/loop").symlink_to(study)
    found = {r.name: [still.name for still in r.stills] for r in find_recordings(study)}
    assert found == {
        Path("study"): ["a.png", "b.JPG"],
        Path("one/x"): [],
        Path("two"): ["c.jpg"],
        Path("two/x"): [],
    }


def test_our_own_overlays_are_not_recordings(tmp_path):
    (tmp_path / "results/a/overlay").mkdir(parents=True)
    for name in ["a.mp4", "results/a/run.json", "results/a/overlay.mp4", "results/a/overlay/b.jpg"]:
        (tmp_path / name).touch()
    assert [recording.name for recording in find_recordings(tmp_path)] == [Path("a")]


@pytest.mark.parametrize(("name", "fault"), [("", "holds no video"), ("gone", "No such file")])
def test_nothing_to_analyse_is_an_error(tmp_path, name, fault):
    with pytest.raises(HeadcamError, match=fault):
        find_recordings(tmp_path / name)
