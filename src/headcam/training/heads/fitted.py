"""Poses for photographs that have none, from MediaPipe's face mesh."""

import subprocess
from pathlib import Path

import numpy as np

from headcam.angles import angles_deg, nearest_rotations, rotations
from headcam.boxes import Floats
from headcam.training.heads.shape import Fit, HeadShape, read_vertices

# The mesh's numbers of the usual 68 landmarks: jaw, brows, nose, eyes and lips.
MESH_LANDMARKS = [
    *(127, 234, 93, 132, 58, 172, 150, 176, 152, 400, 379, 397, 288, 361, 323, 454, 356),
    *(70, 63, 105, 66, 107, 336, 296, 334, 293, 300),
    *(168, 197, 5, 4, 75, 97, 2, 326, 305),
    *(33, 160, 158, 133, 153, 144, 362, 385, 387, 263, 373, 380),
    *(61, 39, 37, 0, 267, 269, 291, 405, 314, 17, 84, 181, 78, 82, 13, 312, 308, 317, 14, 87),
]
# The mesh's yaw, and the true one by BIWI's training people. Past the last it hardly grows, so
# the faces that it reads so are judged by eye, in labels/profiles.json.
MESH_YAW_DEG, TRUE_YAW_DEG = (0, 20, 37), (0, 21, 40)
CANONICAL_FACE = "mediapipe/mediapipe/modules/face_geometry/data/canonical_face_model.obj"
JAW = slice(0, 17)
MAX_MISFIT_CM = 0.5
FACES_PER_BATCH = 500


def face_meshes(
    folder: Path, kept_in: Path, sets: Path, border_share: float
) -> tuple[np.ndarray, Floats, Floats]:
    """The names of the pictures with a face, its points, and their rigid turn."""
    if not kept_in.exists():
        script = Path(__file__).with_name("face_mesh.py")
        words = ["uv", "run", "--quiet", "--script", script, folder, kept_in, border_share]
        subprocess.run(list(map(str, words)), check=True)
    found, canonical = np.load(kept_in), read_vertices(sets / CANONICAL_FACE)
    points = found["points_px"].astype(float)
    return found["names"], points, nearest_rotations(points.mT @ (canonical - canonical.mean(0)))


def mesh_fits(folder: Path, kept_in: Path, sets: Path, shape: HeadShape) -> dict[str, Fit]:
    """The mesh's rigid turn is truer than a fit to 68 of its points, so only shape is fitted."""
    # Without a border, the mesh misses faces that fill the picture.
    names, points, turns = face_meshes(folder, kept_in, sets, border_share=0.25)
    angles = angles_deg(turns)
    trusted = np.flatnonzero(np.abs(angles[:, 0]) < MESH_YAW_DEG[-1])
    angles[:, 0] = np.sign(angles[:, 0]) * np.interp(abs(angles[:, 0]), MESH_YAW_DEG, TRUE_YAW_DEG)
    errors_cm = np.tile([0.2, 0.2, 2.0], (68, 1))
    errors_cm[JAW] *= 2
    fits = [
        fit
        for batch in np.array_split(trusted, len(trusted) // FACES_PER_BATCH + 1)
        for fit in shape.fit(points[batch][:, MESH_LANDMARKS], errors_cm, rotations(angles[batch]))
    ]
    return {
        str(folder.resolve() / name): fit
        for name, fit in zip(names[trusted], fits, strict=True)
        if fit.misfit_cm < MAX_MISFIT_CM
    }
