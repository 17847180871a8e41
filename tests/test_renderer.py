"""These need the training extra."""

from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

pytest.importorskip("anny")

from headcam.boxes import centres
from headcam.parts import Part
from headcam.training.render.bodies import load_bodies
from headcam.training.render.cast import CAMERA_AXES, Cast
from headcam.training.render.marks import head_angles
from headcam.training.render.motion import heading
from headcam.training.render.pose import Arm, Skeleton
from headcam.training.render.raster import Lens
from headcam.training.render.scene import Scene
from headcam.training.render.setup import Setup, Stance, random_setup
from headcam.training.render.textures import Photos, Textures

SMALL_WIDE_LENS = Lens(160, 120, 120, 0.5)


@pytest.fixture(scope="module")
def bodies(tmp_path_factory):
    return load_bodies(tmp_path_factory.mktemp("bodies") / "bodies.npz", count=3)


@given(st.floats(-1, 1), st.floats(-1, 1), st.floats(50, 110), st.floats(0.05, 1))
def test_a_lens_projects_its_own_rays_back(across, down, fov_deg, straightness):
    lens = Lens(400, 300, fov_deg, straightness)
    projected = lens.project(2 * lens.ray(across, down)[None])[0]
    assert projected == pytest.approx([200 + 200 * across, 150 + 150 * down, 2], abs=1e-3)


@pytest.mark.parametrize(("side", "sign"), [("L", 1), ("R", -1)])
def test_a_wrist_goes_where_it_is_sent_with_the_palm_down(bodies, side, sign):
    skeleton = Skeleton(bodies, 0, 1.0)
    skeleton.stand(0, 0, np.zeros((2, 3)))
    target = skeleton.place(f"upperarm01.{side}") + np.array([0, -0.3, -0.2])
    skeleton.reach(side, sign, Arm(target, 0.2, 85, 0, 0, np.zeros(5), 5))
    assert skeleton.place(f"wrist.{side}") == pytest.approx(target, abs=5e-3)
    assert skeleton.grip(side, sign)[0][2, 1] < -0.7


def test_rendered_sides_are_each_persons_own(bodies):
    places = {part: [] for part in Part}
    for seed in range(25):
        setup = Setup(SMALL_WIDE_LENS, partners=1)
        rgb, entry = Scene(bodies, Photos(), setup, np.random.default_rng(seed)).at(0, "a")
        assert rgb.shape == (120, 160, 3)
        for mark in entry.marks:
            places[mark.parts[0]].append(centres(np.array(mark.box)))
    x, y = np.transpose([np.mean(places[part], axis=0) for part in Part])
    assert x[Part.WEARER_LEFT] < x[Part.WEARER_RIGHT]
    assert x[Part.PARTNER_LEFT] > x[Part.PARTNER_RIGHT]
    assert y[Part.HEAD] < y[Part.PARTNER_LEFT] < y[Part.WEARER_LEFT]


@given(st.floats(-179, 179), st.floats(-80, 80), st.floats(-60, 60), st.floats(-70, 70))
def test_head_angles_are_against_the_line_of_sight(right_deg, up_deg, roll_deg, bearing_deg):
    """Seen from in front, a head that turns to its own right faces the picture's left."""
    head = heading(bearing_deg + 180 - right_deg, -up_deg, roll_deg)
    place_m = heading(bearing_deg, 0) @ [0, -2, 0]
    angles = head_angles(CAMERA_AXES.T @ head, place_m @ CAMERA_AXES)
    assert list(angles.values()) == pytest.approx([right_deg, up_deg, roll_deg], abs=0.1)


def test_positive_roll_is_clockwise_in_the_picture():
    head = CAMERA_AXES.T @ heading(180, 0, 20)
    crown_right, _, _ = head @ [0, 0, 1]
    assert crown_right > 0
    assert head_angles(head, np.array([0.0, 0, 1]))["roll_deg"] == pytest.approx(20)


@pytest.mark.parametrize("seed", range(6))
def test_a_partner_behind_a_toddler_reaches_past_it(bodies, seed):
    setup = Setup(SMALL_WIDE_LENS, 1, Stance.BEHIND, table=False, wearer_scale=0.55)
    rng = np.random.default_rng(seed)
    cast = Cast(bodies, setup, Textures(Photos(), rng), rng)
    adult, camera_m = cast.people[1], cast.camera(0)[1]
    adult.at(0)
    assert adult.skeleton.hips_m[1] > camera_m[1]
    assert min(adult.skeleton.place(f"wrist.{side}")[1] for side in "LR") < camera_m[1]


def test_a_given_skin_tone_changes_nothing_else(bodies):
    (light, light_labels), (dark, dark_labels) = (
        Scene(
            bodies, Photos(), Setup(SMALL_WIDE_LENS, 2, skin_tone=tone), np.random.default_rng(1)
        ).at(0, "a")
        for tone in (0, 1)
    )
    assert light_labels == dark_labels
    assert light_labels.marks
    assert light.mean() > dark.mean()


def test_people_keep_their_numbers_and_turn_smoothly_in_a_clip(bodies):
    yaws_deg = []
    for seed in range(8):
        rng = np.random.default_rng(seed)
        setup = replace(random_setup(rng), lens=SMALL_WIDE_LENS, partners=3)
        scene = Scene(bodies, Photos(), setup, rng)
        now, later = (
            {head.person: head.yaw_deg for head in scene.at(time_s, "a")[1].heads}
            for time_s in (0, 0.02)
        )
        yaws_deg += [(now[person], later[person]) for person in now.keys() & later.keys()]
    turns_deg = np.abs((np.diff(yaws_deg) + 180) % 360 - 180)
    assert len(turns_deg) > 5
    assert 0 < np.median(turns_deg) < 5
