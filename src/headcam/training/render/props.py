"""Everything that is not a person: the room, the table, and things to hold."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np
from numpy.typing import ArrayLike

from headcam.training.render.raster import NOT_A_PART, Mesh
from headcam.training.render.textures import Textures

ROOM_RADIUS_M = 4.5
Surface = Callable[[np.ndarray, np.ndarray], tuple[ArrayLike, ArrayLike, ArrayLike]]


def sheet(
    surface: Surface, steps: int, texture: int, repeats: float = 1, lit: bool = False
) -> Mesh:
    """A surface over the unit square, in cells small enough to bend in a fisheye lens."""
    v, u = np.mgrid[: steps + 1, : steps + 1].reshape(2, -1) / steps
    corner = np.flatnonzero((u < 1) & (v < 1)).astype(np.int32)
    below = corner + steps + 1
    triangles = np.concatenate(
        [np.stack([corner, below, corner + 1], 1), np.stack([corner + 1, below, below + 1], 1)]
    )
    return Mesh(
        np.stack(np.broadcast_arrays(*surface(u, v)), axis=1),
        triangles,
        np.stack([u, v], axis=1) * repeats,
        np.ones((len(u), 3)),
        np.full(len(triangles), texture, np.int16),
        np.full(len(triangles), NOT_A_PART, np.int16),
        lit,
    )


def moved(mesh: Mesh, rotation: np.ndarray, place_m: np.ndarray) -> Mesh:
    return replace(mesh, vertices_m=mesh.vertices_m @ rotation.T + place_m)


def level(middle_m: np.ndarray, size_m: ArrayLike, texture: int, repeats: float) -> Mesh:
    width, depth = np.broadcast_to(size_m, 2)
    flat = sheet(lambda u, v: ((0.5 - u) * width, (v - 0.5) * depth, 0.0), 40, texture, repeats)
    return moved(flat, np.eye(3), middle_m)


def room(textures: Textures, rng: np.random.Generator) -> list[Mesh]:
    def wall(start: float) -> Surface:
        def surface(u: np.ndarray, v: np.ndarray) -> tuple[ArrayLike, ArrayLike, ArrayLike]:
            around = start + u * 2 * np.pi / 5
            return ROOM_RADIUS_M * np.sin(around), ROOM_RADIUS_M * np.cos(around), 3.4 - 4.4 * v

        return surface

    starts = rng.random() * 2 * np.pi + np.arange(5) * 2 * np.pi / 5
    return [
        level(np.zeros(3), 2 * ROOM_RADIUS_M, textures.surface(), rng.uniform(3, 9)),
        level(np.array([0, 0, 3.3]), 2 * ROOM_RADIUS_M, textures.pattern(), 1),
        *(sheet(wall(start), 12, textures.photo(textures.photos.rooms)) for start in starts),
    ]


def lump(radii_m: ArrayLike, squareness: tuple[float, float], texture: int) -> Mesh:
    """A superellipsoid: squareness 1, 1 is a ball; 0.1, 1 a can; 0.1, 0.1 a brick."""
    radii = np.broadcast_to(radii_m, 3)

    def bent(wave: np.ndarray, power: float) -> np.ndarray:
        return np.asarray(np.sign(wave) * np.abs(wave) ** power)

    def surface(u: np.ndarray, v: np.ndarray) -> tuple[ArrayLike, ArrayLike, ArrayLike]:
        ring = bent(np.sin(np.pi * v), squareness[0])
        return (
            radii[0] * ring * bent(np.cos(2 * np.pi * u), squareness[1]),
            radii[1] * ring * bent(np.sin(2 * np.pi * u), squareness[1]),
            radii[2] * bent(np.cos(np.pi * v), squareness[0]),
        )

    mesh = sheet(surface, 14, texture, lit=True)
    direction = mesh.vertices_m / radii
    return replace(mesh, uv=0.5 + 0.4 * direction[:, :2] + 0.3 * direction[:, 2:] * [0.3, 1])


def thing(textures: Textures, rng: np.random.Generator, size: float = 1.0) -> Mesh:
    """A ball, cup, block, card, utensil or plate, with a hand's axes: along, out, across."""
    radii_m, squareness = [
        ((0.032, 0.03, 0.035), (1.0, 1.0)),
        ((0.03, 0.03, 0.065), (0.15, 1.0)),
        ((0.03, 0.02, 0.04), (0.15, 0.15)),
        ((0.06, 0.005, 0.04), (0.15, 0.15)),
        ((0.012, 0.008, 0.13), (0.3, 0.6)),
        ((0.08, 0.01, 0.08), (1.0, 0.4)),
    ][rng.integers(6)]
    texture = (
        textures.photo(textures.photos.things, 0.4) if rng.random() < 0.6 else textures.pattern()
    )
    return lump(np.array(radii_m) * size * rng.uniform(0.7, 1.3, 3), squareness, texture)
