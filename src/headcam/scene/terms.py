"""The terms of the scene model (Lee et al. 2014, equation 1) as tables for the sampler.

The paper's masses per pixel are densities over the unit square here, so that they do not depend on
the resolution, and a uniform distribution has density 1.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from headcam.boxes import Floats
from headcam.parts import Part
from headcam.scene.evidence import Evidence, Shift
from headcam.scene.priors import Priors
from headcam.scene.sampler import Field, Links, Pairs, Places, starts

# The paper's beta: what a part out of view says of another, which is then as likely in as out.
BETA = 0.5
# A part goes in or out of view about this often, also by hiding behind something.
VISIT_S = 3.0
JUMP_SHARE = 0.02
BOX_JITTER = 0.012
# The latent shift takes nine values, by the three-point Gauss-Hermite rule on each axis.
SHIFT_STEPS = np.sqrt(3, dtype=np.float32) * np.array([0, -1, 1], np.float32)
STEP_WEIGHTS = np.array([4, 1, 1]) / 6


def normal_density(offset: Floats, spread: Floats) -> Floats:
    return np.asarray(np.exp(-0.5 * np.minimum((offset / spread) ** 2, 60)) / (2.506628 * spread))


def mass_in_frame(mean: Floats, spread: Floats) -> Floats:
    """The share of a normal distribution between 0 and 1, to within 0.001."""
    high, low = (1 - mean) / spread, -mean / spread
    high, low = (np.tanh(0.797885 * z * (1 + 0.044715 * z * z)) for z in (high, low))
    return np.asarray((high - low) / 2)


@dataclass(frozen=True, eq=False)
class States:
    """Every frame's "out" and candidates, one frame after another."""

    places: Places
    is_out: np.ndarray
    frame: np.ndarray
    line_positions: list[Floats]  # for each axis

    @classmethod
    def of(cls, frames: Sequence[Evidence]) -> "States":
        counts = np.array([len(frame.boxes) + 1 for frame in frames])
        is_out = np.isin(np.arange(counts.sum()), starts(counts))
        frame = np.repeat(np.arange(len(frames)), counts)
        positions = np.full((2, len(frame)), 0.5, np.float32)
        positions[:, ~is_out] = np.concatenate([each.positions for each in frames]).T
        lines, line_counts, line_positions = np.zeros(positions.shape, int), [], []
        for axis in (0, 1):
            keys = (2.0 * frame + positions[axis])[~is_out]
            _, first, numbers = np.unique(keys, return_index=True, return_inverse=True)
            line_counts.append(np.bincount(frame[~is_out][first], minlength=len(frames)))
            line_positions.append(positions[axis, ~is_out][first])
            lines[axis, ~is_out] = numbers - starts(line_counts[-1])[frame[~is_out]]
        extents = frames[0].grid.extents if frames[0].grid else np.zeros((len(Part), 2))
        places = Places(counts, np.array(line_counts), lines, positions, extents)
        return cls(places, is_out, frame, line_positions)

    def line_offsets(self, frames_apart: int) -> Iterator[tuple[int, np.ndarray, Floats]]:
        """For each axis, the frame of each cell of its matrices, and the way from line to line."""
        for axis, positions in enumerate(self.line_positions):
            frame, first, second = _cells(self.places.line_counts[axis], frames_apart)
            yield axis, frame, positions[second] - positions[first]


def build_field(
    frames: Sequence[Evidence],
    priors: Priors,
    kinds: np.ndarray,
    tied: np.ndarray,
    chain_log_odds: Floats,
) -> Field:
    """`chain_log_odds` is added wherever that chain is in view."""
    states, weights = States.of(frames), priors.weights
    log_odds = np.concatenate(
        [frame.log_odds + (weights.linked_log_odds if frame.shift else 0) for frame in frames]
    )
    log_areas = np.log([frame.grid.cell.prod() if frame.grid else 1 for frame in frames])
    log_unary = weights.absolute * np.log(absolute_priors(states, priors))
    log_unary[:, ~states.is_out] += weights.appearance * (log_odds + weights.log_odds_by_part).T
    log_unary += log_areas[states.frame] * ~states.is_out

    steps = _Steps.between(frames, priors)
    clutter = _grid_clutter(states, steps) if frames[0].grid else _box_clutter(states, steps)
    log_unary -= weights.time * np.log(clutter)
    return Field(
        states.places,
        log_unary[kinds] + chain_log_odds[:, None] * ~states.is_out,
        kinds,
        tied,
        _pairs(states, priors),
        _links(states, steps, weights.time),
    )


def absolute_priors(states: States, priors: Priors) -> Floats:
    """Section 3.2, as (parts, states)."""
    mean, spread, anywhere = (
        priors.mean[..., None],
        priors.spread[..., None],
        priors.weights.anywhere,
    )
    inside = normal_density(states.places.positions - mean, spread).prod(axis=1)
    gaussian = np.where(states.is_out, 1 - mass_in_frame(mean, spread).prod(axis=1), inside)
    out_share = priors.out_share[:, None]
    return (1 - anywhere) * gaussian + anywhere * np.where(states.is_out, out_share, 1 - out_share)


def _cells(counts: np.ndarray, frames_apart: int) -> tuple[np.ndarray, ...]:
    """The frame, and the numbers of both items, of each cell of a ragged table of matrices."""
    rows, columns = counts[: len(counts) - frames_apart], counts[frames_apart:]
    frame = np.repeat(np.arange(len(rows)), rows * columns)
    row, column = np.divmod(np.arange(len(frame)) - starts(rows * columns)[frame], columns[frame])
    return frame, starts(counts)[frame] + row, starts(counts)[frame + frames_apart] + column


