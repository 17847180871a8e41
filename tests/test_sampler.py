import itertools

import numpy as np
import pytest

from headcam.scene.sampler import Field, sample, starts


def random_field(seed, counts, chains):
    rng, counts = np.random.default_rng(seed), np.array(counts)
    log_pair = rng.normal(0, 0.7, (2, 2, (counts**2).sum()))
    for start, count in zip(starts(counts**2), counts, strict=False):
        block = log_pair[..., start : start + count**2].reshape(2, 2, count, count)
        symmetric = block + block.transpose(1, 0, 3, 2)
        log_pair[..., start : start + count**2] = symmetric.reshape(2, 2, -1)
    log_unary = rng.normal(0, 1, (chains, counts.sum()))
    log_unary[0, -1] = -np.inf
    tied = np.triu(rng.random((chains, chains)) < 0.8, 1)
    link = np.exp(rng.normal(0, 1, (2, 2, (counts[1:] * counts[:-1]).sum())))
    kinds = np.arange(chains) % 2
    return Field(counts, log_unary, kinds, tied | tied.T, log_pair, link, np.array([0.7, 0.3]))


def log_weight(field, states, shifts):
    """The product of all terms, written out; `states` is (frames, chains)."""
    counts, kinds, total = field.counts, field.kinds, 0.0
    for t, now in enumerate(states):
        total += sum(field.log_unary[c, starts(counts)[t] + s] for c, s in enumerate(now))
        for p, q in np.argwhere(np.triu(field.tied)):
            cell = starts(counts**2)[t] + now[p] * counts[t] + now[q]
            total += field.log_pair[kinds[p], kinds[q], cell]
    for t, shift in enumerate(shifts):
        cells = np.array(states[t]) * counts[t + 1] + states[t + 1]
        cells += starts(counts[1:] * counts[:-1])[t]
        total += np.log(field.shift_weights[shift] * field.link[kinds, shift, cells].prod())
    return total


def exclusive_states(count, chains):
    every = itertools.product(range(count), repeat=chains)
    return [s for s in every if len(set(s) - {0}) == np.count_nonzero(s)]


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize(("counts", "chains"), [([4], 5), ([3, 3], 3), ([3, 1, 2, 3], 2)])
def test_samples_follow_the_enumerated_distribution(seed, counts, chains):
    field = random_field(seed, counts, chains)
    cases = list(
        itertools.product(
            itertools.product(*(exclusive_states(count, chains) for count in counts)),
            itertools.product(range(2), repeat=len(counts) - 1),
        )
    )
    exact = np.exp([log_weight(field, *case) for case in cases])
    exact /= exact.sum()
    states, shifts = sample(field, 60_000, np.random.default_rng(seed))
    number = {(*np.ravel(s).tolist(), *g): i for i, (s, g) in enumerate(cases)}
    drawn = np.hstack([states.transpose(0, 2, 1).reshape(len(states), -1), shifts]).tolist()
    seen = np.bincount([number[tuple(row)] for row in drawn], minlength=len(cases)) / len(drawn)
    assert np.abs(seen - exact).sum() / 2 < 0.04
    assert not seen[exact == 0].any()


def test_two_long_tracks_are_exchanged_whole_without_underflow():
    frames = 20_000
    # Chain 0 moves first and takes candidate 1, though that suits chain 1 far better.
    log_unary = np.tile([[-50, 0.1, 0], [-50, 0, -0.3]], frames)
    link = np.tile(np.where(np.eye(3), 1, 1e-9).ravel(), (1, 1, frames - 1))
    field = Field(
        np.full(frames, 3),
        log_unary,
        np.zeros(2, int),
        np.zeros((2, 2), bool),
        np.zeros((1, 1, 9 * frames)),
        link,
        np.ones(1),
    )
    states, _ = sample(field, 3, np.random.default_rng(0))
    assert (states == [[2], [1]]).all()
