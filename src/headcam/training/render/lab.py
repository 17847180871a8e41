"""The lab of Lee et al. (2014): white walls and coats, three toys, and a toddler's view."""

from dataclasses import replace

import numpy as np

from headcam.training.render import props
from headcam.training.render.bodies import Bodies
from headcam.training.render.cast import Cast
from headcam.training.render.motion import Drift, heading, unit
from headcam.training.render.person import SEATED, Person
from headcam.training.render.pose import SIDES
from headcam.training.render.raster import Lens, Light, Mesh
from headcam.training.render.scene import Scene
from headcam.training.render.setup import Mount, Setup
from headcam.training.render.textures import Photos, Textures

TOY_COLOURS = np.array([(205, 40, 45), (40, 160, 70), (40, 70, 200)])


class _LabTextures(Textures):
    def pattern(self) -> int:
        return self._add(self.rng.choice(TOY_COLOURS) * self._noise(0.05, (8, 8))[..., None])

    def cloth(self) -> int:
        """Creased, which gives a sleeve its edges."""
        return self.mottled(0.16, (22, 7))

    def surface(self) -> int:
        return self.mottled(0.005)


class _LabCast(Cast):
    """The two sit face to face, and their hands roam over the table."""

    def __init__(
        self, bodies: Bodies, setup: Setup, textures: Textures, rng: np.random.Generator
    ) -> None:
        super().__init__(bodies, setup, textures, rng)
        self.table_size_m = np.array([1.4, 0.62])
        self.middle_m = np.array([0, -0.45, self.table_m])
        self.wearer.head_deg = Drift([0, 22, 0], [14, 10, 5], rng, 0.3)
        for person, (apart_m, ahead_m) in zip(
            self.people, [(0.14, 0.36), (0.17, 0.64)], strict=True
        ):
            for i, (_, sign) in enumerate(SIDES):
                left_m = sign * apart_m * (1 if person is self.wearer else -1)
                middle_m = [left_m, -ahead_m, self.table_m + 0.08]
                person.wrists_m[i] = Drift(middle_m, [0.07, 0.06, 0.06], rng, 0.3)
                person.lowest_wrists_m[i] = self.table_m + 0.05

    def _around(self, number: int) -> Person:
        posture = replace(SEATED, hips_m=self.table_m - 0.2)
        person = self._person(
            number, place_m=np.array([0, -1.02]), facing_deg=180, posture=posture, lean_deg=10
        )
        person.head_deg = Drift(person.head_deg.middle, [20, 8, 5], self.rng, 0.15)
        self._place_partners_hands(person, at_table=True)
        return person


class LabScene(Scene):
    texture_kind, cast_kind = _LabTextures, _LabCast

    def __init__(self, bodies: Bodies, rng: np.random.Generator) -> None:
        lens = Lens(720, 480, fov_deg=90, straightness=0.8)
        setup = Setup(
            lens,
            partners=1,
            mount=Mount.FOREHEAD,
            wearer_scale=0.7,
            shutter_s=1 / 60,
            gloved=False,
            long_sleeves=True,
        )
        super().__init__(bodies, Photos(), setup, rng)
        self.light = Light(unit(np.array([0, 0.5, 0.8])), np.full(3, 0.3), 0.7, 0.03, 0.1)

    def _furniture(self) -> list[Mesh]:
        cast, white = self.cast, self.textures.surface()
        room = replace(props.lump(props.ROOM_RADIUS_M, (1, 1), white), lit=False)
        toys = [
            props.moved(
                props.thing(self.textures, self.rng),
                heading(self.rng.uniform(0, 360), 0),
                cast.middle_m + np.append(self.rng.uniform(-0.3, 0.3, 2) * cast.table_size_m, 0.03),
            )
            for _ in TOY_COLOURS
        ]
        return [props.level(cast.middle_m, cast.table_size_m, white, 1), room, *toys]
