"""Random crops of a head, as the detector's boxes and poor cameras would give them."""

from collections.abc import Sequence
from dataclasses import dataclass

import cv2
import numpy as np
import torch

from headcam.angles import AWAY, MIRROR_SIGNS, about
from headcam.boxes import Floats, areas, centres, sizes
from headcam.training import appearance
from headcam.training.augment import read_rgb
from headcam.training.heads.head import Head
from headcam.vision import crops

SIZE_PX = (crops.CROP_PX, crops.CROP_PX)
# With less than the first share of it in view a face does not count, and past the second it does.
FACE_SHARES_IN_VIEW = (0.3, 0.55)


@dataclass(frozen=True)
class HeadSource:
    heads: Sequence[Head]
    share: float
    error_deg: float  # how far off its labels tend to be


@dataclass(frozen=True)
class HeadBatches:
    sources: Sequence[HeadSource]
    size: int = 48

    def __call__(self, step: int, rng: np.random.Generator) -> tuple[torch.Tensor, torch.Tensor]:
        shares = np.array([source.share for source in self.sources])
        pictures, truths = [np.zeros((*SIZE_PX, 3), np.uint8)], []
        for number in rng.choice(len(shares), self.size, p=shares / shares.sum()):
            source = self.sources[number]
            head = source.heads[int(rng.integers(len(source.heads)))]
            rgb, truth = random_crop(head, source.error_deg, pictures[-1], rng)
            pictures.append(rgb)
            truths.append(truth)
        return torch.from_numpy(np.stack(pictures[1:])), torch.from_numpy(np.stack(truths))


def random_crop(
    head: Head, error_deg: float, clutter: np.ndarray, rng: np.random.Generator
) -> tuple[np.ndarray, np.ndarray]:
    """The crop, and what the network should say of it. `clutter` may hide some of the head."""
    rgb = read_rgb(head.file)
    frame = np.array([0, 0, *rgb.shape[1::-1]], float)
    box, size = head.box_px, np.tile(sizes(head.box_px), 2)
    is_cut_off = rng.random() < 0.1
    if is_cut_off:
        side = rng.choice(4, p=[0.2, 0.5, 0.2, 0.1])
        cut = box[side] + size[side] * rng.uniform(0.1, 0.75) * (1 if side < 2 else -1)
        frame[side] = np.clip(cut, 0, frame[2 + side % 2] - 1) if side < 2 else max(cut, 1)
        x1, y1, x2, y2 = frame.astype(int)
        rgb = np.pad(rgb[y1:y2, x1:x2], [(y1, 0), (x1, 0), (0, 0)])
    # Many sets are cut close round the face. That is a head at the frame's edge, or else is padded.
    is_padded = not is_cut_off and rng.random() < 0.6
    box = box if is_padded else _within(box, frame)
    box = box + np.tile(sizes(box), 2) * (rng.normal(0, 0.045, 4) + _outwards(rng.normal(0, 0.04)))

    roll_deg = rng.normal(0, rng.choice([6, 22, 70], p=[0.72, 0.25, 0.03]))
    mirrored, stretch = rng.random() < 0.5, np.exp(rng.normal(0, 0.015))
    linear = about(AWAY, roll_deg)[:2, :2] * [-stretch if mirrored else stretch, 1 / stretch]
    warp = crops.crop_warp(box, linear)
    rgb = crops.warped(rgb, warp, SIZE_PX, cv2.BORDER_REPLICATE * is_padded)

    truth = np.full(crops.FACE_BOX.stop, np.nan, np.float32)
    rotation = head.rotation * MIRROR_SIGNS if mirrored else head.rotation
    truth[crops.ROTATION] = (about(AWAY, roll_deg) @ rotation).ravel()
    truth[crops.LOG_ERROR_DEG] = np.log(error_deg)
    if head.face_visible is False or (head.face_visible and not is_cut_off):
        truth[crops.FACE_LOG_ODDS] = head.face_visible
    if head.face_box_px is not None:
        face = head.face_box_px
        truth[crops.FACE_BOX] = crops.moved_box(face, warp, rounded=True) / crops.CROP_PX
        features = np.array([face[0], centres(face)[1] - 0.25 * sizes(face)[1], *face[2:]])
        in_view = areas(_within(features, frame)) / areas(features)
        truth[crops.FACE_LOG_ODDS] = np.interp(in_view, FACE_SHARES_IN_VIEW, (0, 1))
    return _spoiled(rgb, truth[crops.FACE_BOX] * crops.CROP_PX, clutter, rng), truth


def _within(box: Floats, frame: Floats) -> Floats:
    return np.clip(box, np.tile(frame[:2], 2), np.tile(frame[2:], 2))


def _outwards(share: float) -> Floats:
    return share * np.array([-1, -1, 1, 1])


def _backlit(rgb: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Before a window a face is as dark as hair, yet it is not the back of a head."""
    gain = np.full(rgb.shape, rng.uniform(1.2, 3), np.float32)
    middle, dark = crops.CROP_PX // 2, (rng.uniform(0.12, 0.45),) * 3
    for y, half_px in [(middle, rng.integers((34, 44), (46, 50))), (crops.CROP_PX + 8, (55, 28))]:
        cv2.ellipse(gain, (middle, y), np.array(half_px).tolist(), 0, 0, 360, dark, -1)
    return cv2.multiply(rgb, cv2.blur(gain, (5, 5)), dtype=cv2.CV_8U)


def _spoiled(
    rgb: np.ndarray, face_px: Floats, clutter: np.ndarray, rng: np.random.Generator
) -> np.ndarray:
    if rng.random() < 0.12:
        width, height = rng.integers(15, 50, 2)
        x, y = rng.integers(0, crops.CROP_PX - np.array([width, height]))
        rgb[y : y + height, x : x + width] = clutter[-height:, :width]
    if rng.random() < 0.06 and np.isfinite(face_px).all():
        appearance.mask_face(rgb, face_px + _outwards(4), rng)
    if rng.random() < 0.08:
        rgb = _backlit(rgb, rng)
    if rng.random() < 0.08:
        rgb = appearance.with_darker_skin(rgb, rng)
    if rng.random() < 0.7:
        rgb = appearance.relit(rgb, rng)
    if rng.random() < 0.25:  # a distant head
        side_px = round(np.exp(rng.uniform(np.log(20), np.log(70))))
        rgb = cv2.resize(rgb, (side_px, side_px), interpolation=cv2.INTER_AREA)
        quality = [cv2.IMWRITE_JPEG_QUALITY, int(rng.integers(50, 95))]
        rgb = np.asarray(cv2.imdecode(cv2.imencode(".jpg", rgb, quality)[1], cv2.IMREAD_COLOR))
        return cv2.resize(rgb, SIZE_PX)
    return appearance.degraded(rgb, rng) if rng.random() < 0.5 else rgb
