"""The terms of the scene model (Lee et al. 2014, equation 1) as tables for the sampler.

The paper's masses per pixel are densities over the unit square here, so that they do not depend on
the resolution, and a uniform distribution has density 1.
"""

from collections.abc import Sequence

import numpy as np

from headcam.boxes import Floats, centres
from headcam.parts import Part
from headcam.scene.evidence import Evidence, Shift
from headcam.scene.priors import Priors
from headcam.scene.sampler import Field, starts

# Each spatial Gaussian is mixed with this much of "anywhere", which bounds what it can cost. So a
# prior learned with other cameras cannot overrule clear evidence.
ANYWHERE_SHARE = 0.4
# The paper's beta: what a part out of view says of another, which is then as likely in as out.
BETA = 0.5
# A part goes in or out of view about this often, also by hiding behind something.
VISIT_S = 3.0
JUMP_SHARE = 0.02
BOX_JITTER = 0.012
# The latent shift takes nine values, by the three-point Gauss-Hermite rule on each axis.
SHIFT_STEPS = np.sqrt(3) * np.array([0, -1, 1])
SHIFT_WEIGHTS = np.outer([4, 1, 1], [4, 1, 1]).ravel() / 36


def normal_density(offset: Floats, spread: Floats) -> Floats:
    return np.asarray(np.exp(-0.5 * np.minimum((offset / spread) ** 2, 60)) / (2.506628 * spread))


def mass_in_frame(mean: Floats, spread: Floats) -> Floats:
    """The share of a normal distribution between 0 and 1, to within 0.001."""
    high, low = (1 - mean) / spread, -mean / spread
    high, low = (np.tanh(0.797885 * z * (1 + 0.044715 * z * z)) for z in (high, low))
    return np.asarray((high - low) / 2)


def build_field(
    frames: Sequence[Evidence],
    priors: Priors,
    kinds: np.ndarray,
    tied: np.ndarray,
    chain_log_odds: Floats,
) -> Field:
    """`chain_log_odds` is added wherever that chain is in view."""
    counts = np.array([len(frame.boxes) + 1 for frame in frames])
    is_out = np.zeros(counts.sum(), bool)
    is_out[starts(counts)[:-1]] = True
    positions = np.full((len(is_out), 2), 0.5, np.float32)
    positions[~is_out] = centres(np.concatenate([frame.boxes for frame in frames]))
    appearance = np.zeros((len(is_out), len(Part)))
    weights = priors.weights
    log_odds = np.concatenate(
        [frame.log_odds + (weights.linked_log_odds if frame.shift else 0) for frame in frames]
    )
    appearance[~is_out] = weights.appearance * (log_odds + weights.log_odds_by_part)

    link, clutter = links_in_time(frames, counts, positions, is_out, priors)
    log_unary = (
        appearance.T
        + weights.absolute * np.log(absolute_priors(positions, is_out, priors))
        - weights.time * np.log(clutter)
    )
    return Field(
        counts,
        log_unary[kinds] + chain_log_odds[:, None] * ~is_out,
        kinds,
        tied,
        weights.pairwise * _log_pairwise(counts, positions, is_out, priors),
        np.power(link, np.float32(weights.time), out=link),
        SHIFT_WEIGHTS,
    )


def absolute_priors(positions: Floats, is_out: np.ndarray, priors: Priors) -> Floats:
    """Section 3.2, as (parts, states)."""
    mean, spread, out_share = (
        priors.mean[:, None],
        priors.spread[:, None],
        priors.out_share[:, None],
    )
    return _robust(positions, is_out, mean, spread, out_share)


def _robust(
    positions: Floats, is_out: np.ndarray, mean: Floats, spread: Floats, out_share: Floats | float
) -> Floats:
    density, inside = normal_density(positions - mean, spread), mass_in_frame(mean, spread)
    gaussian = np.where(
        is_out, 1 - inside[..., 0] * inside[..., 1], density[..., 0] * density[..., 1]
    )
    anywhere = np.where(is_out, out_share, 1 - out_share)
    return np.asarray((1 - ANYWHERE_SHARE) * gaussian + ANYWHERE_SHARE * anywhere)


