"""A random first-person scene that can be drawn, with exact labels, at any moment."""

from dataclasses import replace

import cv2
import numpy as np

from headcam.results.labels import Entry
from headcam.training.appearance import streaked
from headcam.training.render import props
from headcam.training.render.bodies import Bodies
from headcam.training.render.cast import Cast
from headcam.training.render.marks import head_angles, marks_of
from headcam.training.render.motion import heading, unit
from headcam.training.render.raster import Light, Mesh, draw
from headcam.training.render.setup import Setup
from headcam.training.render.textures import Photos, Textures

SUPERSAMPLING = 1.5


def random_light(rng: np.random.Generator) -> Light:
    tint = np.exp(rng.normal(0, 0.08 if rng.random() < 0.85 else 0.35, 3))
    return Light(
        unit(rng.normal([0, 0, 0.8], 0.7)),
        rng.uniform(0.2, 0.7) * tint,
        ambient=rng.uniform(0.35, 0.75),
        gloss=rng.uniform(0, 0.15),
        shadow=max(rng.uniform(-0.15, 0.4), 0),
    )


class Scene:
    texture_kind, cast_kind = Textures, Cast

    def __init__(
        self, bodies: Bodies, photos: Photos, setup: Setup, rng: np.random.Generator
    ) -> None:
        self.setup, self.rng = setup, rng
        self.textures = self.texture_kind(photos, rng)
        self.cast = self.cast_kind(bodies, setup, self.textures, rng)
        self.furniture = self._furniture()
        self.light = random_light(rng)
        self.texture_images = np.stack(self.textures.images)

    def at(self, time_s: float, file: str) -> tuple[np.ndarray, Entry]:
        people, lens = self.cast.people, self.setup.lens
        meshes = [mesh for person in people for mesh in person.at(time_s)] + self.furniture
        size_px = (lens.width_px, lens.height_px)
        fine = replace(
            lens,
            width_px=round(size_px[0] * SUPERSAMPLING),
            height_px=round(size_px[1] * SUPERSAMPLING),
        )
        axes, camera_m = self.cast.camera(time_s)
        rgb, tags, nearness = draw(meshes, self.texture_images, self.light, fine, axes, camera_m)
        # The view's centre moves this far while the shutter is open.
        right, down, _ = self.cast.camera(time_s + self.setup.shutter_s)[0][:, 2] @ axes
        rgb = streaked(rgb, right * fine.focal_px, down * fine.focal_px)
        if self.setup.round_image:
            y, x = np.ogrid[-1 : 1 : fine.height_px * 1j, -1 : 1 : fine.width_px * 1j]  # type: ignore[misc]
            radius = np.hypot(x, y)
            rgb = (rgb * ((1 - 0.45 * radius**3) * (radius < 1))[..., None]).astype(np.uint8)
            tags[radius >= 1] = -1
        angles = [
            head_angles(axes.T @ person.head_turn(), (person.between_eyes_m() - camera_m) @ axes)
            for person in people
        ]
        pixel_width_m = 1 / (np.maximum(nearness, 1e-3) * fine.focal_px)
        entry = Entry(file=file, width=size_px[0], height=size_px[1])
        entry.hands, entry.heads = marks_of(tags, pixel_width_m, SUPERSAMPLING, angles)
        rgb = cv2.resize(rgb, size_px, interpolation=cv2.INTER_AREA)
        return cv2.convertScaleAbs(rgb, alpha=self.setup.exposure), entry

    def _furniture(self) -> list[Mesh]:
        rng, textures, photos = self.rng, self.textures, self.textures.photos
        steep, cast = self.setup.steep, self.cast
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
                0, props.level(cast.middle_m, cast.table_size_m, top, rng.uniform(1, 2.5))
            )
        for _ in range(rng.integers(2, 14)):
            offset = rng.uniform(-0.45, 0.45, 2) * (cast.table_size_m if self.setup.table else 3.0)
            place = cast.middle_m + np.append(offset, 0.025)
            thing = props.thing(textures, rng, rng.uniform(0.7, 1.8))
            meshes.append(
                props.moved(thing, heading(rng.uniform(0, 360), rng.choice([0, 90])), place)
            )
        return meshes

    def _backdrop(self, texture: int) -> Mesh:
        """A photograph that fills the view, which looks more real than our own rooms."""
        camera_axes, camera_m = self.cast.camera(0.0)

        def surface(u: np.ndarray, v: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
            places = np.stack([u, v], axis=1) * 2.2 - 1.1
            x, y, z = np.transpose([self.setup.lens.ray(*place) for place in places])
            return 6 * x, 6 * y, 6 * z

        return props.moved(props.sheet(surface, 8, texture), camera_axes, camera_m)
