"""A dressed person who keeps moving, and what their hands hold."""

from dataclasses import dataclass, replace

import numpy as np

from headcam.training.render import props
from headcam.training.render.bodies import Bodies
from headcam.training.render.looks import dressed
from headcam.training.render.motion import Drift, heading
from headcam.training.render.pose import SIDES, Arm, Skeleton
from headcam.training.render.raster import Mesh
from headcam.training.render.textures import Textures


@dataclass(frozen=True)
class Posture:
    hips_m: float
    hip_deg: float
    knee_deg: float


STANDING, SEATED, ON_FLOOR = Posture(0.92, 3, 5), Posture(0.56, 82, 85), Posture(0.14, 85, 15)


class Person:
    def __init__(
        self,
        bodies: Bodies,
        number: int,
        *,
        textures: Textures,
        rng: np.random.Generator,
        place_m: np.ndarray,
        facing_deg: float,
        posture: Posture,
        lean_deg: float,
        scale: float = 1.0,
        tone: float | None = None,
        gloved: bool | None = None,
        long_sleeves: bool = False,
    ) -> None:
        index = int(rng.integers(len(bodies.vertices_m)))
        self.mesh = dressed(bodies, index, number, textures, rng, tone, gloved, long_sleeves)
        self.skeleton, self.scale = Skeleton(bodies, index, scale), scale
        self.skeleton.hips_m = np.append(place_m[:2], posture.hips_m * scale)
        self.trunk_deg = Drift([facing_deg, lean_deg], [5, 3], rng, 0.15)
        self.legs_deg = rng.normal([posture.hip_deg, posture.knee_deg, 6], [8, 8, 8], (2, 3))
        self.head_deg = Drift([facing_deg, 12, 0], [28, 14, 8], rng, 0.15)
        self.arms_deg = [Drift([50, -8, 0, 6], [38, 16, 10, 4], rng, 0.25) for _ in SIDES]
        self.elbows_out = rng.uniform(0.1, 1.2, 2)
        self.curls_deg = [Drift(_random_grasp_deg(rng), 7, rng, 0.4) for _ in SIDES]
        self.held = [props.thing(textures, rng) if rng.random() < 0.45 else None for _ in SIDES]
        self.wrists_m: dict[int, Drift] = {}
        self.lowest_wrists_m = [0.04, 0.04]
        self._pose_trunk(0.0)

    def in_own_axes(self, left_m: float, ahead_m: float, up_m: float) -> np.ndarray:
        """A place in the world, measured from the base of the neck."""
        offset = np.array([left_m, -ahead_m, up_m]) * self.scale
        return np.asarray(self.skeleton.place("neck01") + self.skeleton.turns[0] @ offset)

    def between_eyes_m(self) -> np.ndarray:
        eyes = [self.skeleton.bodies.bone(f"eye.{side}") for side, _ in SIDES]
        return np.asarray(self.skeleton.solved()[1][eyes].mean(axis=0))

    def head_turn(self) -> np.ndarray:
        return self.skeleton.turns[self.skeleton.bodies.bone("neck03")]

    def at(self, time_s: float) -> list[Mesh]:
        self._pose_trunk(time_s)
        held = []
        for i, (side, sign) in enumerate(SIDES):
            pronation, flex, deviation, fan = self.arms_deg[i](time_s)
            wrist = np.maximum(
                self.wrists_m[i](time_s), [-np.inf, -np.inf, self.lowest_wrists_m[i]]
            )
            curls = np.clip(self.curls_deg[i](time_s), -12, 85)
            arm = Arm(wrist, self.elbows_out[i], min(pronation, 100), flex, deviation, curls, fan)
            self.skeleton.reach(side, sign, arm)
            if (thing := self.held[i]) is not None:
                held.append(props.moved(thing, *self.skeleton.grip(side, sign)))
        vertices = self.skeleton.skinned(self.mesh.vertices_m * np.float32(self.scale))
        return [replace(self.mesh, vertices_m=vertices), *held]

    def _pose_trunk(self, time_s: float) -> None:
        facing_deg, lean_deg = self.trunk_deg(time_s)
        self.skeleton.stand(facing_deg, lean_deg, self.legs_deg)
        left, down, roll = self.head_deg(time_s)
        self.skeleton.set("neck01", heading((left + facing_deg) / 2, (down + lean_deg) / 2))
        self.skeleton.set("neck03", heading(left, down, roll))


def _random_grasp_deg(rng: np.random.Generator) -> np.ndarray:
    curls = rng.uniform(-5, 70) + np.linspace(-1, 1, 5) * rng.uniform(0, 18)
    if rng.random() < 0.12:  # pointing
        curls = np.array([40, -5, 75, 80, 80])
    return np.asarray(curls)
