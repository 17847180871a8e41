"""Joins tracks of heads into people, by their looks and by where one ends and the next begins."""

from dataclasses import dataclass

import numpy as np

from headcam.boxes import Floats
from headcam.scene.tracks import Tracks

# Looks this alike are as often one person as two, and each 0.1 more adds a tenth of the slope to
# the log odds.
EVEN_LIKENESS, LIKENESS_SLOPE = 0.6, 12.0
# Two heads in view together for longer than this are two people. Less may be one box too many.
MAX_TOGETHER_S = 0.25
# A track is left alone unless one person fits it better than any other by these log odds.
SURE_MARGIN = 0.7
# People mostly stay where they are for about this long, and sway by so many head sizes a second.
STAYING_S, SWAY_SIZES, SWAY_SIZES_PER_S = 6.0, 0.35, 0.5
# A turn moves each part of a wide picture differently, by about this share.
TURN_ERROR_SHARE = 0.2
PLACE_WEIGHT = 0.7
# These bound the work: tracks are joined in batches, to the people who were seen most.
TRACKS_PER_BATCH, PEOPLE_REMEMBERED = 300, 200


def drift_variance(tracks: Tracks, one: np.ndarray, other: np.ndarray, size: Floats) -> Floats:
    """How far, squared, a head of this size may seem to move between two frames."""
    gap_s = np.abs(tracks.time_s[one] - tracks.time_s[other])
    turn = np.linalg.norm(tracks.camera[one] - tracks.camera[other], axis=-1)
    sway = size**2 * (SWAY_SIZES**2 + SWAY_SIZES_PER_S**2 * gap_s)
    lost = np.abs(tracks.camera_variance[one] - tracks.camera_variance[other])
    return sway + (TURN_ERROR_SHARE * turn) ** 2 + lost


@dataclass(eq=False)
class _Groups:
    """Tracks that are taken for one person, each group going by the number of one of them."""

    names: np.ndarray
    looks: Floats
    together_s: Floats  # (groups, groups)
    goes_on: Floats  # (groups, groups): the best log odds that one picks up where the other left

    def __getitem__(self, keep: np.ndarray) -> "_Groups":
        pairs = np.ix_(keep, keep)
        return _Groups(
            self.names[keep],
            self.looks[keep],
            self.together_s[pairs],
            self.goes_on[pairs],
        )

    def log_odds(self, group: int) -> Floats:
        lengths = np.linalg.norm(self.looks, axis=1)
        likeness = self.looks @ self.looks[group] / (lengths * lengths[group])
        by_looks = LIKENESS_SLOPE * (likeness - EVEN_LIKENESS)
        log_odds = by_looks + PLACE_WEIGHT * self.goes_on[group]
        log_odds[(self.together_s[group] > MAX_TOGETHER_S) | (self.names < 0)] = -np.inf
        log_odds[group] = -np.inf
        return log_odds

    def join(self, kept: int, gone: int) -> None:
        self.looks[kept] += self.looks[gone]
        for table, combine in ((self.together_s, np.add), (self.goes_on, np.maximum)):
            table[kept] = table[:, kept] = combine(table[kept], table[gone])
        self.names[gone] = -1


def people_of_heads(tracks: Tracks, rows_of: dict[int, np.ndarray], step_s: float) -> np.ndarray:
    """For each track of `rows_of`, a number that it shares with the same person's others."""
    first, last = (np.array([rows[end] for rows in rows_of.values()], int) for end in (0, -1))
    person = np.arange(len(first))
    if np.isnan(tracks.time_s).all():
        return person
    looks = np.array([tracks.looks[track] for track in rows_of])
    start_s, end_s = tracks.time_s[tracks.frame[[first, last]]]
    groups = _Groups(person[:0], looks[:0], np.zeros((0, 0)), np.zeros((0, 0)))
    for begin in range(0, len(person), TRACKS_PER_BATCH):
        new = np.arange(begin, min(begin + TRACKS_PER_BATCH, len(person)))
        groups = _Groups(
            np.append(groups.names, new),
            np.vstack([groups.looks, looks[new]]),
            *(np.pad(table, (0, len(new))) for table in (groups.together_s, groups.goes_on)),
        )
        recent = np.flatnonzero(end_s[: new[-1] + 1] > start_s[begin] - 2 * STAYING_S)
        recent = recent[np.isin(person[recent], groups.names)]
        earlier, later = (recent[:, None], new)
        together_s = np.minimum(end_s[earlier], end_s[later]) - start_s[later]
        together_s = np.where((together_s >= 0) & (earlier < later), together_s + step_s, 0)
        goes_on = _place_log_odds(tracks, last[recent], first[new]) * (earlier < later)
        place = np.searchsorted(groups.names, person[earlier]), np.searchsorted(groups.names, later)
        for cells in (place, place[::-1]):
            np.add.at(groups.together_s, cells, together_s)
            np.maximum.at(groups.goes_on, cells, goes_on)

        for kept, gone in _joined(groups):
            person[gone] = kept
        while (person != person[person]).any():
            person = person[person]
        keep, seen = np.flatnonzero(groups.names >= 0), np.linalg.norm(groups.looks, axis=1)
        groups = groups[np.sort(keep[np.argsort(-seen[keep], kind="stable")[:PEOPLE_REMEMBERED]])]
    return person


def _place_log_odds(tracks: Tracks, last_rows: np.ndarray, first_rows: np.ndarray) -> Floats:
    """That each second head begins where each first one ended, against anywhere in view."""
    (end, end_size), (start, start_size) = tracks.places(last_rows), tracks.places(first_rows)
    before, after = tracks.frame[last_rows, None], tracks.frame[first_rows]
    variance = drift_variance(tracks, before, after, (end_size[:, None] + start_size) / 2)
    squares = ((end[:, None] - start) ** 2).sum(axis=2) / variance
    squares += (np.log((end_size[:, None] + 0.01) / (start_size + 0.01)) / 0.35) ** 2
    # Heads keep to a band of the view, about a third of its height.
    density = np.exp(-squares / 2) / (2 * np.pi * variance) * tracks.height[after] / 3
    stayed = np.exp(-np.abs(tracks.time_s[after] - tracks.time_s[before]) / STAYING_S)
    return np.log1p(stayed * density)


def _joined(groups: _Groups) -> list[tuple[int, int]]:
    """Joins the likeliest two again and again. Gives the names that were kept and that went."""
    log_odds = np.array([groups.log_odds(group) for group in range(len(groups.names))])
    open_pairs, joins = log_odds.copy(), []
    while open_pairs.max() > 0:
        kept, gone = sorted(divmod(int(open_pairs.argmax()), len(log_odds)))
        is_other = groups.together_s[[gone, kept]] > MAX_TOGETHER_S
        rival = np.where(is_other, log_odds[[kept, gone]], -np.inf).max()
        if rival > log_odds[kept, gone] - SURE_MARGIN:
            open_pairs[kept, gone] = open_pairs[gone, kept] = -np.inf
            continue
        joins.append((groups.names[kept], groups.names[gone]))
        groups.join(kept, gone)
        for table in (log_odds, open_pairs):
            table[kept] = table[:, kept] = groups.log_odds(kept)
            table[gone] = table[:, gone] = -np.inf
    return joins
