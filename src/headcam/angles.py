"""A head's rotation as a matrix and as yaw, pitch and roll.

The axes are right, down and away along the line of sight. A head at rest faces the camera.
"""

import numpy as np

from headcam.boxes import Floats

RIGHT, DOWN, AWAY = range(3)
# Multiplies a rotation, element by element, into its mirror image's.
MIRROR_SIGNS = np.outer([-1, 1, 1], [-1, 1, 1])


def about(axis: int, angle_deg: Floats | float) -> Floats:
    """Right-handed rotations, with the shape of `angle_deg` before the last two axes."""
    angle = np.radians(angle_deg)
    first, second = (axis + 1) % 3, (axis + 2) % 3
    matrix = np.zeros((*np.shape(angle), 3, 3))
    matrix[..., axis, axis] = 1
    matrix[..., first, first] = matrix[..., second, second] = np.cos(angle)
    matrix[..., second, first], matrix[..., first, second] = np.sin(angle), -np.sin(angle)
    return matrix


def rotations(angles_deg: Floats) -> Floats:
    """From yaw, pitch and roll along the last axis, applied in that order."""
    yaw, pitch, roll = np.moveaxis(angles_deg, -1, 0)
    return about(DOWN, yaw) @ about(RIGHT, -pitch) @ about(AWAY, roll)


def angles_deg(rotation: Floats) -> Floats:
    """Yaw and roll from -180 to 180, and pitch from -90 to 90."""
    yaw = np.arctan2(rotation[..., 0, 2], rotation[..., 2, 2])
    pitch = np.arcsin(np.clip(rotation[..., 1, 2], -1, 1))
    roll = np.arctan2(rotation[..., 1, 0], rotation[..., 1, 1])
    return np.degrees(np.stack([yaw, pitch, roll], axis=-1))


def nearest_rotations(matrices: Floats) -> Floats:
    """Of a weighted sum of rotations, this is their mean."""
    left, _, right = np.linalg.svd(matrices)
    left[..., 2] *= np.sign(np.linalg.det(left @ right))[..., None]
    return left @ right


def between_deg(first: Floats, second: Floats) -> Floats:
    """How far one must turn to get from one rotation to the other."""
    return np.degrees(np.arccos(np.clip(((first * second).sum(axis=(-2, -1)) - 1) / 2, -1, 1)))


def wrapped_deg(angle_deg: Floats) -> Floats:
    return (angle_deg + 180) % 360 - 180


def facing(sight: Floats) -> Floats:
    """The least rotation from the camera's axes to those of each unit line of sight."""
    x, y, z = np.moveaxis(sight, -1, 0)
    bend = 1 / (1 + z)
    rows = [[1 - x * x * bend, -x * y * bend, -x], [-x * y * bend, 1 - y * y * bend, -y], [x, y, z]]
    return np.moveaxis(np.array(rows), (0, 1), (-2, -1))
