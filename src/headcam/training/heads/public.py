"""Public sets that come with head angles, in our axes and against the line of sight."""

import json
import zlib
from pathlib import Path

import numpy as np
from PIL import Image

from headcam.angles import AWAY, DOWN, RIGHT, about, facing, rotations
from headcam.training.augment import read_rgb
from headcam.training.heads.head import Head
from headcam.vision.networks import Networks

# People whom the network never sees. None of these BIWI sequences shares a person with another.
BIWI_HELD_OUT = ("01", "10", "14", "20")
POINTING_HELD_OUT = range(11, 16)
BIWI_CENTRE_PX, BIWI_FOCAL_PX = (320, 240), 517.0
# People turn less than they are told to. These follow BIWI's measured angles, by way of the same
# face mesh's readings of both.
QMUL_GAINS = (0.88, 0.95)
POINTING_YAW_DEG = {0: 0, 15: 14, 30: 27, 45: 40, 60: 52, 75: 63, 90: 73}
POINTING_PITCH_GAIN = 0.55
# A whole head's box, in shares of each set's tight crop.
BIWI_BOX, QMUL_BOX = np.array([0.02, -0.17, 0.98, 0.98]), np.array([0.02, -0.2, 0.98, 1.0])


def is_held_out(file: str) -> bool:
    """A tenth of the pictures in labels/directions.json are only for measuring."""
    return zlib.crc32(Path(file).name.encode()) % 10 == 0


def biwi(sets: Path) -> dict[str, dict[int, Head]]:
    """Each sequence's heads by frame, at 30 frames a second."""
    labels = np.load(sets / "headposeplus/data/Biwi_plus.npz")
    corner, size = np.split(labels["bbox"], 2, axis=1)
    sight = np.column_stack([corner + size / 2 - BIWI_CENTRE_PX, np.full(len(size), BIWI_FOCAL_PX)])
    pitch, yaw, roll = labels["pyr"].T
    turns = about(AWAY, -roll) @ about(DOWN, -yaw) @ about(RIGHT, pitch)
    turns = facing(sight / np.linalg.norm(sight, axis=1, keepdims=True)) @ turns
    sequences: dict[str, dict[int, Head]] = {}
    for name, rotation in zip(labels["images"], turns, strict=True):
        path = sets / "Headpose_Estimation/face_rectangle_crops" / name
        if path.exists() and path.stat().st_size:
            head = Head(str(path), BIWI_BOX * _side_px(path), rotation, face_visible=True)
            sequences.setdefault(path.parent.name, {})[int(path.stem.split("_")[1])] = head
    return sequences


def qmul(sets: Path) -> list[Head]:
    heads = []
    for path in sorted(sets.glob("FaceRecognition/ECSE415-Project/QMUL/*/*.ras")):
        tilt, pan = map(int, path.stem.split("_")[-2:])
        angles = np.append((90 - np.array([pan, tilt])) * QMUL_GAINS, 0)
        heads.append(Head(str(path), QMUL_BOX * 100, rotations(angles), face_visible=True))
    return heads


def pointing(data: Path, networks: Networks) -> list[Head]:
    """The people who are not held out, less the poses straight up and down."""
    heads = []
    for entry in json.loads((data / "pointing04/labels.json").read_bytes()):
        (mark,) = entry["heads"]
        yaw, pitch = mark["yaw_deg"], mark["pitch_deg"]
        if entry["person"] not in POINTING_HELD_OUT and abs(pitch) < 90:
            angles = [np.sign(yaw) * POINTING_YAW_DEG[abs(yaw)], POINTING_PITCH_GAIN * pitch, 0]
            path = data / "pointing04/images" / entry["file"]
            rgb = read_rgb(str(path))
            found = networks.glance(rgb)
            for box in found.boxes[found.is_head & (found.log_odds > 0)][:1]:
                box_px = box * np.tile(rgb.shape[1::-1], 2)
                heads.append(Head(str(path), box_px, rotations(np.array(angles)), None, True))
    return heads


def _side_px(path: Path) -> int:
    with Image.open(path) as image:
        return image.width
