"""Gibbs sampling of chains that share their states' exclusivity, pair terms and a latent shift.

It knows nothing of hands. In each frame, each *chain* is in state 0 ("out") or at one of the
candidates, and no two chains are at one place. Frames differ in their number of states, so tables
are ragged: one frame's values follow the last's, and a frame's matrix lies row by row.

Each candidate lies on a *line* of each axis: a column and a row. A term between two candidates is a
floor plus a factor for their columns times one for their rows. So a step in time over a dense grid
costs its candidates times its side, not their square. Scattered candidates have lines of their own.

Changing one frame of one chain at a time would almost never move a whole track. Three exact block
moves leave the same distribution alone and mix far better: a whole chain given the rest, which
frames two chains exchange, and each shift given its two frames.
"""

from typing import Any, NamedTuple

import numpy as np
from numba import njit

BURN_IN_SWEEPS = 10


class Places(NamedTuple):
    counts: np.ndarray  # (frames,) states, "out" included
    line_counts: np.ndarray  # (2, frames)
    lines: np.ndarray  # (2, states), from 0 in each frame
    positions: np.ndarray  # (2, states)
    extents: np.ndarray  # (kinds, 2): no two chains are nearer than the sum of theirs on both axes


class Pairs(NamedTuple):
    """Terms within a frame, all above zero and symmetric under exchange."""

    factors: np.ndarray  # (kinds, kinds, columns' matrices and then rows')
    floor: float
    alone: np.ndarray  # (kinds, kinds, states): the first is in that state and the second is out
    power: float


class Links(NamedTuple):
    """Terms from each frame to the next, all above zero. A shift is a step on each axis."""

    factors: np.ndarray  # (kinds, steps, columns' matrices and then rows')
    floor: np.ndarray  # (frames - 1,)
    from_out: np.ndarray  # (frames - 1, 2): to "out", and to any candidate
    to_out: np.ndarray  # (kinds, steps, steps, states)
    step_weights: np.ndarray  # (steps,)


class Field(NamedTuple):
    """A distribution: the product of its terms."""

    places: Places
    log_unary: np.ndarray  # (chains, states)
    kinds: np.ndarray  # (chains,) which tables a chain uses
    tied: np.ndarray  # (chains, chains) whether a pair term joins two chains
    pairs: Pairs
    links: Links


def starts(lengths: np.ndarray) -> np.ndarray:
    """Where each frame's values begin in a ragged table, and where the last ends."""
    return np.concatenate([[0], np.cumsum(lengths)]).astype(np.int64)


def sample(field: Field, samples: int, rng: np.random.Generator) -> tuple[np.ndarray, np.ndarray]:
    """The states (samples, chains, frames) and shifts (samples, frames - 1, 2) that it visited."""
    places, pairs, links, chains = field.places, field.pairs, field.links, len(field.kinds)
    counts, line_counts = places.counts.astype(np.int64), places.line_counts.astype(np.int64)
    at, following = starts(counts), np.pad(line_counts[:, 1:], ((0, 0), (0, 1)))
    possible = np.isfinite(np.delete(field.log_unary, at[:-1], axis=1)).astype(np.float32)
    rivals = np.argwhere(np.triu(possible @ possible.T, 1))
    sweeps = BURN_IN_SWEEPS + samples
    # Each sweep moves every chain alone, shown as a pair with itself, then tries some exchanges.
    moves = np.tile(np.arange(chains)[:, None], (sweeps, 1, 2))
    if len(rivals):
        moves = np.hstack([moves, rng.choice(rivals, (sweeps, chains))])
    states = np.zeros((sweeps, chains, len(counts)), np.int64)
    shifts = np.zeros((sweeps, len(counts), 2), np.int64)

    def typed(dtype: type, *arrays: np.ndarray) -> tuple[Any, ...]:
        """Numba would compile again for any other type."""
        return tuple(np.ascontiguousarray(array, dtype) for array in arrays)

    _run(  # type: ignore[call-arg]
        *typed(np.int64, counts, at, line_counts, places.lines, field.kinds, moves),
        *typed(
            np.int64,
            *(starts(line_counts * n)[:-1].reshape(2, -1) for n in (line_counts, following)),
        ),
        *typed(np.float32, places.positions, places.extents, pairs.factors, pairs.alone),
        *typed(np.float32, links.factors, links.floor, links.from_out, links.to_out),
        *typed(np.float64, links.step_weights, np.exp(field.log_unary)),
        *typed(bool, field.tied),
        float(pairs.floor),
        float(pairs.power),
        rng.random((sweeps, moves.shape[1] + 1, len(counts))),
        states,
        shifts,
        np.zeros((len(counts) + 1, max(counts.max(), 2, len(links.step_weights) ** 2))),
        np.zeros(line_counts.max(axis=1)[::-1], np.float32),
        np.zeros(len(counts), np.int64),
    )
    return states[BURN_IN_SWEEPS:], shifts[BURN_IN_SWEEPS:, :-1]


