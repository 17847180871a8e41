"""The last pass over a whole recording: who is who, whose each hand is, and each head's pose."""

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np

from headcam.boxes import Floats
from headcam.scene.evidence import Answer
from headcam.scene.identities import people_of_heads
from headcam.scene.owners import NOBODY, people_of_hands
from headcam.scene.pose import Poses, classes_over_time, poses_over_time
from headcam.scene.priors import Priors
from headcam.scene.tracks import Tracks, linked

# A head that shows for less than this, and is like no one else, gets no number.
MIN_PERSON_S = 0.5


@dataclass(frozen=True, eq=False)
class People:
    """For each part in `tracks`, its person, numbered from 1 as they appear, and its pose."""

    tracks: Tracks
    person: np.ndarray
    poses: Poses


def follow_people(answers: Iterable[Answer], priors: Priors) -> People:
    tracks = linked(answers)
    rows_of = tracks.rows_by_track(np.flatnonzero(np.isin(tracks.track, list(tracks.looks))))
    poses = _poses(tracks, rows_of)
    person = _numbered(tracks, rows_of)
    person = people_of_hands(tracks, person, poses.angles_deg[:, 0], priors.reach)
    return People(tracks, one_each(person, tracks.frame, tracks.part, tracks.probability), poses)


def one_each(
    person: np.ndarray, frame: np.ndarray, part: np.ndarray, probability: Floats
) -> np.ndarray:
    """Where a person has two of a part in one frame, only the likelier stays theirs."""
    order = np.lexsort((-probability, part, person, frame))
    keys = np.column_stack([frame, person, part])[order]
    person = person.copy()
    person[order[1:][(keys[1:] == keys[:-1]).all(axis=1)]] = NOBODY
    return person


def _poses(tracks: Tracks, rows_of: dict[int, np.ndarray]) -> Poses:
    poses, row_s = Poses.unknown(len(tracks.part)), np.nan_to_num(tracks.time_s)[tracks.frame]
    for track, read in tracks.rows_by_track(tracks.read_rows).items():
        readings, rows = tracks.readings[np.searchsorted(tracks.read_rows, read)], rows_of[track]
        if np.isnan(readings.rotation).all():
            poses[read] = classes_over_time(readings, row_s[read])
        else:
            poses[rows] = poses_over_time(readings, row_s[read], row_s[rows])
    return poses


def _numbered(tracks: Tracks, rows_of: dict[int, np.ndarray]) -> np.ndarray:
    is_video = len(tracks.time_s) > 1 and not np.isnan(tracks.time_s).any()
    step_s = max(float(np.median(np.diff(tracks.time_s))), 1e-3) if is_video else np.inf
    groups = people_of_heads(tracks, rows_of, step_s)
    frames = np.bincount(groups, [len(rows) for rows in rows_of.values()])
    counts = frames >= max(min(MIN_PERSON_S / step_s, len(tracks.time_s) / 2), 1)
    numbers, person = np.cumsum(counts) * counts, np.full(len(tracks.part), NOBODY)
    for rows, group in zip(rows_of.values(), groups, strict=True):
        person[rows] = numbers[group]
    return person
