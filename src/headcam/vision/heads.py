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


def read_heads(
    frame: Frame, boxes: Floats, mirrorings: tuple[bool, ...], networks: Networks, lens: Lens
) -> list[HeadReading]:
    """`boxes` are shares of the frame. Each head is read once for each of `mirrorings`."""
    assert frame.rgb is not None
    assert frame.detail
    frame_px = np.array([frame.width, frame.height])
    smallest_px = (sizes(boxes) * frame.rgb.shape[1::-1]).max(axis=1).min(initial=np.inf)
    is_enough = smallest_px >= ENOUGH_PX or frame.rgb.shape[1] >= frame_px[0]
    rgb = frame.rgb if is_enough else frame.detail()
    from_picture = np.append(frame_px / rgb.shape[1::-1], 1)
    readings = []
    for box_px in boxes * np.tile(frame_px, 2):
        straightening = lens.straightening((centres(box_px) - frame_px / 2) / frame_px[0])
        warp = crops.crop_warp(box_px, straightening)
        crop = crops.warped(rgb, warp * from_picture, (crops.CROP_PX, crops.CROP_PX))
        pose = np.mean([_pose(crop, mirrored, networks) for mirrored in mirrorings], axis=0)
        face_px = crops.moved_box(
            pose[crops.FACE_BOX] * crops.CROP_PX, cv2.invertAffineTransform(warp), rounded=True
        )
        figure = crops.warped(rgb, crops.figure_warp(box_px) * from_picture, crops.FIGURE_PX)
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


def _pose(crop: np.ndarray, mirrored: bool, networks: Networks) -> Floats:
    if not mirrored:
        return networks.pose(crop)
    pose = networks.pose(cv2.flip(crop, 1))
    pose[crops.ROTATION] *= MIRROR_SIGNS.ravel()
    left, top, right, bottom = pose[crops.FACE_BOX]
    pose[crops.FACE_BOX] = 1 - right, top, 1 - left, bottom
    return pose