# One function of plain loops, with its memory passed in: Numba compiles that in seconds, and every
# user waits for it once.
@njit(cache=True, nogil=True, error_model="numpy")
def _run(
    counts: np.ndarray,
    at: np.ndarray,
    line_counts: np.ndarray,
    lines: np.ndarray,
    kinds: np.ndarray,
    moves: np.ndarray,
    pair_at: np.ndarray,
    link_at: np.ndarray,
    positions: np.ndarray,
    extents: np.ndarray,
    pair_factors: np.ndarray,
    alone: np.ndarray,
    link_factors: np.ndarray,
    link_floor: np.ndarray,
    from_out: np.ndarray,
    to_out: np.ndarray,
    step_weights: np.ndarray,
    unary: np.ndarray,
    tied: np.ndarray,
    pair_floor: float,
    pair_power: float,
    uniform: np.ndarray,
    states: np.ndarray,
    shifts: np.ndarray,
    belief: np.ndarray,
    moved_across: np.ndarray,
    chosen: np.ndarray,
) -> None:
    frames, chains, steps = len(counts), len(kinds), len(step_weights)
    state, shift = states[-1], shifts[-1]  # the working copy ends as the last sample

    def pair(p: int, q: int, t: int, a: int, b: int) -> float:
        """Between chain `p` in state `a` and chain `q` in state `b`."""
        one, other, i, j = kinds[p], kinds[q], at[t] + a, at[t] + b
        weight = 1.0
        if a == 0 or b == 0:
            if tied[p, q]:
                weight = alone[one, other, i] if b == 0 else alone[other, one, j]
        elif a == b or (
            abs(positions[0, i] - positions[0, j]) < extents[one, 0] + extents[other, 0]
            and abs(positions[1, i] - positions[1, j]) < extents[one, 1] + extents[other, 1]
        ):
            weight = 0.0
        elif tied[p, q]:
            x = pair_at[0, t] + lines[0, i] * line_counts[0, t] + lines[0, j]
            y = pair_at[1, t] + lines[1, i] * line_counts[1, t] + lines[1, j]
            weight = pair_floor + pair_factors[one, other, x] * pair_factors[one, other, y]
        return weight

    def step(chain: int, t: int, before: int, after: int) -> float:
        kind, i, j = kinds[chain], at[t] + before, at[t + 1] + after
        weight: float = from_out[t, 1 if after else 0]
        if before and after:
            x = link_at[0, t] + lines[0, i] * line_counts[0, t + 1] + lines[0, j]
            y = link_at[1, t] + lines[1, i] * line_counts[1, t + 1] + lines[1, j]
            across, down = link_factors[kind, shift[t, 0], x], link_factors[kind, shift[t, 1], y]
            weight = link_floor[t] + across * down
        elif before:
            weight = to_out[kind, shift[t, 0], shift[t, 1], i]
        return weight

    # An option is a state when a chain moves alone. When two move, 0 keeps and 1 exchanges.
    def weigh_options(p: int, q: int, t: int, options: int) -> None:
        """By the terms within frame `t`."""
        for option in range(options):
            weight, product = 1.0, 1.0
            for mover in range(1 if p == q else 2):
                chain, own, other = (q, q, p) if mover else (p, p, q)
                value = option if p == q else state[other if option else own, t]
                weight *= unary[chain, at[t] + value]
                for rest in range(chains if weight > 0 else 0):
                    if rest != chain and not (mover and rest == p):
                        theirs = state[p if option and rest == q else rest, t]
                        product *= pair(chain, rest, t, value, theirs)
            if pair_power != 1 and weight * product > 0:
                product **= pair_power
            belief[t, option] = weight * product

    def carry_alone(chain: int, t: int) -> None:
        """Weighs frame `t + 1` by frame `t`, one axis at a time."""
        kind, (columns, rows) = kinds[chain], (line_counts[0, t + 1], line_counts[1, t + 1])
        across, down = link_factors[kind, shift[t, 0]], link_factors[kind, shift[t, 1]]
        for row in range(line_counts[1, t]):
            for column in range(columns):
                moved_across[row, column] = 0
        inside, leaving = 0.0, belief[t, 0] * from_out[t, 0]
        for before in range(1, counts[t]):
            i, mass = at[t] + before, np.float32(belief[t, before])
            inside += belief[t, before]
            leaving += belief[t, before] * to_out[kind, shift[t, 0], shift[t, 1], i]
            # Far smaller masses are slow to multiply, and lost beside the floor.
            if mass > 1e-15:
                row, x = lines[1, i], np.uint64(link_at[0, t] + lines[0, i] * columns)
                for column in range(columns):
                    moved_across[row, column] += mass * across[x + np.uint64(column)]
        belief[t + 1, 0] *= leaving
        for after in range(1, counts[t + 1]):
            j, reach = at[t + 1] + after, belief[t, 0] * from_out[t, 1] + inside * link_floor[t]
            x, y = np.uint64(lines[0, j]), link_at[1, t] + lines[1, j]
            for row in range(line_counts[1, t] if belief[t + 1, after] > 0 else 0):
                reach += np.float64(moved_across[row, x]) * down[np.uint64(y + row * rows)]
            belief[t + 1, after] *= reach

    def option_step(p: int, q: int, t: int, before: int, after: int) -> float:
        weight = 1.0
        for mover in range(1 if p == q else 2):
            own, other = (q, p) if mover else (p, q)
            a = before if p == q else state[other if before else own, t]
            b = after if p == q else state[other if after else own, t + 1]
            weight *= step(own, t, a, b)
        return weight

    def draw(row: int, options: int, chance: float) -> int:
        total = 0.0
        for option in range(options):
            total += belief[row, option]
        remaining, result = total * chance, 0
        for option in range(options):
            if belief[row, option] > 0 and remaining >= 0:
                remaining, result = remaining - belief[row, option], option
        return result

    for sweep in range(len(moves)):
        for move in range(moves.shape[1]):
            p, q = moves[sweep, move, 0], moves[sweep, move, 1]
            # Filter forwards, then sample backwards.
            for t in range(frames):
                options, total = counts[t] if p == q else 2, 0.0
                weigh_options(p, q, t, options)
                if t > 0 and p == q:
                    carry_alone(p, t - 1)
                for option in range(options):
                    if t > 0 and p != q:
                        reach = 0.0
                        for before in range(2):
                            reach += belief[t - 1, before] * option_step(
                                p, q, t - 1, before, option
                            )
                        belief[t, option] *= reach
                    total += belief[t, option]
                for option in range(options):
                    belief[t, option] /= total
            for t in range(frames - 1, -1, -1):
                options = counts[t] if p == q else 2
                for option in range(options if t < frames - 1 else 0):
                    if belief[t, option] > 0:
                        belief[t, option] *= option_step(p, q, t, option, chosen[t + 1])
                chosen[t] = draw(t, options, uniform[sweep, move, t])
            for t in range(frames):
                if p == q:
                    state[p, t] = chosen[t]
                elif chosen[t]:
                    state[p, t], state[q, t] = state[q, t], state[p, t]

        for t in range(frames - 1):
            for option in range(steps * steps):
                shift[t, 0], shift[t, 1] = option // steps, option % steps
                weight = step_weights[shift[t, 0]] * step_weights[shift[t, 1]]
                for chain in range(chains):
                    weight *= step(chain, t, state[chain, t], state[chain, t + 1])
                belief[frames, option] = weight
            option = draw(frames, steps * steps, uniform[sweep, -1, t])
            shift[t, 0], shift[t, 1] = option // steps, option % steps

        for t in range(frames):
            shifts[sweep, t, 0], shifts[sweep, t, 1] = shift[t, 0], shift[t, 1]
            for chain in range(chains):
                states[sweep, chain, t] = state[chain, t]
