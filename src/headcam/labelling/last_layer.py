"""Fits a change to a detector's last layer, by the loss that it was trained with."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from scipy.optimize import minimize
from scipy.special import expit, softmax

from headcam.boxes import Floats
from headcam.vision import layout
from headcam.vision.adapted import Insides
from headcam.vision.targets import CellTargets

# Of blocks that are clearly background, only this share is kept, and counts for the rest.
CLEAR_LOGIT, KEPT_SHARE = -2.5, 0.04
PRESENCE_WEIGHT, IDENTITY_WEIGHT, BOX_WEIGHT = 0.35, 0.6, 1.0
# The constant counts as a feature of this size, so that the penalty holds it less.
CONSTANT = 3.0
STEPS = 60
_IN_BLOCK = np.array([[0, 0, 1, 1], [0, 1, 0, 1]])


class Cells(NamedTuple):
    """Some blocks of some pictures. All but the first have a row for each of their four cells."""

    of_blocks: np.ndarray
    of_cells: np.ndarray
    output: np.ndarray
    presence: np.ndarray
    presence_weight: np.ndarray
    distances_cells: np.ndarray
    box_weight: np.ndarray
    allowed_hands: np.ndarray


def telling_cells(seen: Insides, targets: CellTargets, rng: np.random.Generator) -> Cells:
    _, rows, columns = seen.of_blocks.shape
    is_clear = (seen.output[layout.PRESENCE] < CLEAR_LOGIT) & (targets.presence == 0)
    is_clear = is_clear.reshape(2, rows, 2, columns, 2).all(axis=(0, 2, 4))
    row, column = np.nonzero(~is_clear | (rng.random(is_clear.shape) < KEPT_SHARE))
    stands_for = np.where(is_clear, np.float32(1 / KEPT_SHARE), 1).repeat(2, 0).repeat(2, 1)
    targets = targets._replace(presence_weight=targets.presence_weight * stands_for)
    y, x = (
        (2 * at[:, None] + step).ravel() for at, step in zip((row, column), _IN_BLOCK, strict=True)
    )
    cells = (np.moveaxis(each[..., y, x], -1, 0) for each in (seen.of_cells, seen.output, *targets))
    return Cells(seen.of_blocks[:, row, column].T, *cells)


def fit_layer(pieces: Sequence[Cells], frames: int, penalty: float) -> Floats:
    """`pieces` are the views of so many frames. `penalty` holds the change towards none."""
    cells = Cells(*map(np.concatenate, zip(*pieces, strict=True)))
    is_near = (cells.presence > 0) | (cells.output[:, layout.PRESENCE] > CLEAR_LOGIT)
    fine, *fine_scale = _standardised(cells.of_cells, is_near)
    coarse, *coarse_scale = _standardised(cells.of_blocks, is_near)
    mean, spread = np.hstack([fine_scale, coarse_scale])
    share = frames / len(pieces)

    def cost(flat: Floats) -> tuple[float, Floats]:
        layer = flat.reshape(-1, layout.CHANNELS)
        of_cells, of_blocks, constant = np.split(layer.astype(np.float32), [fine.shape[1], -1])
        change = fine @ of_cells + (coarse @ of_blocks).repeat(4, axis=0) + CONSTANT * constant
        value, slope = loss_and_slope(cells.output + change, cells)
        by_block = slope.reshape(-1, 4, layout.CHANNELS).sum(axis=1)
        slopes = np.vstack([fine.T @ slope, coarse.T @ by_block, CONSTANT * slope.sum(axis=0)])
        return float(share * value + penalty / 2 * flat @ flat), (
            share * slopes + penalty * layer
        ).ravel()

    start = np.zeros((len(mean) + 1) * layout.CHANNELS)
    fitted = minimize(cost, start, jac=True, method="L-BFGS-B", options={"maxiter": STEPS})
    *weights, constant = fitted.x.reshape(-1, layout.CHANNELS)
    scaled = (np.array(weights) / spread[:, None]).round(4)
    return np.vstack([scaled, (CONSTANT * constant - mean @ scaled).round(4)])


def _standardised(features: np.ndarray, is_near: np.ndarray) -> tuple[Floats, Floats, Floats]:
    """By their mean and spread where it matters: on and near hands and heads."""
    scaled = features.astype(np.float32)
    near = scaled[is_near.reshape(len(scaled), -1).any(axis=1)] if is_near.any() else scaled
    mean, spread = near.mean(axis=0), near.std(axis=0)
    spread += 0.3 * spread.mean() + 1e-3
    scaled -= mean
    scaled /= spread
    return scaled, mean, spread


def loss_and_slope(output: np.ndarray, cells: Cells) -> tuple[float, np.ndarray]:
    slope = np.zeros_like(output)
    logits, weight = output[:, layout.PRESENCE], PRESENCE_WEIGHT * cells.presence_weight
    chance = expit(logits)
    error, surprise = chance - cells.presence, np.logaddexp(0, logits) - cells.presence * logits
    total = (weight * surprise * error**2).sum(dtype=float)
    slope[:, layout.PRESENCE] = weight * error * (error**2 + 2 * surprise * chance * (1 - chance))

    on = np.flatnonzero(cells.box_weight.any(axis=1))
    weight = BOX_WEIGHT * cells.box_weight[on, :, None] / 4
    misfit = output[on, layout.BOXES].reshape(-1, 2, 4) - np.log(cells.distances_cells[on])
    rounded = np.hypot(misfit, 0.2)
    total += (weight * rounded).sum(dtype=float)
    slope[on, layout.BOXES] = (weight * misfit / rounded).reshape(-1, 8)

    weight = IDENTITY_WEIGHT * cells.box_weight[on, :1]
    which = softmax(output[on, layout.WHICH_HAND], axis=1)
    allowed = (which + 1e-9) * cells.allowed_hands[on]
    right = allowed.sum(axis=1, keepdims=True)
    slope[on, layout.WHICH_HAND] = weight * (which - allowed / right)
    return float(total - (weight * np.log(right)).sum(dtype=float)), slope