def _state_pairs(counts: np.ndarray, frames_apart: int) -> tuple[np.ndarray, ...]:
    """The frame, and the numbers of both states, of each cell of a ragged table of matrices."""
    rows, columns = counts[: len(counts) - frames_apart], counts[frames_apart:]
    frame = np.repeat(np.arange(len(rows)), rows * columns)
    row, column = np.divmod(np.arange(len(frame)) - starts(rows * columns)[frame], columns[frame])
    return frame, starts(counts)[frame] + row, starts(counts)[frame + frames_apart] + column


def _log_pairwise(
    counts: np.ndarray, positions: Floats, is_out: np.ndarray, priors: Priors
) -> Floats:
    """Section 3.1 within a frame. An edge has no direction, so both conditionals count half."""
    frame, first, second = _state_pairs(counts, 0)
    state_starts = starts(counts)[frame]
    transposed = (
        starts(counts**2)[frame] + (second - state_starts) * counts[frame] + first - state_starts
    )
    table = np.zeros((len(Part), len(Part), len(frame)), np.float32)
    for p, q in np.argwhere(~np.eye(len(Part), dtype=bool)):
        expected = positions[second] + priors.offset_mean[p, q].astype(np.float32)
        spread = priors.offset_spread[p, q].astype(np.float32)
        conditional = _robust(positions[first], is_out[first], expected, spread, BETA)
        table[p, q] = np.log(np.where(is_out[second], BETA, conditional))
    return np.asarray((table + table.transpose(1, 0, 2)[..., transposed]) / 2)


def links_in_time(
    frames: Sequence[Evidence],
    counts: np.ndarray,
    positions: Floats,
    is_out: np.ndarray,
    priors: Priors,
) -> tuple[Floats, Floats]:
    """Section 3.1 between frames, and the density of clutter at each state, per part.

    A false candidate stays put just as a hand does. Dividing a candidate's likelihood by how well
    the last frame's candidates predict it keeps mere persistence from counting as evidence.
    """
    frame, before, after = _state_pairs(counts, 1)
    shifts = [later.shift or Shift((0, 0), (0, 0)) for later in frames[1:]]
    mean = np.array([shift.mean for shift in shifts], np.float32).reshape(-1, 2)
    spread = np.array([shift.spread for shift in shifts], np.float32).reshape(-1, 2)
    step_s = np.diff([later.time_s or 0.0 for later in frames]).astype(np.float32)
    linked = np.array([later.shift is not None for later in frames[1:]], bool)
    step_s = np.where(linked, np.maximum(step_s, 1e-3), np.float32(1e6))
    # One less the paper's alpha. Over long steps in and out become equally likely.
    switch = (0.5 * -np.expm1(-2 * step_s / VISIT_S))[frame]
    jump = (1 - (1 - JUMP_SHARE) * np.exp(-step_s / VISIT_S))[frame]
    # Shifts along the first axis, then x and y, then cells.
    expected = (positions[before] + mean[frame]).T + (
        SHIFT_STEPS.astype(np.float32)[:, None, None] * spread[frame].T
    )

    def both_axes(values: Floats) -> Floats:
        return np.asarray(values[:, None, 0] * values[None, :, 1]).reshape(len(SHIFT_WEIGHTS), -1)

    link = np.empty((len(Part), len(SHIFT_WEIGHTS), len(frame)), np.float32)
    clutter = np.ones((len(Part), len(is_out)))
    stays_in = ~is_out[before] & ~is_out[after]
    leaves = ~is_out[before] & is_out[after]
    for part in Part:
        own = np.hypot(BOX_JITTER, priors.speed_per_s[part, :, None] * step_s).astype(np.float32)
        own = own[:, frame]
        density = both_axes(normal_density(positions[after].T - expected, own))
        inside = both_axes(mass_in_frame(expected[..., leaves], own[:, leaves]))
        link[part] = np.where(
            is_out[before],
            np.where(is_out[after], 1 - switch, switch),
            (1 - switch) * ((1 - jump) * density + jump),
        )
        link[part][:, leaves] = 1 - (1 - switch[leaves]) * (1 - (1 - jump[leaves]) * (1 - inside))
        np.maximum.at(clutter[part], after[stays_in], SHIFT_WEIGHTS @ link[part][:, stays_in])
    return link, clutter
