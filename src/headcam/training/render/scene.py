"""A random first-person scene that can be drawn, with exact labels, at any moment."""

from dataclasses import dataclass, replace

import cv2
import numpy as np

from headcam.results.labels import Entry, Hand, Mark
from headcam.training.render import props
from headcam.training.render.bodies import Bodies
from headcam.training.render.looks import TAGS_PER_PERSON
from headcam.training.render.motion import Drift, X, Y, Z, heading, unit
from headcam.training.render.person import ON_FLOOR, SEATED, STANDING, Person
from headcam.training.render.pose import SIDES
from headcam.training.render.raster import Lens, Light, Mesh, draw
from headcam.training.render.textures import Photos, Textures

SUPERSAMPLING = 1.5
# Columns: right, down and forward for a camera that faces -Y.
CAMERA_AXES = np.stack([-X, -Z, -Y], axis=1)
# A part that shows less than this area, or this many pixels, is labelled `ignore`.
MIN_HAND_M2, MIN_HEAD_M2, MIN_PIXELS = 0.0006, 0.003, 16


@dataclass(frozen=True)
class Setup:
    lens: Lens
    partners: int
    steep: bool = False  # looking down at one's own work, not across at others
    table: bool = True
    round_image: bool = False
    on_chest: bool = False
    wearer_scale: float = 1.0  # about 0.55 gives a toddler's height and reach


def random_setup(rng: np.random.Generator) -> Setup:
    partners = int(rng.choice(6, p=[0.34, 0.33, 0.12, 0.1, 0.07, 0.04]))
    kind = rng.choice(["narrow", "wide", "round"], p=[0.3, 0.47, 0.23])
    size_px = (448, 252) if rng.random() < 0.75 else (400, 300)
    lens = {
        "narrow": Lens(*size_px, rng.uniform(50, 85), 1.0),
        "wide": Lens(*size_px, rng.uniform(85, 125), rng.uniform(0.3, 0.9)),
        "round": Lens(340, 340, rng.uniform(105, 150), rng.uniform(0.05, 0.5)),
    }[kind]
    steep = rng.random() < (0.12 if partners else 0.7)
    return Setup(
        lens,
        partners,
        steep,
        table=rng.random() < 0.7,
        round_image=kind == "round" and rng.random() < 0.8,
        on_chest=not steep and rng.random() < 0.12,
        wearer_scale=rng.uniform(0.5, 0.7) if rng.random() < 0.1 else 1.0,
    )


