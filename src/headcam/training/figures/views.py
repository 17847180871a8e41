"""Two views of each of many people, alike in nothing but the person."""

from dataclasses import dataclass

import cv2
import numpy as np
import torch

from headcam.training import appearance
from headcam.training.figures.cutouts import CANVAS_PX
from headcam.vision.crops import FIGURE_HEAD_PX, FIGURE_HEAD_RISE_PX, FIGURE_PX

PHOTOGRAPHED_SHARE = 0.35
# With so few in a batch, many people share a backdrop, and it tells nothing.
BACKDROPS_PER_BATCH = 12
_HEAD_PX = np.divide(FIGURE_PX, 2) - (0, FIGURE_HEAD_RISE_PX)


@dataclass(frozen=True, eq=False)
class FigureBatches:
    rendered: np.ndarray
    photographed: np.ndarray
    backdrops: np.ndarray  # (backdrops, rows, columns, 3)
    people: int = 64

    def __call__(self, step: int, rng: np.random.Generator) -> tuple[torch.Tensor]:
        real = round(PHOTOGRAPHED_SHARE * self.people)
        people = [
            cutouts[i]
            for cutouts, count in [(self.photographed, real), (self.rendered, self.people - real)]
            for i in rng.choice(len(cutouts), count, replace=False)
        ]
        backdrops = self.backdrops[rng.integers(len(self.backdrops), size=BACKDROPS_PER_BATCH)]
        # One camera films them all, so colour is lost for everyone or for no one.
        saturation = 0.0 if rng.random() < 0.06 else rng.uniform(0.6, 1.2)
        pictures = []
        for views in people:
            for i in np.resize(rng.permutation(len(views)), 2):
                neighbour = people[rng.integers(real, len(people))][0]
                scene = _composed(views[i], neighbour, backdrops, rng)
                pictures.append(_filmed(scene, saturation, rng))
        return (torch.from_numpy(np.stack(pictures)),)


def _composed(
    cutout: np.ndarray, neighbour: np.ndarray, backdrops: np.ndarray, rng: np.random.Generator
) -> np.ndarray:
    behind, in_front = backdrops[rng.integers(len(backdrops), size=2)]
    if rng.random() < 0.25:
        aside_px = rng.choice([-1, 1]) * rng.uniform(22, 45)
        behind = _pasted(neighbour, behind, aside_px, rng.uniform(0.5, 1), rng)
    # A window behind someone leaves them dark.
    rgb = _pasted(cutout, behind, 0, rng.uniform(0.3, 1) if rng.random() < 0.3 else 1, rng)
    if rng.random() < 0.4:  # a table
        top = round(_HEAD_PX[1] + FIGURE_HEAD_PX * rng.uniform(1.1, 2.5))
        rgb[top:] = in_front[top:]
    if rng.random() < 0.2:
        x, y = rng.integers(0, FIGURE_PX)
        place = np.s_[y : y + rng.integers(10, 40), x : x + rng.integers(10, 30)]
        rgb[place] = in_front[place]
    if rng.random() < 0.15:
        face_px = np.tile(_HEAD_PX, 2) + FIGURE_HEAD_PX * np.array([-0.4, -0.45, 0.4, 0.45])
        appearance.mask_face(rgb, face_px, rng)
    return rgb


def _pasted(
    cutout: np.ndarray, behind: np.ndarray, aside_px: float, gain: float, rng: np.random.Generator
) -> np.ndarray:
    head_px = np.divide(CANVAS_PX, 2) - (0, FIGURE_HEAD_RISE_PX)
    warp = cv2.getRotationMatrix2D((0.0, 0.0), rng.normal(0, 10), np.exp(rng.normal(0, 0.12)))
    warp[0] *= rng.choice([-1, 1]) * np.exp(rng.normal(0, 0.08))
    warp[:, 2] = rng.normal(_HEAD_PX + np.array([aside_px, 0]), 2) - warp[:, :2] @ head_px
    rgba = cv2.warpAffine(cutout, warp, FIGURE_PX)
    cover = rgba[..., 3] * np.float32(1 / 255)
    person = cv2.convertScaleAbs(cv2.cvtColor(rgba, cv2.COLOR_RGBA2RGB), alpha=gain)
    return cv2.blendLinear(person, behind, cover, 1 - cover)


def _filmed(rgb: np.ndarray, saturation: float, rng: np.random.Generator) -> np.ndarray:
    mixing = appearance.saturating(saturation * rng.uniform(0.75, 1.2))
    if saturation:
        warmth = np.array([1, 0, -1]) * rng.normal(0, 0.11)
        mixing *= np.exp(warmth + rng.normal(0, 0.03, 3))[:, None]
    rgb = appearance.exposed(cv2.transform(rgb, mixing), rng)
    if rng.random() < 0.4:
        share = rng.uniform(0.35, 0.9)
        small = cv2.resize(rgb, None, fx=share, fy=share)
        rgb = cv2.resize(appearance.degraded(small, rng) if share > 0.7 else small, FIGURE_PX)
    if rng.random() < 0.2:  # the frame's edge
        side = int(rng.integers(4))  # top, right, bottom or left
        np.rot90(rgb, side)[: round(rng.integers(5, 30) * [0.5, 1, 2, 1][side])] = 0
    return rgb
