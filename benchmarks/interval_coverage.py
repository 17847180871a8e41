"""How often the 95% intervals of `headcam evaluate` hold the truth, when errors come in runs.

Whether a thing is in view, and whether the model would miss it or see it falsely, are three
independent Markov chains. Each trial draws its own rates, from 2/3 to 3/2 of its design's.
"""

import argparse
from dataclasses import dataclass, replace

import numpy as np

from headcam.agreement import intervals
from headcam.agreement.intervals import Estimate, Population, Sample

RATE_HZ = 5
STATISTICS = intervals.precision, intervals.recall, intervals.f1, intervals.kappa
# The rates of many recordings differ by up to this factor each way.
BETWEEN_RECORDINGS = 1.8


@dataclass(frozen=True)
class Design:
    recordings: int = 1
    minutes: float = 30  # of each
    draws: int = 100
    stretch_s: float = 0  # of each draw; 0 is one frame
    share: float = 0.4
    bout_s: float = 6
    errors: float = 0.15  # the share that is missed; about as many frames are false
    run_s: float = 2


FRAMES, MANY = Design(), Design(recordings=15, minutes=4, draws=200)
CLIPS, WHOLE = Design(draws=20, stretch_s=15), Design(minutes=10, draws=1, stretch_s=600)
DESIGNS = {
    "100 random frames": FRAMES,
    "100 random frames, runs of 20 s": replace(FRAMES, run_s=20),
    "100 random frames, 4% errors": replace(FRAMES, errors=0.04),
    "300 random frames, in view 8%": replace(FRAMES, draws=300, share=0.08),
    "200 random frames of 15 recordings": MANY,
    "20 random stretches of 15 s": CLIPS,
    "20 random stretches, runs of 8 s": replace(CLIPS, run_s=8),
    "10 minutes in full": WHOLE,
    "10 minutes in full, 4% errors": replace(WHOLE, errors=0.04),
}
# The method was not tried on these while it was being chosen.
FRESH_DESIGNS = {
    "60 random frames, 30% errors": Design(draws=60, errors=0.3, run_s=5),
    "400 random frames, in view 75%": Design(draws=400, share=0.75, bout_s=15, errors=0.07),
    "150 random frames of 4 recordings": Design(recordings=4, minutes=10, draws=150, run_s=4),
    "500 random frames of 30 recordings": Design(recordings=30, minutes=2, draws=500, run_s=10),
    "100 random frames, in view 4%": Design(share=0.04, bout_s=2),
    "40 stretches of 5 s, 12 recordings": Design(recordings=12, minutes=4, draws=40, stretch_s=5),
    "12 stretches of 30 s, runs of 0.5 s": Design(draws=12, stretch_s=30, run_s=0.5),
    "20 minutes in full, in view 10%": Design(minutes=20, draws=1, stretch_s=1200, share=0.1),
    "3 minutes in full, runs of 15 s": Design(minutes=3, draws=1, stretch_s=180, run_s=15),
}


def chain(rng: np.random.Generator, frames: int, share: float, run_s: float) -> np.ndarray:
    """On for that share of the time, in runs of that mean length."""
    on = run_s * RATE_HZ
    means = np.array([on * (1 - share) / share, on])
    states = (np.arange(2 * int(2 * frames / means.sum()) + 40) + (rng.random() < share)) % 2
    ends = np.cumsum(rng.geometric(1 / means[states])).clip(max=frames)
    return np.repeat(states.astype(bool), np.diff(ends, prepend=0))


def trial(design: Design, rng: np.random.Generator) -> list[tuple[Estimate | None, float]]:
    """Each figure with its truth."""
    frames, count = round(design.minutes * 60 * RATE_HZ), design.recordings
    odds = design.share / (1 - design.share)
    usual = np.array([odds, design.errors, design.errors * min(odds, 1)])
    usual *= 1.5 ** rng.uniform(-1, 1, 3)

    def rates(recordings: int) -> np.ndarray:
        own = usual * BETWEEN_RECORDINGS ** (rng.uniform(-1, 1, (recordings, 3)) * (count > 1))
        return own / (1 + own)

    own, truth, model = rates(count), [], []
    for share, missed, false in own:
        truth.append(chain(rng, frames, share, design.bout_s))
        errs = (chain(rng, frames, rate, design.run_s) for rate in (missed, false))
        model.append(np.where(truth[-1], ~next(errs), next(errs)))
    truth, model = np.concatenate(truth), np.concatenate(model)

    length = round(design.stretch_s * RATE_HZ) or 1
    starts = np.sort(rng.choice(len(truth) // length, design.draws, replace=False)) * length
    rows = (starts[:, None] + np.arange(length)).ravel()
    sample = Sample(model[rows], truth[rows], *np.divmod(rows, frames))
    population = Population(model.mean(), len(model), length == 1) if design.draws > 1 else None
    found = intervals.agreement("face", sample, population)

    # Resampled recordings speak for others like them. Stretches speak for their own recordings.
    share, missed, false = (rates(2000) if count >= intervals.MIN_UNITS else own).T
    cells = (1 - share) * (1 - false), (1 - share) * false, share * missed, share * (1 - missed)
    table = np.mean(cells, axis=1)
    estimates = found.precision, found.recall, found.f1, found.kappa, found.corrected_share
    return list(zip(estimates, [*(s(table) for s in STATISTICS), truth.mean()], strict=True))


def coverage(design: Design, trials: int, seed: int) -> list[float | None]:
    """In percent, of the trials in which each figure is defined."""
    rng = np.random.default_rng(seed)
    figures = zip(*(trial(design, rng) for _ in range(trials)), strict=True)
    held = [[e.low <= truth <= e.high for e, truth in own if e] for own in figures]
    return [round(100 * float(np.mean(own)), 1) if own else None for own in held]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--trials", type=int, default=1000)
    parser.add_argument("--seed", type=int, default=2027)
    options = parser.parse_args()
    print("| Design | Precision | Recall | F1 | Kappa | Corrected share |\n" + "|---" * 6 + "|")
    for number, (name, design) in enumerate((DESIGNS | FRESH_DESIGNS).items()):
        shares = coverage(design, options.trials, options.seed + number)
        cells = (
            "" if s is None else f"{s:.1f}" if 93 <= s <= 97 else f"**{s:.1f}**" for s in shares
        )
        print(f"| {name} | {' | '.join(cells)} |", flush=True)


if __name__ == "__main__":
    main()
