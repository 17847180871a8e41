"""Possible hands and heads in one picture, and how they are read from a network's output."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from headcam.boxes import Floats, areas, intersections, overlaps
from headcam.parts import HANDS, MIRRORED, Part
from headcam.vision import layout

# Training with a focal loss shrinks log odds by about this factor.
FOCAL_SLOPE = 2.5
# Anything less likely than this is not worth the scene model's time.
MIN_LOG_ODDS = -3.5
MAX_CELLS, MAX_DETECTIONS = 600, 64
# Two boxes are one thing above this overlap, or when this share of one lies in the other.
SAME_OVERLAP, SAME_INSIDE = 0.3, 0.65
# Clasped hands overlap a lot, so hands that seem to be different ones need more.
SAME_OVERLAP_IF_UNLIKE = 0.65


@dataclass(frozen=True, eq=False)
class Detections:
    boxes: Floats  # (n, 4), as shares of the picture's width and height
    is_head: NDArray[np.bool_]  # (n,)
    log_odds: Floats  # (n,) that something is there
    which_hand: Floats  # (n, 4) probabilities, in the order of `Part`

    def __len__(self) -> int:
        return len(self.boxes)

    def __getitem__(self, keep: np.ndarray) -> "Detections":
        return Detections(
            self.boxes[keep], self.is_head[keep], self.log_odds[keep], self.which_hand[keep]
        )

    def __add__(self, other: "Detections") -> "Detections":
        return Detections(
            np.concatenate([self.boxes, other.boxes]),
            np.concatenate([self.is_head, other.is_head]),
            np.concatenate([self.log_odds, other.log_odds]),
            np.concatenate([self.which_hand, other.which_hand]),
        )

    @property
    def parts(self) -> np.ndarray:
        """The likeliest `Part` of each."""
        return np.where(self.is_head, Part.HEAD, self.which_hand.argmax(axis=1))

    def merged(self) -> "Detections":
        """One detection per thing: the best one's odds, and a vote on its box and identity."""
        order = np.argsort(-self.log_odds, kind="stable")[:MAX_CELLS]
        found = self[order[self.log_odds[order] > MIN_LOG_ODDS]]
        shared, area = intersections(found.boxes, found.boxes), areas(found.boxes) + 1e-9
        overlap = shared / (area[:, None] + area - shared)
        inside = shared / np.minimum(area[:, None], area)
        root = np.sqrt(found.which_hand)
        alike = (root @ root.T > 0.6) | found.is_head
        same = np.where(
            alike,
            (overlap > SAME_OVERLAP) | (inside > SAME_INSIDE),
            overlap > SAME_OVERLAP_IF_UNLIKE,
        ) & (found.is_head[:, None] == found.is_head)
        np.fill_diagonal(same, True)
        np.fill_diagonal(overlap, 1)

        leaders: list[int] = []
        free = np.ones(len(found), bool)
        while free.any() and len(leaders) < MAX_DETECTIONS:
            leaders.append(int(free.argmax()))
            free &= ~same[leaders[-1]]
        votes = (same[leaders] * overlap[leaders] ** 2) / (1 + np.exp(-found.log_odds))
        votes /= votes.sum(axis=1, keepdims=True)
        return Detections(
            votes @ found.boxes,
            found.is_head[leaders],
            found.log_odds[leaders],
            votes @ found.which_hand,
        )


def same_kind_overlaps(boxes: Floats, is_head: np.ndarray, others: Detections) -> Floats:
    return np.asarray(overlaps(boxes, others.boxes) * (is_head[:, None] == others.is_head))


def mirrored_output(output: np.ndarray) -> np.ndarray:
    """What a network would have said of the mirror image."""
    channels = np.arange(layout.CHANNELS)
    channels[layout.BOXES] = channels[layout.BOXES].reshape(2, 4)[:, [2, 1, 0, 3]].ravel()
    channels[layout.WHICH_HAND] = channels[layout.WHICH_HAND][MIRRORED[: len(HANDS)]]
    return output[channels, :, ::-1]


def read_output(output: np.ndarray) -> Detections:
    _, rows, columns = output.shape
    log_odds = FOCAL_SLOPE * output[layout.PRESENCE]
    kind, row, column = np.nonzero(log_odds > MIN_LOG_ODDS)
    reach = np.exp(output[layout.BOXES].reshape(2, 4, rows, columns)[kind, :, row, column])
    boxes = np.stack([column, row, column, row], axis=1) + 0.5 + reach * [-1, -1, 1, 1]
    which = np.exp(output[layout.WHICH_HAND, row, column].T.astype(float))
    return Detections(
        np.clip(boxes / [columns, rows, columns, rows], 0, 1),
        kind == 1,
        log_odds[kind, row, column],
        which / which.sum(axis=1, keepdims=True),
    ).merged()
