"""Gives each track of a partner's hand to a person, by where it lies from each head."""

from itertools import pairwise

import numpy as np

from headcam.boxes import Floats
from headcam.parts import Part
from headcam.scene.identities import STAYING_S, drift_variance
from headcam.scene.reach import Reach
from headcam.scene.tracks import Tracks

NOBODY = 0
ROWS_PER_TRACK = 24
# A person may own a hand if their head is in view within this time of it.
NEARBY_S = 60.0
# How often a hand is in view without its head, and how often someone's head is never seen.
HEADLESS_SHARE, STRANGER_SHARE = 0.05, 0.3
# Even next to a head, this share of a person's hands lie where no prior would put them.
ANYWHERE_SHARE = 0.01
# Hand sizes spread over about this range of their logarithm.
LOG_SIZE_RANGE = 2.0
# A hand is given to a person who is this many times as likely as any other.
SURE_RATIO, SHARING_ROUNDS = 1.2, 4


def people_of_hands(
    tracks: Tracks, person: np.ndarray, yaw_deg: Floats, reach: Reach
) -> np.ndarray:
    """`person` again, filled in for the hands. So far it names the heads."""
    named = np.flatnonzero(person != NOBODY)
    # A still has only its own heads, as if hours lay between any two.
    clock_s = np.where(
        np.isnan(tracks.time_s), 3 * NEARBY_S * np.arange(len(tracks.time_s)), tracks.time_s
    )
    row_s, person = clock_s[tracks.frame], person.copy()
    hands = np.flatnonzero(np.isin(tracks.part, [Part.PARTNER_LEFT, Part.PARTNER_RIGHT]))
    rows_of = list(tracks.rows_by_track(hands).values())
    start_s = np.array([row_s[rows[0]] for rows in rows_of])
    blocks = np.flatnonzero(np.diff(start_s // NEARBY_S, prepend=-1))
    for begin, end in pairwise([*blocks, len(rows_of)]):
        block = rows_of[begin:end]
        span_s = start_s[begin] - NEARBY_S, max(row_s[rows[-1]] for rows in block) + NEARBY_S
        heads = named[slice(*np.searchsorted(row_s[named], span_s))]
        people = np.unique(person[heads])
        probes = np.array(
            [r[np.linspace(0, len(r) - 1, ROWS_PER_TRACK).astype(int)] for r in block]
        )
        log_odds = np.full((len(block), 1 + len(people)), np.log(STRANGER_SHARE))
        for column, number in enumerate(people, start=1):
            own = heads[person[heads] == number]
            log_odds[:, column] = _log_odds(tracks, probes, own, row_s, yaw_deg, reach)
        shares = _shared_out(log_odds, _clashes(tracks, block))
        is_sure = (shares * SURE_RATIO > shares.max(axis=1, keepdims=True)).sum(axis=1) == 1
        chosen = np.append(NOBODY, people)[shares.argmax(axis=1)] * is_sure
        for rows, number in zip(block, chosen, strict=True):
            person[rows] = number
    return person


def _log_odds(
    tracks: Tracks,
    hands: np.ndarray,
    heads: np.ndarray,
    row_s: Floats,
    yaw_deg: Floats,
    reach: Reach,
) -> Floats:
    """That each track of `hands` is of the person with these `heads`, against anyone unseen.

    Where the head is out of view, it is taken from the nearest moment when it was not.
    """
    rows = hands.ravel()
    between_s = (row_s[heads[1:]] + row_s[heads[:-1]]) / 2
    head = heads[np.searchsorted(between_s, row_s[rows])]
    (hand_at, hand_size), (head_at, head_size) = tracks.places(rows), tracks.places(head)
    head_size, gap_s = head_size + 1e-6, np.abs(row_s[rows] - row_s[head])
    drift = drift_variance(tracks, tracks.frame[rows], tracks.frame[head], head_size)
    density = reach.density(
        Reach.offsets(hand_at - head_at, hand_size, head_size),
        tracks.part[rows] == Part.PARTNER_LEFT,
        yaw_deg[head],
        np.where(gap_s > 0, drift, 0) / head_size**2,
    )
    ratio = density / head_size**2 * tracks.height[tracks.frame[rows]] * LOG_SIZE_RANGE
    stayed = (1 - ANYWHERE_SHARE) * np.exp(-gap_s / STAYING_S)
    log_odds = np.log(stayed * ratio / HEADLESS_SHARE + 1 - stayed).reshape(hands.shape)
    weights = stayed.reshape(hands.shape) + 0.02
    # Moments of one track say much the same, so together they count little more than one.
    moments = 1 + np.minimum(np.ptp(row_s[hands], axis=1), 2) / 2
    return moments * np.average(log_odds, axis=1, weights=weights)


def _clashes(tracks: Tracks, block: list[np.ndarray]) -> Floats:
    """How surely each two tracks are of one side at one time, and so of two people."""
    first, last = (tracks.frame[[rows[end] for rows in block]] for end in (0, -1))
    together = np.minimum(last[:, None], last) - np.maximum(first[:, None], first) + 1
    left = np.array([np.mean(tracks.part[rows] == Part.PARTNER_LEFT) for rows in block])
    same_side = np.outer(left, left) + np.outer(1 - left, 1 - left)
    clashes = 0.9 * same_side * (2 * together / (last - first + 1)[:, None]).clip(0, 1)
    np.fill_diagonal(clashes, 0)
    return clashes


def _shared_out(log_odds: Floats, clashes: Floats) -> Floats:
    """Each track's shares by person, where a person who has such a hand already is less likely."""
    odds = np.exp(log_odds - log_odds.max(axis=1, keepdims=True))
    shares = odds / odds.sum(axis=1, keepdims=True)
    for _ in range(SHARING_ROUNDS):
        for track in np.flatnonzero(clashes.any(axis=1)):
            rivals = np.flatnonzero(clashes[track])
            free = np.append(1, np.prod(1 - clashes[track, rivals, None] * shares[rivals, 1:], 0))
            shares[track] = odds[track] * free / (odds[track] @ free)
    return shares
