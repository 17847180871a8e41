import os
import subprocess
import sys
import threading

import numpy as np
import pytest
from clips import SAMPLE, SAMPLE_LABELS, overwrite_packets, read_clip, write_clip
from PIL import Image, ImageOps

import headcam
from headcam import HeadcamError, Settings, analysis, workers
from headcam.angles import MIRROR_SIGNS, between_deg, rotations


def use_cores(monkeypatch, cores):
    for module in (workers, analysis):
        monkeypatch.setattr(module, "worker_count", lambda: cores)


def test_the_sample_clip_is_analysed_well(sample_result):
    scores = headcam.evaluate(sample_result, SAMPLE_LABELS)
    assert (scores.frames, scores.frames_left_out) == (sample_result.frames.height, 0)
    assert scores.hand_with_owner_and_side.f1 > 0.9
    assert scores.head.f1 > 0.9


def test_the_tables_keep_the_contract(sample_result):
    parts = sample_result.parts
    assert set(parts["owner", "part"].unique().iter_rows()) == {
        *((owner, f"{side}_hand") for owner in ("wearer", "partner") for side in ("left", "right")),
        ("partner", "head"),
    }
    assert not parts.filter(owner="wearer")["frame", "part"].is_duplicated().any()
    assert parts["probability"].is_between(0, 1, closed="right").all()
    assert ((parts["x1"] >= 0) & (parts["x1"] < parts["x2"]) & (parts["x2"] <= 640)).all()
    assert parts["time_s"].to_numpy() == pytest.approx(parts["frame"].to_numpy() / 30)


def test_the_partner_has_one_number_a_pose_and_a_face(sample_result):
    people = sample_result.parts["owner", "person"].unique().sort("owner")
    assert people.rows() == [("partner", 1), ("wearer", None)]
    heads = sample_result.parts.filter(part="head")
    assert heads["yaw_deg", "pitch_deg", "roll_deg", "yaw_class"].null_count().row(0) == (0,) * 4
    assert heads["face_visible"].all()
    assert ((heads["y1"] < heads["face_y1"]) & (heads["face_y2"] <= heads["y2"])).all()
    assert sample_result.parts.filter(part="left_hand")["face_visible"].is_null().all()


def test_a_mirrored_or_tilted_picture_gives_the_pose_to_match(tmp_path):
    picture = Image.fromarray(read_clip(SAMPLE, end_s=0.01)[0].rgb)
    for name, view in zip(
        "abc", [picture, ImageOps.mirror(picture), picture.rotate(-20)], strict=True
    ):
        view.save(tmp_path / f"{name}.png")
    heads = headcam.analyze(tmp_path).parts.filter(part="head")
    plain, mirrored, tilted = rotations(heads["yaw_deg", "pitch_deg", "roll_deg"].to_numpy())
    assert between_deg(mirrored, plain * MIRROR_SIGNS) < 2 < between_deg(mirrored, plain)
    assert between_deg(tilted, rotations(np.array([0, 0, 20])) @ plain) < 12


@pytest.mark.parametrize("cores", [1, 5])
def test_the_number_of_cores_changes_nothing(sample_result, monkeypatch, cores):
    use_cores(monkeypatch, cores)
    assert headcam.analyze(SAMPLE).parts.equals(sample_result.parts)


def test_a_clip_stored_mirrored_and_turned_gives_the_same_hands(tmp_path):
    stored = [np.rot90(frame.rgb[:, ::-1]).copy() for frame in read_clip(SAMPLE, end_s=1)]
    result = headcam.analyze(write_clip(tmp_path / SAMPLE.name, stored, display=(-90, True)))
    assert headcam.evaluate(result, SAMPLE_LABELS).hand_with_owner_and_side.f1 > 0.85


