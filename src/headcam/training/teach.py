"""Fills in what a set's labels lack, from what a trained network sees."""

from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import Literal

import numpy as np
import torch
from torch import nn

from headcam.boxes import areas, intersections, overlaps
from headcam.parts import Part
from headcam.results.labels import Entry, Hand, Mark
from headcam.training.augment import read_rgb
from headcam.training.fit import mixed_precision
from headcam.vision.networks import InputSize, Network, detect

CODER = "model-labelled by headcam's careful network"
# Between these, a detection becomes `ignore`: the teacher's doubts must not be taught as facts.
DOUBTFUL_LOG_ODDS, SURE_LOG_ODDS = -2.6, 0.0
SURE_OF_SIDE = 0.9
NEAR_AREA_SHARE = 0.04
SMALL_COPY = InputSize(154 * 112, 14)


def as_network(module: nn.Module) -> Network:
    def run(rgb: np.ndarray) -> np.ndarray:
        with torch.no_grad(), mixed_precision():
            return np.asarray(module(torch.from_numpy(rgb[None]))[0].float())

    return run


def completed(
    teacher: Network, entries: Sequence[Entry], size: InputSize, *mirrorings: bool
) -> list[Entry]:
    """Adds heads, and hands where none are labelled, which are taken to be partners'."""

    def complete(entry: Entry) -> Entry:
        found = detect(teacher, read_rgb(entry.file), size, *mirrorings)
        found = found[found.log_odds > DOUBTFUL_LOG_ODDS]
        boxes_px = found.boxes * ([entry.width, entry.height] * 2)
        known = np.array([hand.box for hand in entry.hands or []]).reshape(-1, 4)
        is_new = overlaps(boxes_px, known).max(axis=1, initial=0) < 0.1
        hands, heads = list(entry.hands or []), []
        for i, box in enumerate(boxes_px.round(1).tolist()):
            sure = bool(found.log_odds[i] > SURE_LOG_ODDS)
            if found.is_head[i]:
                heads.append(Mark(box=box, ignore=not sure))
            elif entry.hands is None or (sure and is_new[i]):
                # A sure hand that the labels lack may be one that they skipped.
                ignore = not sure or entry.hands is not None
                side = _side(found.which_hand[i])
                hands.append(Hand(box=box, owner="partner", side=side, ignore=ignore))
        return entry.model_copy(update={"hands": hands, "heads": heads})

    def complete_and_check(entry: Entry) -> Entry:
        return with_near_parts_mended(teacher, complete(entry), entry.hands is None)

    with ThreadPoolExecutor(2, "teacher", torch.set_num_threads, (1,)) as pool:
        return list(pool.map(complete_and_check, entries))


def with_near_parts_mended(teacher: Network, entry: Entry, hands_are_taught: bool) -> Entry:
    """The young teacher breaks large things into pieces, but sees them whole in a small copy."""
    near_px2 = NEAR_AREA_SHARE * entry.width * entry.height
    for hand in entry.hands if hands_are_taught and entry.hands else []:
        hand.ignore |= bool(areas(np.array(hand.box)) > near_px2)
    pieces = np.array([head.box for head in entry.heads or []]).reshape(-1, 4)
    if (areas(pieces) > near_px2).any():
        found = detect(teacher, read_rgb(entry.file), SMALL_COPY, False, True)
        whole = found.boxes * ([entry.width, entry.height] * 2)
        whole = whole[found.is_head & (found.log_odds > SURE_LOG_ODDS) & (areas(whole) > near_px2)]
        is_piece = intersections(pieces, whole).max(axis=1, initial=0) > 0.5 * areas(pieces)
        entry.heads = [Mark(box=box) for box in whole.round(1).tolist()] + [
            head for head, replaced in zip(entry.heads or [], is_piece, strict=True) if not replaced
        ]
    return entry


def _side(which_hand: np.ndarray) -> Literal["left", "right"] | None:
    left, right = which_hand[[Part.PARTNER_LEFT, Part.PARTNER_RIGHT]]
    if max(left, right) <= SURE_OF_SIDE * (left + right):
        return None
    return "left" if left > right else "right"
