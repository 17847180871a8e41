"""Gibbs sampling of chains that share their states' exclusivity, pair terms and a latent shift.

It knows nothing of hands. In each frame, each *chain* is in state 0 ("out") or at one of the
candidates, and no two chains are at one candidate. Frames differ in their number of states, so
tables are ragged: one frame's values follow the last's, and a frame's matrix lies row by row.

Changing one frame of one chain at a time would almost never move a whole track. Three exact block
moves leave the same distribution alone and mix far better: a whole chain given the rest, which
frames two chains exchange, and each shift given its two frames.
"""

from typing import NamedTuple

import numpy as np
from numba import njit

BURN_IN_SWEEPS = 10


class Field(NamedTuple):
    """A distribution: the product of its terms. Pair terms and links must be above zero."""

    counts: np.ndarray  # (frames,) states, "out" included
    log_unary: np.ndarray  # (chains, sum of counts)
    kinds: np.ndarray  # (chains,) which pair and link tables a chain uses
    tied: np.ndarray  # (chains, chains) whether a pair term joins two chains
    log_pair: np.ndarray  # (kinds, kinds, sum of counts squared), symmetric under exchange
    link: np.ndarray  # (kinds, shifts, sum of products of consecutive counts)
    shift_weights: np.ndarray  # (shifts,)


def starts(lengths: np.ndarray) -> np.ndarray:
    """Where each frame's values begin in a ragged table, and where the last ends."""
    return np.concatenate([[0], np.cumsum(lengths)]).astype(np.int64)


def sample(field: Field, samples: int, rng: np.random.Generator) -> tuple[np.ndarray, np.ndarray]:
    """The states (samples, chains, frames) and shifts (samples, frames - 1) that were visited."""
    counts, chains = field.counts.astype(np.int64), len(field.kinds)
    at = np.stack([starts(counts), starts(counts**2), starts(counts * np.append(counts[1:], 0))])
    possible = np.isfinite(np.delete(field.log_unary, at[0, :-1], axis=1)).astype(int)
    rivals = np.argwhere(np.triu(possible @ possible.T, 1))
    sweeps = BURN_IN_SWEEPS + samples
    # Each sweep moves every chain alone, shown as a pair with itself, then tries some exchanges.
    moves = np.tile(np.arange(chains)[:, None], (sweeps, 1, 2))
    if len(rivals):
        moves = np.hstack([moves, rng.choice(rivals, (sweeps, chains))])
    states = np.zeros((sweeps, chains, len(counts)), np.int64)
    shifts = np.zeros((sweeps, len(counts)), np.int64)
    _run(
        counts,
        at,
        np.ascontiguousarray(field.log_unary, np.float64),
        field.kinds.astype(np.int64),
        np.ascontiguousarray(field.tied, bool),
        np.ascontiguousarray(field.log_pair, np.float32),
        np.ascontiguousarray(field.link, np.float32),
        field.shift_weights.astype(np.float64),
        np.ascontiguousarray(moves, np.int64),
        rng.random((sweeps, moves.shape[1] + 1, len(counts))),
        states,
        shifts,
        np.zeros((len(counts) + 1, max(counts.max(), 2, len(field.shift_weights)))),
        np.zeros(len(counts), np.int64),
    )
    return states[BURN_IN_SWEEPS:], shifts[BURN_IN_SWEEPS:, :-1]


# One function of plain loops, with its memory passed in: Numba compiles that in seconds, and every
# user waits for it once.
@njit(cache=True, nogil=True, error_model="numpy")
def _run(
    counts: np.ndarray,
    at: np.ndarray,
    log_unary: np.ndarray,
    kinds: np.ndarray,
    tied: np.ndarray,
    log_pair: np.ndarray,
    link: np.ndarray,
    shift_weights: np.ndarray,
    moves: np.ndarray,
    uniform: np.ndarray,
    states: np.ndarray,
    shifts: np.ndarray,
    belief: np.ndarray,
    chosen: np.ndarray,
) -> None:
    frames, chains = len(counts), len(kinds)
    state, shift = states[-1], shifts[-1]  # the working copy ends as the last sample

    def local(chain: int, t: int, value: int, skip: int) -> float:
        """The log of the terms within frame `t` that hold `chain` at `value`, less `skip`'s."""
        total: float = log_unary[chain, at[0, t] + value]
        row = at[1, t] + value * counts[t]
        for other in range(chains if total > -np.inf else 0):
            if other != chain and other != skip:
                if value > 0 and state[other, t] == value:
                    total = -np.inf
                elif tied[chain, other]:
                    total += log_pair[kinds[chain], kinds[other], row + state[other, t]]
        return total

    def step(chain: int, t: int, before: int, after: int) -> float:
        weight: float = link[kinds[chain], shift[t], at[2, t] + before * counts[t + 1] + after]
        return weight

    # An option is a state when a chain moves alone. When two move, 0 keeps and 1 exchanges.
    def option_log_weight(p: int, q: int, t: int, option: int) -> float:
        if p == q:
            return local(p, t, option, p)
        a, b = state[q if option else p, t], state[p if option else q, t]
        between = log_pair[kinds[p], kinds[q], at[1, t] + a * counts[t] + b] if tied[p, q] else 0.0
        return local(p, t, a, q) + local(q, t, b, p) + between

    def option_step(p: int, q: int, t: int, before: int, after: int) -> float:
        if p == q:
            return step(p, t, before, after)
        first = step(p, t, state[q if before else p, t], state[q if after else p, t + 1])
        return first * step(q, t, state[p if before else q, t], state[p if after else q, t + 1])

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
                options, largest, total = counts[t] if p == q else 2, -np.inf, 0.0
                for option in range(options):
                    belief[t, option] = option_log_weight(p, q, t, option)
                    if belief[t, option] > largest:
                        largest = belief[t, option]
                for option in range(options):
                    weight = np.exp(belief[t, option] - largest)
                    if t > 0 and weight > 0:
                        reach = 0.0
                        for before in range(counts[t - 1] if p == q else 2):
                            reach += belief[t - 1, before] * option_step(
                                p, q, t - 1, before, option
                            )
                        weight *= reach
                    belief[t, option] = weight
                    total += weight
                for option in range(options):
                    belief[t, option] /= total
            for t in range(frames - 1, -1, -1):
                options = counts[t] if p == q else 2
                for option in range(options if t < frames - 1 else 0):
                    belief[t, option] *= option_step(p, q, t, option, chosen[t + 1])
                chosen[t] = draw(t, options, uniform[sweep, move, t])
            for t in range(frames):
                if p == q:
                    state[p, t] = chosen[t]
                elif chosen[t]:
                    state[p, t], state[q, t] = state[q, t], state[p, t]

        for t in range(frames - 1):
            for option in range(len(shift_weights)):
                shift[t], weight = option, shift_weights[option]
                for chain in range(chains):
                    weight *= step(chain, t, state[chain, t], state[chain, t + 1])
                belief[frames, option] = weight
            shift[t] = draw(frames, len(shift_weights), uniform[sweep, -1, t])

        for t in range(frames):
            shifts[sweep, t] = shift[t]
            for chain in range(chains):
                states[sweep, chain, t] = state[chain, t]