@pytest.mark.parametrize("cores", [2, 8])
def test_damaged_frames_have_no_parts_and_the_rest_do(tmp_path, monkeypatch, cores):
    use_cores(monkeypatch, cores)
    path = write_clip(tmp_path / SAMPLE.name, [frame.rgb for frame in read_clip(SAMPLE, end_s=1.3)])
    overwrite_packets(path, [13, 14])
    result = headcam.analyze(path)
    usable = set(result.frames.filter(status="ok")["frame"])
    assert set(result.parts["frame"]) == usable
    assert {0, 9, 20, 38} <= usable
    assert 19 not in usable
    assert headcam.evaluate(result, SAMPLE_LABELS).hand_with_owner_and_side.f1 > 0.85


def test_a_view_without_people_has_frames_but_no_parts(tmp_path):
    result = headcam.analyze(write_clip(tmp_path / "empty.mp4", 20))
    assert (result.frames.height, result.parts.height) == (20, 0)


def test_a_still_gets_one_answer_whatever_its_neighbours(tmp_path):
    for name, frame in zip("ac", read_clip(SAMPLE, rate_hz=1, end_s=2), strict=True):
        Image.fromarray(frame.rgb).save(tmp_path / f"{name}.png")
    (tmp_path / "b.png").write_bytes(b"broken")
    together, alone = headcam.analyze(tmp_path), headcam.analyze(tmp_path / "c.png")
    assert together.frames["status"].to_list() == ["ok", "unreadable", "ok"]
    assert together.frames["time_s"].null_count() == 3
    assert alone.parts.height >= 4
    numbers = "frame", "person", "tracked_person"
    assert together.parts.filter(frame=2).drop(numbers).equals(alone.parts.drop(numbers))


def test_frames_seconds_apart_get_the_answers_of_stills(tmp_path):
    sparse = headcam.analyze(SAMPLE, Settings(rate_hz=0.5))
    for frame in read_clip(SAMPLE, rate_hz=0.5):
        Image.fromarray(frame.rgb).save(tmp_path / f"{frame.index:03}.png")
    stills = headcam.analyze(tmp_path)
    assert sparse.parts["owner", "part"].equals(stills.parts["owner", "part"])
    assert sparse.parts["x1"].to_numpy() == pytest.approx(stills.parts["x1"].to_numpy(), abs=4)


def test_progress_rises_to_the_end_of_the_chosen_time():
    shares = []
    headcam.analyze(SAMPLE, Settings(start_s=1, end_s=2), shares.append)
    assert shares == pytest.approx(np.arange(30) / 30)


def test_a_failing_caller_leaves_no_thread_behind():
    with pytest.raises(ZeroDivisionError):
        headcam.analyze(SAMPLE, on_progress=lambda share: 1 / 0)
    assert not [thread for thread in threading.enumerate() if thread.name.startswith("headcam")]


@pytest.mark.parametrize(
    "settings",
    [
        {"rate_hz": 0},
        {"start_s": -1},
        {"start_s": 2, "end_s": 1},
        {"rotate_deg": 45},
        {"fov_deg": 0},
    ],
)
def test_senseless_settings_are_refused(settings):
    with pytest.raises(HeadcamError, match="give"):
        Settings(**settings)


def test_a_start_after_the_end_of_the_video_is_an_error():
    with pytest.raises(HeadcamError, match="earlier start"):
        headcam.analyze(SAMPLE, Settings(start_s=100))


def test_import_is_quiet_and_no_public_name_needs_pytorch(tmp_path):
    probe = (
        "import sys, headcam; assert not {'numpy', 'polars'} & set(sys.modules);"
        "[getattr(headcam, name) for name in headcam.__all__]; assert 'torch' not in sys.modules"
    )
    env = os.environ | {"HOME": str(tmp_path)}
    done = subprocess.run([sys.executable, "-c", probe], env=env, capture_output=True)
    assert (done.returncode, done.stdout, done.stderr) == (0, b"", b"")
    assert not any(tmp_path.iterdir())


def test_an_analysis_leaves_no_trace_of_telemetry(tmp_path):
    probe = "import sys, headcam; headcam.analyze(sys.argv[1], headcam.Settings(end_s=0.1))"
    env = {"HOME": str(tmp_path), "PATH": os.environ["PATH"]}
    subprocess.run([sys.executable, "-c", probe, SAMPLE], env=env, check=True)
    assert not list(tmp_path.rglob("*onnxruntime*"))
