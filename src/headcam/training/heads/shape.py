"""Fits a 3D head (the ICT Face Model Light) to the landmarks of a photograph."""

import json
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from headcam.angles import RIGHT, about
from headcam.boxes import Floats

SKIN_VERTICES = 11_248  # the face, head and neck come first
IDENTITIES = 30
EXPRESSIONS = (
    *("jawOpen", "mouthPucker", "mouthShrugLower", "mouthSmile_?", "mouthStretch_?"),
    *("mouthUpperUp_?", "mouthLowerDown_?", "eyeBlink_?", "browInnerUp_?", "browDown_?"),
)
EXPRESSION_SPREAD = 0.5
# Pitch is zero as for the mean Basel face, which most published sets and tools follow.
LEVELLING_DEG = 2.0
# Numbers among the usual 68 landmarks.
BROWS, CHIN, NOSE_ROOT = slice(17, 27), 8, 27
FOREHEAD_CM, HAIR_CM = 3.5, 2.0


@dataclass(frozen=True, eq=False)
class Fit:
    rotation: Floats
    px_per_cm: float
    centre_px: Floats  # right, down and away
    shape: Floats
    misfit_cm: float

    def placed(self, points_cm: Floats) -> Floats:
        return self.px_per_cm * points_cm @ self.rotation.T + self.centre_px


def read_vertices(obj_file: Path) -> Floats:
    """Of a head that has y up and faces z, in the axes of `headcam.angles`."""
    lines = [line for line in obj_file.read_bytes().splitlines() if line.startswith(b"v ")]
    return np.loadtxt(lines, usecols=(1, 2, 3)) * [1, -1, -1]


class HeadShape:
    """In centimetres from the middle of the skull, in the axes of `headcam.angles`."""

    def __init__(self, folder: Path) -> None:
        def read(path: Path) -> Floats:
            return read_vertices(path)[:SKIN_VERTICES] @ about(RIGHT, LEVELLING_DEG).T

        neutral_file = folder / "generic_neutral_mesh.obj"
        neutral = read(neutral_file)
        modes = [read(folder / f"identity{i:03}.obj") - neutral for i in range(IDENTITIES)]
        for pattern in EXPRESSIONS:
            sides = [read(path) - neutral for path in folder.glob(f"{pattern}.obj")]
            modes.append(EXPRESSION_SPREAD * np.sum(sides, axis=0))
        self.modes_cm = np.array(modes, np.float32)
        indices = json.loads((folder / "vertex_indices.json").read_bytes())
        self.landmarks = np.array(indices["idx_to_landmark_verts"])
        # Everything above a line from the chin to the nape.
        chin = neutral[self.landmarks[CHIN]]
        self.skull = np.flatnonzero(neutral[:, 1] < chin[1] + 0.5 - 0.35 * (neutral - chin)[:, 2])
        self.mean_cm = neutral - (neutral[self.skull].min(0) + neutral[self.skull].max(0)) / 2
        faces = [
            [int(corner.split(b"/")[0]) - 1 for corner in line.split()[1:]]
            for line in neutral_file.read_bytes().splitlines()
            if line.startswith(b"f ")
        ]
        fans = np.array([(f[0], *f[i : i + 2]) for f in faces for i in range(1, len(f) - 1)])
        self.triangles = fans[fans.max(axis=1) < SKIN_VERTICES].astype(np.int32)

    def vertices_cm(self, fit: Fit, which: np.ndarray | slice = slice(None)) -> Floats:
        shape = fit.shape.astype(np.float32)
        return self.mean_cm[which] + np.tensordot(shape, self.modes_cm[:, which], 1)

    def head_box(self, fit: Fit) -> Floats:
        skull = self.vertices_cm(fit, self.skull[::40])
        hair = HAIR_CM * skull / np.linalg.norm(skull, axis=1, keepdims=True) * (skull[:, 1:2] < 0)
        return _bounds(fit.placed(skull + hair))

    def face_box(self, fit: Fit) -> Floats:
        """From the top of the forehead to the chin, and from cheek to cheek without the ears."""
        marks = self.vertices_cm(fit, self.landmarks)
        return _bounds(fit.placed(np.vstack([marks, marks[BROWS] + [0, -FOREHEAD_CM, 1]])))

    def fit(self, points_px: Floats, errors_cm: Floats, rotation: Floats) -> list[Fit]:
        """Gauss-Newton steps on place, size and shape, for heads of known rotation seen from afar.

        `points_px` are (faces, 68, 3), and `errors_cm` how far off each tends to be.
        """
        mean, modes = self.mean_cm[self.landmarks], self.modes_cm[:, self.landmarks]
        count, weights = len(points_px), np.broadcast_to(1 / errors_cm, points_px.shape)
        shape = np.zeros((count, len(modes)))
        lengths = [
            np.linalg.norm(p[..., CHIN, :2] - p[..., NOSE_ROOT, :2], axis=-1)
            for p in (points_px, mean)
        ]
        scale, centre = lengths[0] / lengths[1], points_px[:, NOSE_ROOT].copy()
        prior = np.diag(np.repeat([1e-4, 1], [4, len(modes)]))
        for _ in range(5):
            turned = (mean + np.tensordot(shape, modes, 1)) @ rotation.mT
            residual = (points_px - centre[:, None]) / scale[:, None, None] - turned
            slopes = np.concatenate(
                [
                    np.broadcast_to(np.eye(3)[:, None], (count, 3, *mean.shape)),
                    turned[:, None],
                    (modes.reshape(-1, 3) @ rotation.mT).reshape(count, *modes.shape),
                ],
                axis=1,
            )
            slopes = (slopes * weights[:, None]).reshape(count, len(prior), -1)
            pull = slopes @ (residual * weights).reshape(count, -1, 1)
            pull[:, 4:, 0] -= shape
            step = np.linalg.solve(slopes @ slopes.mT + prior, pull)[..., 0]
            centre += step[:, :3] * scale[:, None]
            scale, shape = scale * np.exp(step[:, 3]), shape + step[:, 4:]
        misfit = np.sqrt(((residual * weights) ** 2).sum((1, 2)) / (weights**2).sum((1, 2)))
        return list(map(Fit, rotation, scale, centre, shape, misfit))


def _bounds(points_px: Floats) -> Floats:
    return np.append(points_px[:, :2].min(axis=0), points_px[:, :2].max(axis=0))
