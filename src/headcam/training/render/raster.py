"""Draws textured triangles through a lens."""

from dataclasses import dataclass

import cv2
import numpy as np
from numba import njit

TEXTURE_PX = 256
NOT_A_PART = -1


@dataclass(frozen=True, eq=False)
class Mesh:
    vertices_m: np.ndarray  # (vertices, 3)
    triangles: np.ndarray  # (triangles, 3)
    uv: np.ndarray  # (vertices, 2); the texture repeats, mirrored, beyond 0 to 1
    colours: np.ndarray  # (vertices, 3), multiplied by the texture
    textures: np.ndarray  # (triangles,) which of the scene's textures
    tags: np.ndarray  # (triangles,) which labelled part
    lit: bool = True  # photographs bring their own shading


@dataclass(frozen=True, eq=False)
class Light:
    direction: np.ndarray
    strength: np.ndarray  # per colour
    ambient: float
    gloss: float
    shadow: float


@dataclass(frozen=True)
class Lens:
    width_px: int
    height_px: int
    fov_deg: float  # across the width
    straightness: float  # 1 keeps lines straight; near 0 is an equidistant fisheye

    @property
    def focal_px(self) -> float:
        k = self.straightness
        return float(self.width_px / 2 * k / np.tan(k * np.radians(self.fov_deg) / 2))

    def project(self, points_m: np.ndarray) -> np.ndarray:
        """From right, down, forward to x, y and distance, which is 0 where the lens cannot see."""
        x, y, z = points_m.T
        off_axis = np.sqrt(x * x + y * y) + 1e-9
        angle, k = np.arctan2(off_axis, z), self.straightness
        zoom = self.focal_px * np.tan(k * angle) / k / off_axis
        distance = np.sqrt(off_axis * off_axis + z * z)
        distance[(angle > min(1.5 / k, 2.3)) | (distance < 0.04)] = 0
        return np.stack([x * zoom + self.width_px / 2, y * zoom + self.height_px / 2, distance], 1)

    def ray(self, across: float, down: float) -> np.ndarray:
        """The direction seen at a place in the picture, each coordinate from -1 to 1."""
        offset_px = np.array([across * self.width_px, down * self.height_px]) / 2
        radius_px, k = np.linalg.norm(offset_px) + 1e-9, self.straightness
        angle = np.arctan(k * radius_px / self.focal_px) / k
        return np.append(offset_px / radius_px * np.sin(angle), np.cos(angle))


