"""Learns the scene model's priors from labels, and the weights of its terms from evidence."""

import logging
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np

from headcam.boxes import Floats, centres, overlaps, sizes
from headcam.parts import Part
from headcam.recording.inputs import find_recordings
from headcam.results.labels import Entry
from headcam.scene.evidence import Evidence
from headcam.scene.model import part_shares
from headcam.scene.priors import Priors, Weights, learn_priors
from headcam.scene.reach import Reach
from headcam.settings import Settings
from headcam.vision.networks import Networks
from headcam.vision.observe import neural_front_end
from headcam.vision.reading import observe
from headcam.workers import worker_pool

log = logging.getLogger(__name__)

# A stretch of evidence with the labels of its frames.
Case = list[tuple[Evidence, Entry]]
# Rendered scenes obey the priors better than real ones do, so the spatial weights are kept low.
CHOICES = {
    "absolute": (0.05, 0.1),
    "pairwise": (0.05, 0.1),
    "time": (0.5, 1.0),
}
# The thresholds are chosen on validation frames. The fitting scenes are nearly all full of
# people, so they would ask for lower ones, at the cost of false alarms in empty frames.
THRESHOLDS = {"in_view_log_odds": -0.35, "linked_log_odds": 0.4, "head_log_odds": 0.7}
MIN_OVERLAP = 0.3


def cases_of(path: Path, entries: Sequence[Entry], networks: Networks) -> list[Case]:
    """One case for a clip, or one for each still of a folder."""
    (recording,) = find_recordings(path)
    labels = {(entry.file, entry.frame): entry for entry in entries}
    with worker_pool() as pool:
        frames = [
            (evidence, labels[frame.source, None if recording.stills else frame.index])
            for frame, evidence in observe(recording, Settings(), neural_front_end(networks), pool)
            if evidence is not None
        ]
    return [[frame] for frame in frames] if recording.stills else [frames]


def fit_priors(stills: Sequence[Entry], cases: Sequence[Case]) -> Priors:
    """Positions come from `stills`; motion and the terms' weights from `cases`."""
    velocities = []
    for case in (case for case in cases if len(case) > 1):
        moves = np.diff([_positions(entry) for _, entry in case], axis=0)
        shifts = np.array([evidence.shift.mean for evidence, _ in case if evidence.shift])
        steps_s = np.diff([evidence.time_s or 0 for evidence, _ in case])
        velocities.append((moves - shifts[:, None]) / steps_s[:, None, None])
    positions = np.array([_positions(entry) for entry in stills])
    priors = learn_priors(positions, np.concatenate(velocities), fit_reach(stills))
    # A set that does not label heads says nothing of how often they are out of view.
    heads = [_positions(entry)[Part.HEAD, 0] for entry in stills if entry.heads is not None]
    priors.out_share[Part.HEAD] = np.isnan(heads).mean()
    start = Weights(absolute=0.1, pairwise=0.1, **THRESHOLDS)
    priors = replace(priors, weights=start)
    for name in CHOICES:
        tried = [
            replace(priors, weights=replace(priors.weights, **{name: value}))
            for value in CHOICES[name]
        ]
        with worker_pool() as pool:
            errors = list(pool.map(lambda choice: _errors_per_frame(choice, cases), tried))
        log.info("%s %s: errors %s", name, CHOICES[name], np.round(errors, 4))
        priors = tried[int(np.argmin(errors))]
    return priors


def fit_reach(stills: Sequence[Entry]) -> Reach:
    """From the stills that say whose each hand is and where each head points."""
    pairs = [
        (hand.box, head.box, hand.side == "left", (head.model_extra or {})["yaw_deg"])
        for entry in stills
        for head in entry.heads or []
        for hand in entry.hands or []
        if "yaw_deg" in (head.model_extra or {})
        and hand.person == head.person
        and not (hand.ignore or head.ignore)
    ]
    hands, heads, is_left, yaw_deg = map(np.array, zip(*pairs, strict=True))
    hand_size, head_size = sizes(hands).max(axis=1), sizes(heads).max(axis=1)
    offsets = Reach.offsets(centres(hands) - centres(heads), hand_size, head_size)
    return Reach.learn(offsets, is_left, yaw_deg)


def _positions(entry: Entry) -> Floats:
    """Of the wearer and the first partner; NaN for what is out of view."""
    positions = np.full((len(Part), 2), np.nan)
    for mark in entry.marks:
        if mark.person in (None, 1) and len(mark.parts) == 1:
            positions[mark.parts[0]] = centres(np.array(mark.box)) / (entry.width, entry.height)
    return positions


def _errors_per_frame(priors: Priors, cases: Sequence[Case]) -> float:
    """How many parts most samples get wrong, with stills and video counting alike."""
    errors: dict[bool, list[float]] = {True: [], False: []}
    for case in cases:
        _, shares = part_shares([evidence for evidence, _ in case], priors, seed=0)
        for share, (evidence, entry) in zip(shares, case, strict=True):
            errors[len(case) > 1].append(np.nansum(np.abs((share > 0.5) - _truth(evidence, entry))))
    return float(np.mean([np.mean(values) for values in errors.values() if values]))


def _truth(evidence: Evidence, entry: Entry) -> Floats:
    """1 where a candidate is a part, 0 where it is not, and NaN where it is on an ignored mark."""
    truth = np.zeros(evidence.log_odds.shape)
    for mark in entry.marks if len(truth) else []:
        box = np.array([mark.box]) / ([entry.width, entry.height] * 2)
        overlap = overlaps(evidence.boxes, box)[:, 0] * np.isfinite(
            evidence.log_odds[:, mark.parts[0]]
        )
        if overlap.max() > MIN_OVERLAP:
            truth[overlap.argmax(), slice(None) if mark.ignore else mark.parts[0]] = (
                np.nan if mark.ignore else 1
            )
    return truth
