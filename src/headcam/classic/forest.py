"""An online Hough forest (Godec, Roth and Bischof, 2011): patches vote for a target's centre.

Its trees are random, so learning only changes their leaves: how much of the target and of the
background each has seen lately, and some ways from the target's patches to its centre.
"""

import cv2
import numpy as np
from numba import njit

from headcam.boxes import Floats

TREES, DEPTH = 10, 8
PATCH_REACH_PX = 5
ORIENTATIONS = 9
VOTES_PER_LEAF = 12
# Each lesson leaves this much of the counts, and a patch replaces a vote with this chance.
KEPT_SHARE, REPLACING_CHANCE = 0.9, 0.15
MIN_TARGET_CHANCE = 0.5  # for a leaf to vote
VOTE_BLUR_PX, SUPPORT_PX = 1.5, 2.5
TARGET, BACKGROUND, UNKNOWN = range(3)


def features(rgb: np.ndarray) -> np.ndarray:
    """Lab colour, first and second derivatives in x and y, and local histograms of gradients."""
    lab = cv2.cvtColor(rgb, cv2.COLOR_RGB2Lab).astype(np.float32)
    orders = [(1, 0), (0, 1), (2, 0), (0, 2)]
    derivatives = [cv2.Sobel(lab[..., 0], cv2.CV_32F, *order, scale=0.25) for order in orders]
    strength, angle = cv2.cartToPolar(derivatives[0], derivatives[1])
    bins = (angle * (ORIENTATIONS / np.pi)).astype(int) % ORIENTATIONS
    histograms = [cv2.blur(strength * (bins == i), (5, 5)) for i in range(ORIENTATIONS)]
    return np.stack([*lab.transpose(2, 0, 1), *np.abs(derivatives), *histograms])


class Forest:
    """For pictures of one size. Pixels too near an edge for a patch are passed over."""

    def __init__(self, first: np.ndarray, kinds: np.ndarray, rng: np.random.Generator) -> None:
        """`first` is the features of the first view, from which the tests' thresholds are drawn."""
        channels, rows, columns = first.shape
        self._rng, self._shape = rng, (rows, columns)
        inner = np.s_[PATCH_REACH_PX:-PATCH_REACH_PX]
        self._pixels = np.arange(rows * columns).reshape(self._shape)[inner, inner].ravel()
        nodes = (TREES, 2**DEPTH)
        # Colour is three channels of sixteen, but tells a head from its surroundings best.
        channel = np.where(
            rng.random(nodes) < 0.4, rng.integers(0, 3, nodes), rng.integers(0, channels, nodes)
        )
        places = rng.integers(-PATCH_REACH_PX, PATCH_REACH_PX + 1, (2, *nodes, 2)) @ [columns, 1]
        self._offsets = places + channel * rows * columns
        # A test reads one value, or the difference of two.
        self._second_weight = (rng.random(nodes) < 0.5).astype(np.float32)
        on_target = self._pixels[kinds.ravel()[self._pixels] == TARGET]
        one, other = first.ravel()[self._offsets + rng.choice(on_target, nodes)]
        self._thresholds = one - self._second_weight * other
        self._counts = np.zeros((2, *nodes))
        self._votes = np.zeros((*nodes, VOTES_PER_LEAF, 2), np.int64)
        self._vote_counts = np.zeros(nodes, np.int64)

    def leaves(self, picture_features: np.ndarray) -> np.ndarray:
        """(trees, pixels)"""
        leaves = np.ones((TREES, len(self._pixels)), np.int64)
        tests = self._offsets, self._second_weight, self._thresholds
        _descend(picture_features.ravel(), self._pixels, *tests, leaves)
        return leaves

    def learn(self, leaves: np.ndarray, kinds: np.ndarray, centre_px: Floats) -> None:
        """`kinds` says of each pixel whether it is the target, background or unknown."""
        kind = kinds.ravel()[self._pixels]
        cells = leaves + np.arange(TREES)[:, None] * 2**DEPTH
        for which in (TARGET, BACKGROUND):
            seen = np.bincount(cells[:, kind == which].ravel(), minlength=TREES * 2**DEPTH)
            self._counts[which] *= KEPT_SHARE
            self._counts[which] += seen.reshape(TREES, -1) / max(np.sum(kind == which), 1)
        chosen = self._rng.permutation(np.flatnonzero(kind == TARGET))
        y, x = np.divmod(self._pixels[chosen], self._shape[1])
        ways = np.round(centre_px).astype(np.int64) - np.column_stack([x, y])
        chances = self._rng.random((TREES, len(chosen))) / REPLACING_CHANCE
        _remember(leaves.take(chosen, axis=1), ways, chances, self._votes, self._vote_counts)

    def vote_map(self, leaves: np.ndarray) -> np.ndarray:
        return cv2.GaussianBlur(self._cast(leaves, None), (0, 0), VOTE_BLUR_PX)

    def support(self, leaves: np.ndarray, centre_px: Floats) -> Floats:
        """Back-projection: a picture of how much each pixel voted for about that centre."""
        return self._cast(leaves, centre_px)

    def _cast(self, leaves: np.ndarray, centre_px: Floats | None) -> Floats:
        chances = self._counts[TARGET] / (self._counts.sum(axis=0) + 1e-4)
        weights = chances * (chances > MIN_TARGET_CHANCE) / (TREES * self._vote_counts.clip(1))
        tally = np.zeros(self._shape, np.float32)
        centre = np.array([-1.0, -1] if centre_px is None else centre_px, float)
        _vote(leaves, self._pixels, weights, self._votes, self._vote_counts, centre, tally)
        return tally


