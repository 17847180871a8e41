"""Fits a change to a detector's last layer, by the loss that it was trained with."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from scipy.optimize import minimize
from scipy.special import expit, softmax

from headcam.boxes import Floats
from headcam.vision import layout
from headcam.vision.targets import CellTargets

# Of cells that are clearly background, only this share is kept, and counts for the rest.
CLEAR_LOGIT, KEPT_SHARE = -2.5, 0.03
PRESENCE_WEIGHT, IDENTITY_WEIGHT, BOX_WEIGHT = 0.35, 0.6, 1.0
STEPS = 60


class Cells(NamedTuple):
    """Some cells of some pictures, along the first axis."""

    features: np.ndarray
    output: np.ndarray
    presence: np.ndarray
    presence_weight: np.ndarray
    distances_cells: np.ndarray
    box_weight: np.ndarray
    allowed_hands: np.ndarray


def telling_cells(
    output: np.ndarray, features: np.ndarray, targets: CellTargets, rng: np.random.Generator
) -> Cells:
    is_clear = ((output[layout.PRESENCE] < CLEAR_LOGIT) & (targets.presence == 0)).all(axis=0)
    kept = ~is_clear | (rng.random(is_clear.shape) < KEPT_SHARE)
    weight = targets.presence_weight / np.where(is_clear, np.float32(KEPT_SHARE), 1)
    columns = features.astype(np.float16), output, *targets._replace(presence_weight=weight)
    return Cells(*(np.moveaxis(column[..., kept], -1, 0) for column in columns))


def fit_layer(pieces: Sequence[Cells], frames: int, penalty: float) -> Floats:
    """`pieces` are the views of so many frames. `penalty` holds the change towards none."""
    cells = Cells(*map(np.concatenate, zip(*pieces, strict=True)))
    features = cells.features.astype(np.float32)
    # Features are scaled by their spread where it matters: on and near hands and heads.
    is_near = (cells.presence > 0).any(axis=1) | (cells.output[:, :2] > CLEAR_LOGIT).any(axis=1)
    near = features[is_near] if is_near.any() else features
    mean, spread = near.mean(axis=0), near.std(axis=0)
    spread += 0.3 * spread.mean() + 1e-6
    inputs = np.column_stack([(features - mean) / spread, np.full(len(features), 3, np.float32)])
    share = frames / len(pieces)

    def cost(flat: Floats) -> tuple[float, Floats]:
        layer = flat.reshape(-1, layout.CHANNELS)
        value, slope = loss_and_slope(cells.output + inputs @ layer.astype(np.float32), cells)
        total = share * value + penalty / 2 * flat @ flat
        return float(total), (share * (inputs.T @ slope) + penalty * layer).ravel()

    start = np.zeros(inputs.shape[1] * layout.CHANNELS)
    fitted = minimize(cost, start, jac=True, method="L-BFGS-B", options={"maxiter": STEPS})
    *weights, constant = fitted.x.reshape(-1, layout.CHANNELS)
    scaled = np.array(weights) / spread[:, None]
    return np.vstack([scaled, 3 * constant - mean @ scaled]).round(4)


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
