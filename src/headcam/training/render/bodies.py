"""Adult body meshes from the `anny` model, baked so that rendering needs no PyTorch."""

from dataclasses import asdict, dataclass
from pathlib import Path

import numpy as np

SKIN, HEAD, LEFT_HAND, RIGHT_HAND, EYE, FOOT = range(6)
_ANNY_REGIONS = {
    HEAD: ["head", "eye_cavity.L", "eye_cavity.R", "mouth_cavity", "tongue"],
    EYE: ["eye_front.L", "eye_front.R", "eye_back.L", "eye_back.R"],
    FOOT: ["foot.L", "foot.R"],
    LEFT_HAND: ["hand.L"],
    RIGHT_HAND: ["hand.R"],
}


@dataclass(frozen=True, eq=False)
class Bodies:
    """Bodies at rest, in metres, with Z up, facing -Y, and their own left towards +X."""

    vertices_m: np.ndarray  # (bodies, vertices, 3)
    joints_m: np.ndarray  # (bodies, bones, 3)
    triangles: np.ndarray  # (triangles, 3)
    regions: np.ndarray  # (vertices,)
    weights: np.ndarray  # (vertices, bones)
    parents: np.ndarray  # (bones,), each before its children
    bone_names: np.ndarray

    def bone(self, name: str) -> int:
        return int(np.flatnonzero(self.bone_names == name)[0])


def load_bodies(path: Path, count: int = 80) -> Bodies:
    """Reads `path`, baking it first if it is missing."""
    if not path.exists():
        np.savez(path, **asdict(_bake(count)))
    return Bodies(**np.load(path))


def _bake(count: int) -> Bodies:
    import anny
    import torch
    from anny.face_segmentation import get_face_segmentation_mask

    model = anny.Anny(skinning_method="lbs")
    rng = np.random.default_rng(0)
    ranges = {
        "gender": (0, 1),
        "age": (0.8, 1),  # adults only
        "muscle": (0.2, 0.8),
        "weight": (0.2, 1),
        "height": (0.25, 0.55),
        "proportions": (0.2, 0.8),
    }
    shapes = {
        name: torch.tensor(rng.uniform(low, high, count), dtype=model.dtype)
        for name, (low, high) in ranges.items()
    }
    with torch.no_grad():
        rest = model(phenotype_kwargs=shapes)
    triangles = model.faces.numpy().astype(np.int32)
    regions = np.full(len(model.template_vertices), SKIN, np.int8)
    for region, names in _ANNY_REGIONS.items():
        regions[triangles[get_face_segmentation_mask(model, names).numpy()]] = region
    weights = np.zeros((len(regions), len(model.bone_labels)), np.float32)
    rows = np.arange(len(regions))[:, None]
    np.add.at(weights, (rows, model.vertex_bone_indices.numpy()), model.vertex_bone_weights.numpy())
    return Bodies(
        rest["rest_vertices"].numpy().astype(np.float32),
        rest["rest_bone_poses"][..., :3, 3].numpy().astype(np.float32),
        triangles,
        regions,
        weights,
        np.array(model.bone_parents),
        np.array(model.bone_labels),
    )
