"""Says which part, if any, each candidate is."""

from collections.abc import Sequence

import numpy as np

from headcam.boxes import Floats
from headcam.parts import Part
from headcam.scene.calibration import Calibration
from headcam.scene.evidence import Answer, Evidence
from headcam.scene.medians import medians
from headcam.scene.priors import Priors, Weights
from headcam.scene.sampler import sample, starts
from headcam.scene.terms import build_field

SAMPLES = 50
# A lone frame is cheap, and has no neighbours to steady its shares.
SAMPLES_IF_ALONE = 1000
# Two hands that both look like a partner's left are more often a pair than two people's.
UNSEEN_PARTNER_LOG_ODDS = -1.0
PARTNER_PARTS = (Part.PARTNER_LEFT, Part.PARTNER_RIGHT, Part.HEAD)


def infer(frames: Sequence[Evidence], priors: Priors, seed: int) -> list[Answer]:
    """The scene model's answer for each frame of one stretch."""
    if frames[0].grid:
        kinds, states = _sampled(frames, priors, seed)
        return [medians(frame, kinds, states[..., t] - 1) for t, frame in enumerate(frames)]
    kinds, shares = part_shares(frames, priors, seed)
    room = np.bincount(kinds, minlength=len(Part))
    return [_decided(*pair, room, priors.calibration) for pair in zip(frames, shares, strict=True)]


def part_shares(
    frames: Sequence[Evidence], priors: Priors, seed: int
) -> tuple[np.ndarray, list[Floats]]:
    """The kind of each chain, and per frame the (candidates, parts) shares of samples."""
    kinds, states = _sampled(frames, priors, seed)
    at = starts(np.array([len(frame.boxes) + 1 for frame in frames]))
    cells = (states + at[:-1]) * len(Part) + kinds[:, None]
    shares = np.bincount(cells.ravel(), minlength=at[-1] * len(Part)).reshape(-1, len(Part))
    return kinds, [rows[1:] / len(states) for rows in np.split(shares, at[1:-1])]


def by_appearance(frame: Evidence, weights: Weights) -> Answer:
    """The front end's own verdict on each candidate, to measure the scene model against."""
    log_odds = frame.log_odds + weights.log_odds_by_part
    anything = np.logaddexp.reduce(log_odds, axis=1)
    keep = np.flatnonzero(anything > 0)
    probability = np.exp(log_odds.max(axis=1) - np.logaddexp(anything, 0))
    return Answer(frame, keep, log_odds.argmax(axis=1)[keep], probability[keep])


def _sampled(
    frames: Sequence[Evidence], priors: Priors, seed: int
) -> tuple[np.ndarray, np.ndarray]:
    """The kind of each chain, and the states as (samples, chains, frames)."""
    kinds, people, chain_log_odds = _cast(frames)
    # The wearer is person 0. Two partners' parts say nothing of each other.
    tied = (people[:, None] == people) | (people[:, None] * people == 0)
    field = build_field(frames, priors, kinds, tied, chain_log_odds)
    samples = SAMPLES if len(frames) > 1 or frames[0].grid else SAMPLES_IF_ALONE
    return kinds, sample(field, samples, np.random.default_rng(seed))[0]


def _likely_counts(frame: Evidence) -> np.ndarray:
    """How many of each part the front end sees. On a grid only faces can be counted."""
    if frame.grid:
        return (np.arange(len(Part)) == Part.HEAD) * (frame.grid.face.max(initial=-1) + 1)
    likeliest = frame.log_odds.argmax(axis=1)[frame.log_odds.max(axis=1) > -1]
    return np.bincount(likeliest, minlength=len(Part))


def _cast(frames: Sequence[Evidence]) -> tuple[np.ndarray, np.ndarray, Floats]:
    """Each chain's part, person and prior log odds: the paper's five, and more for a group."""
    likely = np.array([_likely_counts(frame) for frame in frames])
    hands = likely[:, Part.PARTNER_LEFT] + likely[:, Part.PARTNER_RIGHT]
    partners = max(1, likely[:, Part.HEAD].max(), (hands.max() + 1) // 2)
    chains = [(Part.WEARER_LEFT, 0, 0.0), (Part.WEARER_RIGHT, 0, 0.0)]
    for part in PARTNER_PARTS:
        # A hand too many for the wearer needs room as a partner's.
        spare = max(likely[:, part - Part.PARTNER_LEFT].max() - 1, 0) * (part != Part.HEAD)
        for person in range(1, max(1, likely[:, part].max() + spare) + 1):
            chains.append((part, person, UNSEEN_PARTNER_LOG_ODDS * (person > partners)))
    kinds, people, log_odds = zip(*chains, strict=True)
    return np.array(kinds), np.array(people), np.array(log_odds)


def _decided(frame: Evidence, shares: Floats, room: np.ndarray, calibration: Calibration) -> Answer:
    """A candidate is reported if most samples use it, as the likeliest part that is still free."""
    wanted = np.repeat(shares.sum(axis=1, keepdims=True) > 0.5, len(Part), axis=1)
    # The wearer's hand is in view if most samples say so, even if they differ on its box.
    wanted[:, : Part.PARTNER_LEFT] |= shares[:, : Part.PARTNER_LEFT].sum(axis=0) > 0.5
    options = zip(*np.nonzero(wanted & (shares > 0)), strict=True)
    room, part_of = room.copy(), {}
    for candidate, part in sorted(options, key=lambda option: -shares[option]):
        if candidate not in part_of and room[part]:
            part_of[candidate] = part
            room[part] -= 1
    chosen = np.array(sorted(part_of, key=part_of.__getitem__), int)
    parts = np.array([part_of[candidate] for candidate in chosen], int)
    anything = np.logaddexp.reduce(frame.log_odds[chosen], axis=1)
    name_share = shares[chosen, parts] / shares[chosen].sum(axis=1)
    probability = calibration.probability(parts == Part.HEAD, anything, name_share)
    return Answer(frame, chosen, parts, probability)
