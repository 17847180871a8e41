"""Group scenes that are hard to follow. No network is trained on them."""

from dataclasses import replace

import numpy as np

from headcam.results.labels import Entry
from headcam.training.render.bodies import Bodies
from headcam.training.render.motion import Drift
from headcam.training.render.raster import Lens
from headcam.training.render.scene import Scene, random_light
from headcam.training.render.setup import Setup
from headcam.training.render.textures import Photos

EVENTS = 200
GLANCE_S, GLANCE_EVERY_S, LIGHT_EVERY_S = 0.35, 2.5, 5.0


class _Glances(Drift):
    """The wearer's head, which now and then turns fast to a new bearing."""

    def __init__(self, down_deg: float, rng: np.random.Generator) -> None:
        super().__init__([0, down_deg, 0], [4, 3, 4], rng)
        starts_s = np.cumsum(rng.uniform(0.5, 1.5, EVENTS) * GLANCE_EVERY_S)
        self.times_s = (starts_s[:, None] + [0, GLANCE_S]).ravel()
        self.left_deg = np.repeat(rng.normal(0, 38, EVENTS + 1), 2)[1:-1]

    def __call__(self, time_s: float) -> np.ndarray:
        left_deg = np.interp(time_s, self.times_s, self.left_deg)
        return np.asarray(super().__call__(time_s) + np.array([left_deg, 0, 0]))


class GroupScene(Scene):
    """Two to five partners. The wearer looks about, lamps switch, and one paces behind."""

    def __init__(self, bodies: Bodies, rng: np.random.Generator) -> None:
        fov_deg = rng.uniform(75, 125)
        lens = Lens(640, 360, fov_deg, float(np.interp(fov_deg, (90, 130), (1, 0.1))))
        setup = Setup(lens, int(rng.integers(2, 6)), table=rng.random() < 0.7, shutter_s=1 / 60)
        super().__init__(bodies, Photos(), setup, rng)
        wearer, *partners = self.cast.people
        x, y, z = np.transpose([p.between_eyes_m() - wearer.between_eyes_m() for p in partners])
        up_deg = np.degrees(np.arctan2(z, np.hypot(x, y))).mean()
        wearer.head_deg = _Glances(rng.uniform(3, 12) - up_deg, rng)
        self.lamps = [(random_light(rng), rng.choice([0.4, 0.7, 1.0, 1.3])) for _ in range(EVENTS)]
        self.walker = partners[-1]
        behind_m = min(person.skeleton.hips_m[1] for person in partners[:-1]) - 0.7
        self.walk_m = Drift([0, behind_m, self.walker.skeleton.hips_m[2]], [1.2, 0, 0], rng, 0.06)

    def at(self, time_s: float, file: str) -> tuple[np.ndarray, Entry]:
        self.light, exposure = self.lamps[int(time_s / LIGHT_EVERY_S + 0.5) % EVENTS]
        self.setup = replace(self.setup, exposure=exposure)
        step_m = self.walk_m(time_s) - self.walker.skeleton.hips_m
        self.walker.skeleton.hips_m = self.walker.skeleton.hips_m + step_m
        for wrist in self.walker.wrists_m.values():
            wrist.middle = wrist.middle + step_m
        return super().at(time_s, file)
