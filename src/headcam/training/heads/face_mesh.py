# /// script
# requires-python = ">=3.11,<3.13"
# dependencies = ["mediapipe==0.10.21"]
# ///
"""MediaPipe's face mesh: `uv run --script face_mesh.py FOLDER OUT.npz BORDER_SHARE`.

It runs in an environment of its own, since this MediaPipe needs NumPy 1.
"""

import sys
from pathlib import Path

import cv2
import mediapipe
import numpy as np


def write_landmarks(folder: Path, out: Path, border_share: float) -> None:
    """Each picture's 468 points in pixels: right, down and away."""
    mesh = mediapipe.solutions.face_mesh.FaceMesh(static_image_mode=True)
    names, faces = [], []
    for path in sorted(folder.glob("*.jpg")):
        rgb = np.asarray(cv2.imread(str(path)))[..., ::-1]
        border_px = round(border_share * len(rgb))
        rgb = np.pad(rgb, [(border_px, border_px)] * 2 + [(0, 0)])
        if found := mesh.process(rgb).multi_face_landmarks:
            shares = np.array([(point.x, point.y, point.z) for point in found[0].landmark])
            names.append(path.name)
            faces.append(shares * np.take(rgb.shape, [1, 0, 1]) - (border_px, border_px, 0))
    np.savez(out, names=names, points_px=np.array(faces, np.float32))


if __name__ == "__main__":
    write_landmarks(Path(sys.argv[1]), Path(sys.argv[2]), float(sys.argv[3]))
