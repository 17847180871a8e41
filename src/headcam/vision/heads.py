"""Reads the pose and the look of heads that the detectors found."""

import cv2
import numpy as np

from headcam.angles import MIRROR_SIGNS, nearest_rotations
from headcam.boxes import Floats, centres, sizes
from headcam.recording.frame import Frame
from headcam.recording.lens import Lens
from headcam.scene.evidence import HeadReading
from headcam.vision import crops
from headcam.vision.networks import Networks

# A smaller head than this in the detectors' picture is worth the cost of a larger picture.
ENOUGH_PX = 0.85 * crops.CROP_PX / crops.CROP_HEAD_SIZES
# What both networks may read, from a head's centre.
AROUND_HEAD_SIZES = np.array([-1.2, -1.2, 1.2, 2.7])


def read_heads(
    frame: Frame, boxes: Floats, mirrorings: tuple[bool, ...], networks: Networks, lens: Lens
) -> list[HeadReading]:
    """`boxes` are shares of the frame. Each head is read once for each of `mirrorings`."""
    frame_px = np.array([frame.width, frame.height])
    readings = []
    for box_px in boxes * np.tile(frame_px, 2):
        rgb, covered_px = _picture_around(frame, box_px, frame_px)
        from_picture = np.diag([*(sizes(covered_px) / rgb.shape[1::-1]), 1])
        from_picture[:2, 2] = covered_px[:2]
        straightening = lens.straightening((centres(box_px) - frame_px / 2) / frame_px[0])
        warp = crops.crop_warp(box_px, straightening)
        crop = crops.warped(rgb, warp @ from_picture, (crops.CROP_PX, crops.CROP_PX))
        pose = np.mean([_pose(crop, mirrored, networks) for mirrored in mirrorings], axis=0)
        face_px = crops.moved_box(
            pose[crops.FACE_BOX] * crops.CROP_PX, cv2.invertAffineTransform(warp), rounded=True
        )
        figure = crops.warped(rgb, crops.figure_warp(box_px) @ from_picture, crops.FIGURE_PX)
        readings.append(
            HeadReading(
                nearest_rotations(pose[crops.ROTATION].reshape(3, 3)),
                float(np.exp(pose[crops.LOG_ERROR_DEG])),
                float(pose[crops.FACE_LOG_ODDS]),
                (face_px - np.tile(box_px[:2], 2)) / np.tile(sizes(box_px).clip(1), 2),
                networks.figure(figure),
            )
        )
    return readings


def _picture_around(frame: Frame, box_px: Floats, frame_px: Floats) -> tuple[np.ndarray, Floats]:
    """A sharp enough picture of a head and its clothes, and where in the frame it lies."""
    rgb, size_px = frame.rgb, sizes(box_px).max()
    assert rgb is not None
    assert frame.detail
    zoom = rgb.shape[1] / frame_px[0]
    if zoom >= 1 or zoom * size_px >= ENOUGH_PX:
        return rgb, np.append([0, 0], frame_px)
    wanted_px = np.tile(centres(box_px), 2) + size_px * AROUND_HEAD_SIZES
    rgb, covered = frame.detail(wanted_px / np.tile(frame_px, 2))
    return rgb, covered * np.tile(frame_px, 2)


def _pose(crop: np.ndarray, mirrored: bool, networks: Networks) -> Floats:
    if not mirrored:
        return networks.pose(crop)
    pose = networks.pose(cv2.flip(crop, 1))
    pose[crops.ROTATION] *= MIRROR_SIGNS.ravel()
    left, top, right, bottom = pose[crops.FACE_BOX]
    pose[crops.FACE_BOX] = 1 - right, top, 1 - left, bottom
    return pose