class Scene:
    """The wearer stands at the origin, facing -Y."""

    def __init__(
        self, bodies: Bodies, photos: Photos, setup: Setup, rng: np.random.Generator
    ) -> None:
        self.setup, self.rng, self.bodies = setup, rng, bodies
        self.textures = Textures(photos, rng)
        postures = [SEATED, STANDING] if setup.table else [STANDING, STANDING, SEATED, ON_FLOOR]
        posture = postures[rng.integers(len(postures))]
        wearer = Person(
            bodies,
            0,
            self.textures,
            rng,
            place_m=np.zeros(2),
            facing_deg=0,
            posture=posture,
            lean_deg=rng.uniform(0, 18),
            scale=setup.wearer_scale,
        )
        turn_deg = min(setup.lens.fov_deg / 6, 14)
        down_deg = rng.uniform(42, 78) if setup.steep else rng.uniform(5, 36)
        wearer.head_deg = Drift([0, down_deg, 0], [turn_deg, 5, 4], rng, 0.3)
        self.people = [wearer]
        self.mount_m = np.array([rng.normal(0, 0.025), -0.035, rng.uniform(0, 0.1)])
        self.table_m = wearer.in_own_axes(0, 0, -rng.uniform(0.3, 0.52))[2] if setup.table else 0.0
        self.table_size_m = rng.uniform([0.8, 0.55], [1.9, 1.3]) * setup.table
        self.middle_m = np.array(
            [rng.normal(0, 0.1), -0.22 - self.table_size_m[1] / 2, self.table_m]
        )
        for number in range(setup.partners):
            self.people.append(self._partner(number + 1))
        if setup.partners and not setup.steep and rng.random() < 0.85:
            self._look_at(self.people[1])
        self._place_wearers_hands()
        self.furniture = self._furniture()
        self.light = Light(
            unit(rng.normal([0, 0, 0.8], 0.7)),
            rng.uniform(0.2, 0.7) * np.exp(rng.normal(0, 0.08, 3)),
            ambient=rng.uniform(0.35, 0.75),
            gloss=rng.uniform(0, 0.15),
            shadow=max(rng.uniform(-0.15, 0.4), 0),
        )
        self.texture_images = np.stack(self.textures.images)

    def at(self, time_s: float, file: str) -> tuple[np.ndarray, Entry]:
        meshes = [mesh for person in self.people for mesh in person.at(time_s)] + self.furniture
        lens = self.setup.lens
        size_px = (lens.width_px, lens.height_px)
        fine = replace(
            lens,
            width_px=round(size_px[0] * SUPERSAMPLING),
            height_px=round(size_px[1] * SUPERSAMPLING),
        )
        rgb, tags, nearness = draw(
            meshes, self.texture_images, self.light, fine, *self._camera(time_s)
        )
        if self.setup.round_image:
            y, x = np.ogrid[-1 : 1 : fine.height_px * 1j, -1 : 1 : fine.width_px * 1j]  # type: ignore[misc]
            radius = np.hypot(x, y)
            rgb = (rgb * ((1 - 0.45 * radius**3) * (radius < 1))[..., None]).astype(np.uint8)
            tags[radius >= 1] = -1
        entry = Entry(file=file, width=size_px[0], height=size_px[1])
        entry.hands, entry.heads = _labels(tags, nearness, fine.focal_px)
        return cv2.resize(rgb, size_px, interpolation=cv2.INTER_AREA), entry

    def _camera(self, time_s: float) -> tuple[np.ndarray, np.ndarray]:
        wearer = self.people[0]
        gaze = heading(*wearer.head_deg(time_s))
        if self.setup.on_chest:
            return gaze @ CAMERA_AXES, wearer.in_own_axes(0, 0.2, -0.12)
        eyes = (wearer.skeleton.place("eye.L") + wearer.skeleton.place("eye.R")) / 2
        return gaze @ CAMERA_AXES, eyes + gaze @ self.mount_m

    def _look_at(self, partner: Person) -> None:
        aim_m = partner.in_own_axes(0, 0.1, self.rng.uniform(-0.35, 0.05))
        x, y, z = aim_m - self._camera(0.0)[1]
        left_deg, down_deg = np.degrees([np.arctan2(x, -y), np.arctan2(-z, np.hypot(x, y))])
        self.people[0].head_deg.middle = np.array([np.clip(0.8 * left_deg, -45, 45), down_deg, 0])

    def _place_wearers_hands(self) -> None:
        rng, wearer = self.rng, self.people[0]
        camera_axes, camera_m = self._camera(0.0)
        together = rng.random() < 0.35
        aims = rng.normal([0, 0.2 if self.setup.steep else 0.5], [0.18, 0.3]) + np.array(
            [[-sign * rng.normal(0.3, 0.22), rng.normal(0, 0.22)] for _, sign in SIDES]
        ) * (not together)
        reach_m = rng.triangular(0.3, 0.62, 0.78) * wearer.scale
        wrists = []
        for i, (_, sign) in enumerate(SIDES):
            if rng.random() < 0.17:
                wrists.append(Drift(wearer.in_own_axes(sign * 0.28, 0.05, -0.62), 0.04, rng))
                continue
            aim = camera_m + camera_axes @ self.setup.lens.ray(*aims[i]) * reach_m
            # The fingers reach the aim, so the wrist stops short of it.
            wrist = aim + np.array([sign * (0.075 if together else 0.02), 0.08, 0]) * wearer.scale
            wrist[1] = min(wrist[1], wearer.in_own_axes(0, 0.2, 0)[1])
            wrists.append(Drift(wrist, (0.02 if together else 0.05) * wearer.scale, rng))
            wearer.lowest_wrists_m[i] = self.table_m + 0.05
        wearer.wrists_m = wrists

    def _partner(self, number: int) -> Person:
        rng = self.rng
        for _ in range(20):
            bearing_deg = rng.normal(0, 25 if self.setup.partners == 1 else 55)
            outwards = heading(bearing_deg, 0) @ -Y
            to_edge_m = np.min(self.table_size_m / 2 / (np.abs(outwards[:2]) + 1e-6))
            gap_m = rng.uniform(0.15, 0.45) if rng.random() < 0.7 else rng.uniform(0.5, 2.6)
            place = self.middle_m + outwards * (max(to_edge_m, 0.35) + gap_m)
            if all(np.linalg.norm((p.skeleton.hips_m - place)[:2]) > 0.55 for p in self.people):
                break
        at_table = self.setup.table and gap_m < 0.5
        postures = [SEATED, STANDING, ON_FLOOR]
        odds = np.array([1.0, 0.2, 0] if at_table and self.table_m < 0.9 else [0.4, 1.0, 0.2])
        person = Person(
            self.bodies,
            number,
            self.textures,
            rng,
            place_m=place,
            facing_deg=bearing_deg + 180 + rng.normal(0, 15 if gap_m < 0.5 else 90),
            posture=postures[rng.choice(3, p=odds / odds.sum())],
            lean_deg=rng.uniform(0, 32 if gap_m < 0.5 else 12),
        )
        wrists = []
        for i, (_, sign) in enumerate(SIDES):
            # Left, ahead and up from the neck: working, gesturing, at the chin, hanging.
            places = [
                (0.14, 0.36, -0.42),
                (0.2, 0.3, -0.2),
                (0.05, 0.17, -0.08),
                (0.26, 0.03, -0.6),
            ]
            odds = np.array([0.65, 0.17, 0.1, 0.08] if at_table else [0.3, 0.25, 0.08, 0.37])
            choice = rng.choice(4, p=odds)
            left, ahead, up = rng.normal(places[choice], [0.08, 0.06, 0.05])
            wrists.append(Drift(person.in_own_axes(sign * left, ahead, up), 0.04, rng))
            if at_table and choice < 3:
                person.lowest_wrists_m[i] = self.table_m + 0.05
        person.wrists_m = wrists
        return person

    def _furniture(self) -> list[Mesh]:
        rng, textures, photos = self.rng, self.textures, self.textures.photos
        steep = self.setup.steep
        if (
            photos.rooms
            and self.setup.lens.fov_deg < 115
            and rng.random() < (0.6 if steep else 0.12)
        ):
            return [self._backdrop(textures.photo(photos.from_above if steep else photos.rooms))]
        meshes = props.room(textures, rng)
        if self.setup.table:
            top = textures.surface()
            meshes.insert(
                0, props.level(self.middle_m, self.table_size_m, top, rng.uniform(1, 2.5))
            )
        for _ in range(rng.integers(2, 14)):
            offset = rng.uniform(-0.45, 0.45, 2) * (self.table_size_m if self.setup.table else 3.0)
            place = self.middle_m + np.append(offset, 0.025)
            thing = props.thing(textures, rng, rng.uniform(0.7, 1.8))
            meshes.append(
                props.moved(thing, heading(rng.uniform(0, 360), rng.choice([0, 90])), place)
            )
        return meshes

    def _backdrop(self, texture: int) -> Mesh:
        """A photograph that fills the view, which looks more real than our own rooms."""
        camera_axes, camera_m = self._camera(0.0)

        def surface(u: np.ndarray, v: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
            places = np.stack([u, v], axis=1) * 2.2 - 1.1
            x, y, z = np.transpose([self.setup.lens.ray(*place) for place in places])
            return 6 * x, 6 * y, 6 * z

        return props.moved(props.sheet(surface, 8, texture), camera_axes, camera_m)


def _labels(
    tags: np.ndarray, nearness: np.ndarray, focal_px: float
) -> tuple[list[Hand], list[Mark]]:
    hands, heads = [], []
    rows, columns = np.nonzero(tags >= 0)
    tag_of_pixel = tags[rows, columns]
    for tag in np.unique(tag_of_pixel).tolist():
        y, x = rows[tag_of_pixel == tag], columns[tag_of_pixel == tag]
        person, which = divmod(tag, TAGS_PER_PERSON)
        hull = (cv2.convexHull(np.stack([x, y], 1).astype(np.int32))[:, 0] + 0.5) / SUPERSAMPLING
        area_m2 = np.sum((nearness[y, x] * focal_px) ** -2.0)
        box = np.array([x.min(), y.min(), x.max() + 1, y.max() + 1]) / SUPERSAMPLING
        common = {
            "box": box.round(1).tolist(),
            "polygon": hull.round(1).tolist(),
            "person": person or None,
            "ignore": bool(
                area_m2 < (MIN_HAND_M2 if which < len(SIDES) else MIN_HEAD_M2)
                or len(x) < MIN_PIXELS * SUPERSAMPLING**2
            ),
        }
        if which < len(SIDES):
            whose = {"owner": "partner" if person else "wearer", "side": ("left", "right")[which]}
            hands.append(Hand.model_validate(common | whose))
        else:
            heads.append(Mark.model_validate(common))
    return hands, heads
