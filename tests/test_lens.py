import json
from dataclasses import replace

import msgpack
import numpy as np
import pytest
from clips import write_clip
from hypothesis import given
from hypothesis import strategies as st

import headcam
from headcam import HeadcamError, Settings
from headcam.recording.calibration import lens_of
from headcam.recording.lens import ASSUMED_LENS, Lens

# A straight lens with a view of 90 degrees across 1600 pixels.
MATRIX = [[800, 0, 800], [0, 800, 600], [0, 0, 1]]
NEON_VIDEO = "Neon Scene Camera v1 ps1.mp4"
TOBII = {"focal-length": [800, 800], "radial-distortion": [0, 0, 0], "resolution": [1600, 1200]}
CORE = {"camera_matrix": MATRIX, "dist_coefs": [[0.0]] * 4, "resolution": [1600, 1200]}
FILES = {
    "calibration.bin": (NEON_VIDEO, b"\x01123456" + np.append(MATRIX, [0.0] * 20).tobytes()),
    "scene_camera.json": (
        "1a2b3c4d_0.0-12.5.mp4",
        json.dumps({"camera_matrix": MATRIX, "dist_coefs": [[0] * 8]}).encode("utf-8-sig"),
    ),
    "recording.g3": (
        "scenevideo.mp4",
        json.dumps({"scenecamera": {"camera-calibration": TOBII}}).encode(),
    ),
    "world.intrinsics": (
        "world.mp4",
        msgpack.packb({"version": 1, "(1600, 1200)": CORE | {"cam_type": "radial"}}),
    ),
}


def lens_beside(folder, video, name, content, pictures=1, **settings):
    (folder / name).write_bytes(content)
    (recording,) = headcam.find_recordings(write_clip(folder / video, pictures))
    return lens_of(recording, Settings(**settings))


@given(st.floats(10, 270))
def test_a_lens_has_the_view_that_it_was_given(fov_deg):
    assert Lens.from_fov(fov_deg).fov_deg == pytest.approx(fov_deg, abs=0.1)


def test_a_ball_at_the_edge_is_made_round():
    edge = np.array([0.5, 0])
    straight, fisheye = (Lens.from_fov(fov_deg).straightening(edge) for fov_deg in (90, 180))
    assert straight == pytest.approx(np.diag([0.5**0.5, 1]), abs=0.01)
    assert fisheye == pytest.approx(np.diag([np.pi / 2, 1]), abs=0.01)
    assert ASSUMED_LENS.straightening(edge) == pytest.approx(np.eye(2), abs=0.01)


@pytest.mark.parametrize("name", FILES)
def test_an_eye_trackers_calibration_is_used(tmp_path, name):
    lens = lens_beside(tmp_path, FILES[name][0], name, FILES[name][1])
    assert (lens.source, lens.fov_deg) == (name, 90)


def test_a_fisheye_calibration_has_its_own_model(tmp_path):
    content = msgpack.packb({"(1600, 1200)": CORE | {"cam_type": "fisheye"}})
    lens = lens_beside(tmp_path, "world.mp4", "world.intrinsics", content)
    assert lens.fov_deg == pytest.approx(np.degrees(2), abs=0.1)


def test_a_calibration_yields_to_the_user_and_describes_only_its_own_video(tmp_path):
    file = "calibration.bin", FILES["calibration.bin"][1]
    assert lens_beside(tmp_path, NEON_VIDEO, *file, fov_deg=70).fov_deg == 70
    assert lens_beside(tmp_path, NEON_VIDEO, *file, rotate_deg=90).fov_deg == 73.7
    assert lens_beside(tmp_path, "phone.mp4", *file) is ASSUMED_LENS
    cropped = [np.zeros((64, 64, 3), np.uint8)]
    assert lens_beside(tmp_path, NEON_VIDEO, *file, cropped) is ASSUMED_LENS


@pytest.mark.parametrize("name", FILES)
@pytest.mark.parametrize("kept", [0, 30])
def test_a_damaged_calibration_says_what_to_do(tmp_path, name, kept):
    with pytest.raises(HeadcamError, match=f"{name}.*--fov"):
        lens_beside(tmp_path, FILES[name][0], name, FILES[name][1][:kept])


@pytest.mark.parametrize("focal_px", [0, 1, -800, 1e200, np.inf, np.nan])
def test_a_senseless_calibration_is_refused(tmp_path, focal_px):
    content = bytes(7) + np.append(float(focal_px), np.zeros(20)).tobytes()
    with pytest.raises(HeadcamError, match="--fov"):
        lens_beside(tmp_path, NEON_VIDEO, "calibration.bin", content)


def test_the_result_says_which_lens_it_used(tmp_path):
    path, settings = write_clip(tmp_path / "a.mp4", 1), Settings()
    assert headcam.analyze(path, settings).run["lens"] == {"source": "assumed", "fov_deg": 110}
    given_fov = headcam.analyze(path, replace(settings, fov_deg=82))
    assert given_fov.run["lens"] == {"source": "fov", "fov_deg": 82}
