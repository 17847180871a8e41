"""Turns a photographed face further than it was, since few photographs have a true profile's pose.

The fitted head gives the photograph a depth, and the hair around it falls away behind.
"""

from dataclasses import replace

import cv2
import numpy as np

from headcam.angles import angles_deg, rotations
from headcam.boxes import Floats
from headcam.training.heads.shape import Fit, HeadShape
from headcam.training.render.raster import TEXTURE_PX, Lens, Light, Mesh, draw

VIEW_CM, GRID, TURNED_PX = 36.0, 96, 160
MAX_YAW_DEG = 98.0
_FAR_CM = 2000.0
_FLAT = Light(np.zeros(3), np.zeros(3), 1.0, 0.0, 0.0)
_CELLS = np.arange(GRID**2, dtype=np.int32).reshape(GRID, GRID)[:-1, :-1].reshape(-1, 1, 1)
_TRIANGLES = (_CELLS + np.array([[0, 1, GRID], [1, GRID + 1, GRID]], np.int32)).reshape(-1, 3)
_UV = (np.dstack(np.meshgrid(range(GRID), range(GRID))).reshape(-1, 2) + 0.5) / GRID


def turned(
    rgb: np.ndarray, fit: Fit, shape: HeadShape, backdrop: np.ndarray, rng: np.random.Generator
) -> tuple[np.ndarray, Fit]:
    """The side that faced the camera stays towards it, since the other was never seen."""
    yaw, pitch, roll = angles_deg(fit.rotation)
    further = rng.random() ** 0.7 * min(MAX_YAW_DEG - abs(yaw), 70)
    new_angles = [yaw + np.sign(yaw) * further, pitch + rng.normal(0, 11), roll * rng.random()]
    rotation = rotations(np.array(new_angles))

    depth_cm, outside_cm = _relief(shape.vertices_cm(fit) @ fit.rotation.T, shape.triangles)
    hair_cm = rng.uniform(0.5, 5) * np.interp(_UV[:, 1], [0.5, 0.8], [1, rng.random()])
    kept = _TRIANGLES[(outside_cm <= hair_cm)[_TRIANGLES].all(axis=1)]
    depth_cm += np.minimum(outside_cm * rng.uniform(2, 4), rng.uniform(3, 8))
    points_cm = np.column_stack([(_UV - 0.5) * VIEW_CM, depth_cm]) @ fit.rotation @ rotation.T

    scale = TEXTURE_PX / (VIEW_CM * fit.px_per_cm)
    warp = np.column_stack([scale * np.eye(2), TEXTURE_PX / 2 - scale * fit.centre_px[:2]])
    texture = cv2.warpAffine(rgb, warp, (TEXTURE_PX,) * 2, borderMode=cv2.BORDER_REPLICATE)
    drawn, nearness = _from_afar(points_cm, kept, _UV, texture, TURNED_PX)
    cover = cv2.blur((nearness > 0).astype(np.float32), (3, 3)) ** 3
    picture = cv2.blendLinear(drawn, cv2.resize(backdrop, drawn.shape[:2]), cover, 1 - cover)
    middle = np.full(3, TURNED_PX / 2)
    return picture, replace(fit, rotation=rotation, px_per_cm=TURNED_PX / VIEW_CM, centre_px=middle)


def _relief(points_cm: Floats, triangles: np.ndarray) -> tuple[Floats, Floats]:
    """For each node of the grid, the nearest depth of the head, and how far off the head it is."""
    blank = np.zeros((TEXTURE_PX, TEXTURE_PX, 3), np.uint8)
    _, nearness = _from_afar(points_cm, triangles, points_cm[:, :2], blank, GRID)
    is_off = (nearness == 0).astype(np.uint8)
    distance, nearest = cv2.distanceTransformWithLabels(
        is_off, cv2.DIST_L2, 5, labelType=cv2.DIST_LABEL_PIXEL
    )
    depth_cm = (1 / nearness[nearness > 0] - _FAR_CM)[nearest - 1]
    # The holes of the eyes and mouth show the back of the skull.
    closed = cv2.morphologyEx(depth_cm, cv2.MORPH_OPEN, np.ones((9, 1), np.uint8))
    depth_cm = np.where(depth_cm > closed + 2, closed, depth_cm)
    depth_cm = np.where(is_off, cv2.blur(depth_cm, (7, 7)), depth_cm)
    return depth_cm.ravel(), distance.ravel() * VIEW_CM / GRID


def _from_afar(
    points_cm: Floats, triangles: np.ndarray, uv: Floats, texture: np.ndarray, size_px: int
) -> tuple[np.ndarray, np.ndarray]:
    zeros = np.zeros(len(triangles), np.int16)
    mesh = Mesh(points_cm, triangles, uv, np.ones_like(points_cm), zeros, zeros, lit=False)
    lens = Lens(size_px, size_px, np.degrees(VIEW_CM / _FAR_CM), 1.0)
    rgb, _, nearness = draw([mesh], texture[None], _FLAT, lens, np.eye(3), np.eye(3)[2] * -_FAR_CM)
    return rgb, nearness
