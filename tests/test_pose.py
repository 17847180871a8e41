import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.spatial.transform import Rotation

from headcam.angles import MIRROR_SIGNS, angles_deg, between_deg, facing, rotations, wrapped_deg
from headcam.scene.pose import Readings, class_probabilities, poses_over_time
from headcam.vision.crops import moved_box, warped

ANGLES = st.tuples(st.floats(-179, 179), st.floats(-85, 85), st.floats(-179, 179)).map(np.array)
READ_S = np.arange(40) / 10


def readings(yaw_deg, error_deg=5.0):
    count = len(yaw_deg)
    return Readings(
        rotations(np.outer(yaw_deg, [1, 0, 0])),
        np.full(count, error_deg),
        np.full(count, 3.0),
        np.tile([0.1, 0.3, 0.9, 1.0], (count, 1)),
        np.full((count, 5), np.nan),
    )


def followed(yaw_deg, wanted_s=READ_S):
    return poses_over_time(readings(yaw_deg), READ_S, wanted_s)


@given(ANGLES)
def test_angles_are_intrinsic_yxz_and_come_back(angles):
    rotation = rotations(angles)
    expected = Rotation.from_euler("YXZ", angles * [1, -1, 1], degrees=True).as_matrix()
    assert rotation == pytest.approx(expected)
    assert angles_deg(rotation) == pytest.approx(angles, abs=1e-6)
    assert angles_deg(rotation * MIRROR_SIGNS) == pytest.approx(angles * [-1, 1, -1], abs=1e-6)


def test_the_signs_keep_the_contract():
    nose, crown = np.array([0, 0, -1]), np.array([0, -1, 0])
    yaw, pitch, roll = rotations(30 * np.eye(3))
    assert (yaw @ nose)[0] < 0  # to the picture's left
    assert (pitch @ nose)[1] < 0  # up
    assert (roll @ crown)[0] > 0  # clockwise


@given(st.floats(-2, 2), st.floats(-2, 2))
def test_facing_a_line_of_sight_is_the_least_turn(right, down):
    sight = np.array([right, down, 1]) / np.linalg.norm([right, down, 1])
    assert facing(sight) @ sight == pytest.approx([0, 0, 1], abs=1e-9)
    least_deg = np.degrees(np.arccos(sight[2]))
    assert between_deg(facing(sight), np.eye(3)) == pytest.approx(least_deg, abs=1e-4)


@pytest.mark.parametrize(
    ("yaw_deg", "expected"),
    [(0, 0), (22, 0), (23, 45), (-59, -45), (-61, -75), (104, 75), (106, None), (-180, None)],
)
def test_a_still_gets_the_class_of_its_yaw(yaw_deg, expected):
    poses = poses_over_time(readings([yaw_deg]), np.zeros(1), np.zeros(1))
    assert wrapped_deg(poses.angles_deg[0] - [yaw_deg, 0, 0]) == pytest.approx(0, abs=1e-6)
    assert poses.yaw_class == pytest.approx([np.nan if expected is None else expected], nan_ok=True)
    assert poses.face_visible == (expected is not None)
    assert np.isfinite(poses.face_box).all() == (expected is not None)


@given(st.floats(-180, 180), st.floats(1, 90))
def test_class_probabilities_are_a_distribution_that_mirrors(yaw_deg, error_deg):
    plain, mirrored = class_probabilities(readings([yaw_deg, -yaw_deg], error_deg))
    assert plain.sum() == pytest.approx(1)
    assert plain == pytest.approx(mirrored[[4, 3, 2, 1, 0, 5]], abs=1e-3)


def test_noise_and_a_stray_reading_are_smoothed_away():
    yaw_deg = np.random.default_rng(0).normal(40, 4, len(READ_S))
    noise_deg, yaw_deg[20] = yaw_deg.std(), -150
    poses = followed(yaw_deg)
    assert set(poses.yaw_class) == {45}
    assert poses.angles_deg[:, 0].std() < 0.7 * noise_deg


@pytest.mark.parametrize("speed_deg_per_s", [30, 150])
def test_a_steady_turn_has_no_lag_all_round_the_circle(speed_deg_per_s):
    wanted_s = np.arange(117) / 30
    poses = followed(speed_deg_per_s * READ_S, wanted_s)
    assert np.abs(wrapped_deg(poses.angles_deg[:, 0] - speed_deg_per_s * wanted_s)).max() < 2


def test_a_sudden_turn_stays_sudden():
    yaw_deg = np.where(READ_S < 2, 0, 80)
    poses = followed(yaw_deg)
    assert poses.angles_deg[:, 0] == pytest.approx(yaw_deg, abs=2)
    assert poses.yaw_class.tolist() == [0] * 20 + [75] * 20


def test_the_class_does_not_flicker_at_an_edge_and_the_yaw_agrees_with_it():
    yaw_deg = np.random.default_rng(0).normal(23, 3, len(READ_S))
    poses = followed(yaw_deg, np.arange(117) / 30)
    assert np.count_nonzero(np.diff(poses.yaw_class)) <= 2 < np.diff(yaw_deg > 22.5).sum() / 3
    assert ((poses.angles_deg[:, 0].round(1) > 22.5) == (poses.yaw_class == 45)).all()


@given(st.floats(0.1, 2), st.floats(-180, 180))
def test_a_warp_moves_pixels_and_boxes_alike(scale, turn_deg):
    picture, box = np.zeros((400, 500), np.float32), np.array([200.0, 100, 260, 180])
    picture[100:180, 200:260] = 1
    linear = scale * rotations(np.array([0, 0, turn_deg]))[:2, :2]
    warp = np.column_stack([linear, [110, 120] - linear @ [230, 140]])
    moved = warped(picture, warp, (240, 240))
    middle = np.average(np.mgrid[:240, :240][::-1] + 0.5, axis=(1, 2), weights=moved)
    assert middle == pytest.approx(moved_box(box, warp).reshape(2, 2).mean(axis=0), abs=0.3)
