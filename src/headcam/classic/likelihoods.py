"""Section 4 of the first paper: each part's likelihood at each cell of a dense grid."""

from dataclasses import dataclass

import cv2
import numpy as np

from headcam.boxes import Floats, areas, holds
from headcam.classic.arms import arm_log_odds
from headcam.classic.faces import box_around
from headcam.classic.skin import Skin
from headcam.parts import Part
from headcam.scene.evidence import Evidence, Grid
from headcam.scene.priors import Priors
from headcam.vision.networks import InputSize

PICTURE_SIZE, GRID_SIZE = InputSize(480 * 270, 2), InputSize(48 * 32, 1)
MIN_SKIN_SHARE = 0.5  # of a cell
# A position's likelihood is this power of the share of skin in a hand-sized patch around it.
PATCH_POWER = 2.0
# Likelihoods are against a part out of view. A face's is for its whole box, on skin.
FACE_LOG_ODDS, OUTSIDE_FACE_LOG_ODDS, HAND_ON_FACE_LOG_ODDS = 3.0, -2.0, -5.0
# A face's box with no skin in it keeps this share of its likelihood.
SKINLESS_SHARE = 0.05
# A part keeps others this share of its usual width and height away.
EXTENT_SHARE = 0.45


@dataclass(frozen=True, eq=False)
class ClassicModel:
    """What the first paper learns from labelled frames."""

    skin: Skin
    priors: Priors
    part_sizes: Floats  # (parts, 2), the usual box in shares of the frame
    uses_arms: bool


def dense_evidence(rgb: np.ndarray, heads_px: Floats, model: ClassicModel) -> Evidence:
    """Of a still: cells of skin first, then the cells of each head's box."""
    frame_px, skin = np.array(rgb.shape[1::-1]), model.skin.mask(rgb)
    cells = np.array(GRID_SIZE.for_picture(*frame_px))
    share = cv2.resize(skin.astype(np.float32), cells.tolist(), interpolation=cv2.INTER_AREA)
    every_point = (np.argwhere(np.ones(share.shape))[:, ::-1] + 0.5) / cells
    on_skin = share.ravel() > MIN_SKIN_SHARE
    points, hand_size = every_point[on_skin], model.part_sizes[: Part.HEAD].mean(axis=0)

    patch = 2 * (hand_size * cells // 2).clip(1).astype(int) + 1
    patch_share = cv2.blur(share, patch.tolist(), borderType=cv2.BORDER_REFLECT).ravel()[on_skin]
    log_odds = np.repeat(PATCH_POWER * np.log(patch_share)[:, None], len(Part), axis=1)
    log_odds[:, Part.HEAD] += OUTSIDE_FACE_LOG_ODDS
    if model.uses_arms:
        grey = cv2.cvtColor(rgb, cv2.COLOR_RGB2GRAY)
        log_odds += arm_log_odds(grey, skin, (points * frame_px).astype(int))

    heads = (heads_px / np.tile(frame_px, 2)).clip(0, 1)
    inside = holds(heads, every_point)
    face, cell = np.nonzero(inside)
    in_face = np.full((len(face), len(Part)), -np.inf)
    on_its_skin = SKINLESS_SHARE + share.ravel()[cell]
    in_face[:, Part.HEAD] = FACE_LOG_ODDS + np.log(on_its_skin / areas(heads)[face])
    # The skin in a face's box is no second head, and seldom a hand.
    log_odds[inside[:, on_skin].any(axis=0)] += [HAND_ON_FACE_LOG_ODDS] * Part.HEAD + [-np.inf]
    return Evidence(
        None,
        np.vstack([_boxes_around(share, patch, points, on_skin), heads[face]]),
        np.vstack([log_odds, in_face]),
        aspect=frame_px[0] / frame_px[1],
        grid=Grid(
            np.vstack([points, every_point[cell]]),
            np.append(np.full(len(points), -1), face),
            1 / cells,
            EXTENT_SHARE * model.part_sizes,
        ),
    )


def _boxes_around(
    share: np.ndarray, patch: np.ndarray, points: Floats, on_skin: np.ndarray
) -> Floats:
    """Each has its point at its centre, and the spread of the skin around it, within the frame."""
    offsets = [(np.arange(side) - side // 2).astype(np.float32) for side in patch]

    def total(across: int, down: int) -> Floats:
        kernels = offsets[0] ** across, offsets[1] ** down
        return cv2.sepFilter2D(share, -1, *kernels, borderType=cv2.BORDER_CONSTANT).ravel()[on_skin]

    variance = np.column_stack([total(2, 0), total(0, 2)]) / total(0, 0)[:, None]
    size = np.sqrt(12 * variance + 1) / share.shape[::-1]
    return box_around(points, np.minimum(size, 2 * np.minimum(points, 1 - points)))