def _pairs(states: States, priors: Priors) -> Pairs:
    """Section 3.1 within a frame. An edge has no direction, so both conditionals count half."""
    mean, spread = (a.astype(np.float32) for a in (priors.offset_mean, priors.offset_spread))
    anywhere = priors.weights.anywhere
    ways = list(states.line_offsets(0))
    factors = np.zeros((len(Part), len(Part), sum(len(way) for *_, way in ways)), np.float32)
    alone = np.full((len(Part), len(Part), len(states.is_out)), BETA, np.float32)
    for p, q in np.argwhere(~np.eye(len(Part), dtype=bool)):
        densities = [
            normal_density(w + mean[p, q, axis], spread[p, q, axis]) for axis, _, w in ways
        ]
        factors[p, q] = np.concatenate(densities) * (1 - anywhere) ** 0.5
        expected = states.places.positions[:, ~states.is_out] - mean[p, q, :, None]
        outside = 1 - mass_in_frame(expected, spread[p, q, :, None]).prod(axis=0)
        alone[p, q, ~states.is_out] = np.sqrt(BETA * ((1 - anywhere) * outside + anywhere * BETA))
    return Pairs(factors, anywhere * (1 - BETA), alone, priors.weights.pairwise)


@dataclass(frozen=True, eq=False)
class _Steps:
    """From each frame to the next, which is the last axis of each array."""

    shifts: Floats  # (shift's steps, 2)
    own_spread: Floats  # (parts, 2)
    switch: Floats  # one less the paper's alpha
    jump: Floats

    @classmethod
    def between(cls, frames: Sequence[Evidence], priors: Priors) -> "_Steps":
        # One more, from the last frame to nowhere, spares the tables an exception.
        shifts = [*(later.shift for later in frames[1:]), None]
        known = [shift or Shift((0, 0), (0, 0)) for shift in shifts]
        mean, spread = np.array([(s.mean, s.spread) for s in known], np.float32).transpose(1, 2, 0)
        step_s = np.diff([frame.time_s or 0.0 for frame in frames], append=0).clip(1e-3)
        step_s = np.where([shift is None for shift in shifts], 1e6, step_s).astype(np.float32)
        jitter = frames[0].grid.cell[:, None] if frames[0].grid else BOX_JITTER
        return cls(
            mean + SHIFT_STEPS[:, None, None] * spread,
            np.hypot(jitter, priors.speed_per_s[..., None] * step_s).astype(np.float32),
            # Over long steps in and out become equally likely.
            0.5 * -np.expm1(-2 * step_s / VISIT_S),
            1 - (1 - JUMP_SHARE) * np.exp(-step_s / VISIT_S),
        )

    def density(self, part: int, axis: int, frame: np.ndarray, way: Floats) -> Floats:
        """Of going that way, for each step of the shift."""
        return normal_density(way - self.shifts[:, axis, frame], self.own_spread[part, axis, frame])

    def staying(self, frame: np.ndarray, density: Floats) -> Floats:
        return (1 - self.switch[frame]) * ((1 - self.jump[frame]) * density + self.jump[frame])


def _links(states: States, steps: _Steps, power: float) -> Links:
    """Section 3.1 between frames. Raising each summand to the power keeps the axes apart."""
    follows = (1 - steps.switch) * (1 - steps.jump)
    ways = list(states.line_offsets(1))
    factors, to_out = [], []
    for part in Part:
        densities = [steps.density(part, *way) * np.sqrt(follows)[way[1]] for way in ways]
        factors.append(np.hstack(densities) ** np.float32(power))
        expected = states.places.positions + steps.shifts[..., states.frame]
        inside = mass_in_frame(expected, steps.own_spread[part][:, states.frame])
        to_out.append(1 - steps.staying(states.frame, inside[:, None, 0] * inside[:, 1]))
    return Links(
        np.array(factors),
        ((1 - steps.switch) * steps.jump)[:-1] ** power,
        np.column_stack([1 - steps.switch, steps.switch])[:-1] ** power,
        np.array(to_out) ** np.float32(power),
        STEP_WEIGHTS,
    )


def _box_clutter(states: States, steps: _Steps) -> Floats:
    """How well the last frame's candidates predict each state, per part.

    A false candidate stays put just as a hand does. Dividing its likelihood by this keeps mere
    persistence from counting as evidence.
    """
    frame, before, after = _cells(states.places.counts, 1)
    stays_in = ~states.is_out[before] & ~states.is_out[after]
    frame, before, after = frame[stays_in], before[stays_in], after[stays_in]
    ways = states.places.positions[:, after] - states.places.positions[:, before]
    clutter = np.ones((len(Part), len(states.is_out)))
    for part in Part:
        across, down = (STEP_WEIGHTS @ steps.density(part, a, frame, ways[a]) for a in (0, 1))
        np.maximum.at(clutter[part], after, steps.staying(frame, across * down))
    return clutter


def _grid_clutter(states: States, steps: _Steps) -> Floats:
    """The same on a grid, where a patch of a part's size predicts itself."""
    spread = np.hypot(steps.own_spread, states.places.extents[..., None])
    peak = steps.staying(
        np.arange(len(steps.jump)), normal_density(0 * spread, spread).prod(axis=1)
    )
    return np.where(states.is_out, 1, peak[:, states.frame - 1].clip(1))
