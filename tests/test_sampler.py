import itertools

import numpy as np
import pytest

from headcam.scene.sampler import Field, Links, Pairs, Places, sample, starts

STEP_WEIGHTS = np.array([0.7, 0.3])


def flat(matrices):
    """From a list for each axis of a matrix for each frame."""
    cells = [m.reshape(2, 2, -1) for axis in matrices for m in axis]
    return np.concatenate([np.empty((2, 2, 0)), *cells], axis=2)


class RandomModel:
    """Candidates lie on a grid of 2 by 3, so that some share a line and some are too near."""

    def __init__(self, seed, counts, chains):
        rng = np.random.default_rng(seed)
        self.at, self.kinds = starts(np.array(counts)), np.arange(chains) % 2
        cells = np.concatenate([[0, *rng.permutation(6)[: count - 1]] for count in counts])
        self.lines = np.array(np.divmod(cells.astype(int), 3))
        sides, frames = (2, 3), len(counts)
        pair = [[rng.uniform(0.2, 1.2, (2, 2, n, n)) for _ in counts] for n in sides]
        self.pair = [[m + m.transpose(1, 0, 3, 2) for m in axis] for axis in pair]
        self.link = [[rng.uniform(0.1, 2, (2, 2, n, n)) for _ in counts[1:]] for n in sides]
        alone = rng.uniform(0.3, 2, (2, 2, sum(counts)))
        alone[..., self.at[:-1]] = 0.5
        log_unary = rng.normal(0, 1, (chains, sum(counts)))
        log_unary[0, -1] = -np.inf
        tied = np.triu(rng.random((chains, chains)) < 0.8, 1)
        extents = np.array([[0.6, 0.6], [0.1, 0.1]])
        self.field = Field(
            Places(
                np.array(counts), np.tile(sides, (frames, 1)).T, self.lines, self.lines, extents
            ),
            log_unary,
            self.kinds,
            tied | tied.T,
            Pairs(flat(self.pair), 0.3, alone, power=[1, 0.5, 2][seed]),
            Links(
                flat(self.link),
                rng.uniform(0.05, 0.3, frames - 1),
                rng.uniform(0.2, 1, (frames - 1, 2)),
                rng.uniform(0.2, 1, (2, 2, 2, sum(counts))),
                STEP_WEIGHTS,
            ),
        )

    def in_frame(self, t, now):
        field, states = self.field, self.at[t] + np.array(now)
        weight = np.exp(field.log_unary[range(len(now)), states].sum())
        for p, q in itertools.combinations(range(len(now)), 2):
            kinds, (x, y) = (self.kinds[p], self.kinds[q]), self.lines[:, states[[p, q]]]
            if now[p] and now[q]:
                if max(np.ptp(x), np.ptp(y)) < field.places.extents[list(kinds), 0].sum():
                    return 0
                term = 0.3 + self.pair[0][t][(*kinds, *x)] * self.pair[1][t][(*kinds, *y)]
            elif now[p]:
                term = field.pairs.alone[(*kinds, states[p])]
            else:
                term = field.pairs.alone[(*kinds[::-1], states[q])]
            weight *= term**field.pairs.power if field.tied[p, q] else 1
        return weight

    def between(self, t, now, then, shift):
        links, weight = self.field.links, STEP_WEIGHTS[list(shift)].prod()
        for kind, a, b in zip(self.kinds, now, then, strict=True):
            x, y = self.lines[:, [self.at[t] + a, self.at[t + 1] + b]]
            if a and b:
                across = self.link[0][t][(kind, shift[0], *x)]
                weight *= links.floor[t] + across * self.link[1][t][(kind, shift[1], *y)]
            else:
                weight *= (
                    links.to_out[(kind, *shift, self.at[t] + a)]
                    if a
                    else links.from_out[t, min(b, 1)]
                )
        return weight

    def weight(self, states, shifts):
        """The product of all terms, written out; `states` is (frames, chains)."""
        within = [self.in_frame(t, now) for t, now in enumerate(states)]
        steps = [self.between(t, *states[t : t + 2], shift) for t, shift in enumerate(shifts)]
        return np.prod(within + steps)


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize(("counts", "chains"), [([4], 5), ([3, 3], 3), ([3, 1, 3], 2), ([7, 6], 1)])
def test_samples_follow_the_enumerated_distribution(seed, counts, chains):
    model = RandomModel(seed, counts, chains)
    cases = list(
        itertools.product(
            itertools.product(*(itertools.product(range(n), repeat=chains) for n in counts)),
            itertools.product(np.ndindex(2, 2), repeat=len(counts) - 1),
        )
    )
    exact = np.array([model.weight(*case) for case in cases])
    exact /= exact.sum()
    states, shifts = sample(model.field, 100_000, np.random.default_rng(seed))
    number = {(*np.ravel(s).tolist(), *np.ravel(g).tolist()): i for i, (s, g) in enumerate(cases)}
    drawn = np.hstack([a.reshape(len(states), -1) for a in (states.transpose(0, 2, 1), shifts)])
    seen = np.bincount([number[tuple(row)] for row in drawn.tolist()], minlength=len(cases))
    assert np.abs(seen / len(drawn) - exact).sum() / 2 < 0.04
    assert not seen[exact == 0].any()


def test_two_long_tracks_are_exchanged_whole_without_underflow():
    frames = 20_000
    # Chain 0 moves first and takes candidate 1, though that suits chain 1 far better.
    log_unary = np.tile([[-50, 0.1, 0], [-50, 0, -0.3]], frames)
    lines, rare = np.tile([0, 0, 1], (2, frames)), np.full((frames - 1, 2), 1e-9)
    field = Field(
        Places(np.full(frames, 3), np.full((2, frames), 2), lines, lines, np.zeros((1, 2))),
        log_unary,
        np.zeros(2, int),
        np.zeros((2, 2), bool),
        Pairs(np.ones((1, 1, 8 * frames)), 0, np.ones((1, 1, 3 * frames)), 1),
        Links(
            np.tile(np.eye(2).ravel(), (1, 1, 2 * frames - 2)),
            rare[:, 0],
            rare,
            np.full((1, 1, 1, 3 * frames), 1e-9),
            np.ones(1),
        ),
    )
    states, _ = sample(field, 3, np.random.default_rng(0))
    assert (states == [[2], [1]]).all()
