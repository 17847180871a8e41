"""The surfaces of one scene: photographs where there are some, patterns otherwise."""

from collections.abc import Sequence
from dataclasses import dataclass

import cv2
import numpy as np

from headcam.training.augment import read_rgb
from headcam.training.render.raster import TEXTURE_PX


@dataclass(frozen=True)
class Photos:
    """Files of pictures without people. With none, a scene holds nothing but our own drawing."""

    rooms: Sequence[str] = ()
    things: Sequence[str] = ()
    from_above: Sequence[str] = ()


def random_colour(rng: np.random.Generator) -> np.ndarray:
    """From 0 to 1; mostly muted, and often near black or white, as clothes and furniture are."""
    brightness = rng.choice(
        [rng.uniform(0.04, 0.2), rng.uniform(0.2, 0.9), 0.85], p=[0.3, 0.6, 0.1]
    )
    return np.asarray(brightness * (1 - rng.random() ** 1.3 * rng.random(3)))


class Textures:
    """Each method adds a texture and returns its number."""

    def __init__(self, photos: Photos, rng: np.random.Generator) -> None:
        self.photos, self.rng = photos, rng
        self.images: list[np.ndarray] = []

    def mottled(self, depth: float, cells: tuple[int, int] = (48, 48)) -> int:
        """Near white, to be tinted by a mesh's colours."""
        return self._add(np.repeat(235 * self._noise(depth, cells)[..., None], 3, axis=2))

    def pattern(self) -> int:
        rng = self.rng
        first, second = 255 * random_colour(rng), 255 * random_colour(rng)
        stripes = np.sin(np.linspace(0, np.pi * rng.integers(4, 24), TEXTURE_PX)) > rng.random() / 2
        share = [
            np.zeros((TEXTURE_PX, TEXTURE_PX)),
            np.tile(stripes[:, None], TEXTURE_PX),
            (stripes[:, None] * 1.0 + stripes) / 2,
            self._noise(1, (14, 14)) > 1.3,
        ][rng.choice(4, p=[0.6, 0.12, 0.16, 0.12])]
        image = first + (second - first) * share[..., None]
        return self._add(image * self._noise(0.12, (8, 30))[..., None])

    def wood(self) -> int:
        colour = self.rng.uniform(70, 230) * np.array([1, 0.72, 0.5]) ** self.rng.uniform(0.5, 1.5)
        return self._add(colour * self._noise(0.12, (4, 90))[..., None])

    def photo(self, files: Sequence[str], min_share: float = 0.8) -> int:
        if not files:
            return self.pattern()
        rgb = read_rgb(files[int(self.rng.integers(len(files)))])
        size = (np.array(rgb.shape[:2]) * self.rng.uniform(min_share, 1)).astype(int)
        top, left = self.rng.integers(0, np.array(rgb.shape[:2]) - size + 1)
        return self._add(rgb[top : top + size[0], left : left + size[1]])

    def cloth(self) -> int:
        return self.photo(self.photos.things, 0.3) if self.rng.random() < 0.15 else self.pattern()

    def surface(self) -> int:
        choice = self.rng.random()
        if choice < 0.45:
            return self.photo(self.photos.from_above if choice < 0.3 else self.photos.rooms, 0.3)
        return self.wood() if choice < 0.7 else self.pattern()

    def _noise(self, depth: float, cells: tuple[int, int]) -> np.ndarray:
        noise = self.rng.normal(1, depth, cells).astype(np.float32)
        return cv2.resize(noise, (TEXTURE_PX, TEXTURE_PX), interpolation=cv2.INTER_CUBIC)

    def _add(self, image: np.ndarray) -> int:
        image = np.clip(image, 0, 255).astype(np.uint8)
        self.images.append(cv2.resize(image, (TEXTURE_PX,) * 2, interpolation=cv2.INTER_AREA))
        return len(self.images) - 1