def draw(
    meshes: list[Mesh],
    textures: np.ndarray,
    light: Light,
    lens: Lens,
    camera_axes: np.ndarray,
    camera_m: np.ndarray,
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The picture, and each pixel's tag and nearness in 1/m."""
    shape = (lens.height_px, lens.width_px)
    rgb, nearness = np.full((*shape, 3), 60, np.float32), np.zeros(shape, np.float32)
    tags = np.full(shape, NOT_A_PART, np.int16)
    for mesh in meshes:
        vertices = mesh.vertices_m.astype(np.float32)
        from_camera = vertices - camera_m.astype(np.float32)
        _fill(
            lens.project(from_camera @ camera_axes.astype(np.float32)).astype(np.float32),
            mesh.triangles,
            np.hstack([_shaded(mesh, from_camera, light), mesh.uv]).astype(np.float32),
            mesh.textures,
            mesh.tags,
            textures,
            (rgb, nearness, tags),
        )
    # Darkening what lies just behind something nearer stands in for shadows.
    behind = cv2.blur(nearness, (41, 41), anchor=(20, 34)) - nearness
    rgb *= 1 - (light.shadow * np.tanh(np.maximum(behind, 0) * 3))[..., None]
    return cv2.convertScaleAbs(rgb), tags, nearness


def _shaded(mesh: Mesh, from_camera: np.ndarray, light: Light) -> np.ndarray:
    if not mesh.lit:
        return mesh.colours
    normals = vertex_normals(from_camera, mesh.triangles)
    facing = -np.einsum("vi,vi->v", normals, from_camera) / np.linalg.norm(from_camera, axis=1)
    direct = np.clip(normals @ light.direction + 0.25, 0, 1)[:, None]
    ambient = light.ambient * (0.6 + 0.4 * np.abs(facing) + 0.12 * normals[:, 2])[:, None]
    sheen = light.gloss * (direct * np.abs(facing)[:, None]) ** 8
    return np.asarray(mesh.colours * (ambient + direct * light.strength) + sheen)


@njit(cache=True)
def vertex_normals(vertices: np.ndarray, triangles: np.ndarray) -> np.ndarray:
    normals = np.zeros_like(vertices)
    for a, b, c in triangles:
        for i in range(3):
            j, k = (i + 1) % 3, (i + 2) % 3
            term = (vertices[b, j] - vertices[a, j]) * (vertices[c, k] - vertices[a, k])
            term -= (vertices[b, k] - vertices[a, k]) * (vertices[c, j] - vertices[a, j])
            normals[a, i] += term
            normals[b, i] += term
            normals[c, i] += term
    lengths = np.sqrt((normals * normals).sum(axis=1)).reshape(-1, 1)
    unit_normals: np.ndarray = normals / (lengths + np.float32(1e-12))
    return unit_normals


@njit(cache=True, fastmath=True)
def _fill(
    screen: np.ndarray,
    triangles: np.ndarray,
    shade_uv: np.ndarray,
    texture_of: np.ndarray,
    tag_of: np.ndarray,
    textures: np.ndarray,
    canvas: tuple[np.ndarray, np.ndarray, np.ndarray],
) -> None:
    rgb, nearness, tags = canvas
    height, width = tags.shape
    mixed = np.empty(5, np.float32)
    for t in range(len(triangles)):
        a, b, c = triangles[t, 0], triangles[t, 1], triangles[t, 2]
        ax, ay, bx, by = screen[a, 0], screen[a, 1], screen[b, 0], screen[b, 1]
        cx, cy = screen[c, 0], screen[c, 1]
        area = (bx - ax) * (cy - ay) - (by - ay) * (cx - ax)
        if area == 0 or min(screen[a, 2], screen[b, 2], screen[c, 2]) == 0:
            continue
        for y in range(max(int(min(ay, by, cy) + 0.5), 0), min(int(max(ay, by, cy) + 0.5), height)):
            for x in range(
                max(int(min(ax, bx, cx) + 0.5), 0), min(int(max(ax, bx, cx) + 0.5), width)
            ):
                px, py = x + 0.5, y + 0.5
                wa = ((bx - px) * (cy - py) - (by - py) * (cx - px)) / area
                wb = ((cx - px) * (ay - py) - (cy - py) * (ax - px)) / area
                wc = 1 - wa - wb
                if min(wa, wb, wc) < -1e-4:
                    continue
                wa, wb, wc = wa / screen[a, 2], wb / screen[b, 2], wc / screen[c, 2]
                near = wa + wb + wc
                if near <= nearness[y, x]:
                    continue
                nearness[y, x], tags[y, x] = near, tag_of[t]
                for i in range(5):
                    mixed[i] = (
                        wa * shade_uv[a, i] + wb * shade_uv[b, i] + wc * shade_uv[c, i]
                    ) / near
                u, v = _texel(mixed[3]), _texel(mixed[4])
                column, row, image = int(u), int(v), texture_of[t]
                u, v = u - column, v - row
                for i in range(3):
                    upper = textures[image, row, column, i] * (1 - u)
                    upper += textures[image, row, column + 1, i] * u
                    lower = textures[image, row + 1, column, i] * (1 - u)
                    lower += textures[image, row + 1, column + 1, i] * u
                    rgb[y, x, i] = mixed[i] * (upper * (1 - v) + lower * v)


@njit(cache=True, fastmath=True)
def _texel(coordinate: float) -> float:
    folded = abs(coordinate - 2 * np.floor(coordinate / 2 + 0.5))
    return float(min(folded, 1.0) * (TEXTURE_PX - 1.01))