@njit(cache=True, nogil=True)
def _descend(
    values: np.ndarray,
    pixels: np.ndarray,
    offsets: np.ndarray,
    second_weight: np.ndarray,
    thresholds: np.ndarray,
    nodes: np.ndarray,
) -> None:
    """Node 1 is a root, and node n has the children 2n and 2n + 1. Leaves are counted from 0."""
    for tree in range(TREES):
        for level in range(DEPTH):
            for i in range(len(pixels)):
                node = np.uint64(nodes[tree, i])
                one = values[np.uint64(pixels[i] + offsets[0, tree, node])]
                other = values[np.uint64(pixels[i] + offsets[1, tree, node])]
                is_high = one - second_weight[tree, node] * other > thresholds[tree, node]
                nodes[tree, i] = 2 * nodes[tree, i] + is_high - (level == DEPTH - 1) * 2**DEPTH


@njit(cache=True, nogil=True)
def _remember(
    leaves: np.ndarray, ways: np.ndarray, chances: np.ndarray, votes: np.ndarray, counts: np.ndarray
) -> None:
    """A leaf fills up, and then a way whose chance is under 1 takes the place of a random one."""
    for tree in range(TREES):
        for i in range(len(ways)):
            leaf = leaves[tree, i]
            slot = counts[tree, leaf]
            if slot < VOTES_PER_LEAF:
                counts[tree, leaf] += 1
            else:
                slot = int(chances[tree, i] * VOTES_PER_LEAF)
            if slot < VOTES_PER_LEAF:
                votes[tree, leaf, slot, 0], votes[tree, leaf, slot, 1] = ways[i, 0], ways[i, 1]


@njit(cache=True, nogil=True)
def _vote(
    leaves: np.ndarray,
    pixels: np.ndarray,
    weights: np.ndarray,
    votes: np.ndarray,
    counts: np.ndarray,
    centre: np.ndarray,
    tally: np.ndarray,
) -> None:
    """Adds each vote where it lands or, given a centre, to its voter if it lands near that."""
    rows, columns = tally.shape
    for i in range(len(pixels)):
        row, column = pixels[i] // columns, pixels[i] % columns
        for tree in range(TREES):
            leaf = leaves[tree, i]
            for slot in range(counts[tree, leaf] if weights[tree, leaf] > 0 else 0):
                x, y = column + votes[tree, leaf, slot, 0], row + votes[tree, leaf, slot, 1]
                if centre[0] >= 0:
                    if (x - centre[0]) ** 2 + (y - centre[1]) ** 2 <= SUPPORT_PX**2:
                        tally[row, column] += weights[tree, leaf]
                elif 0 <= x < columns and 0 <= y < rows:
                    tally[y, x] += weights[tree, leaf]
