"""Carries what the careful network saw in two key frames to the frames between them.

Boxes follow the optical flow from both ends, and the quick network where it sees them. The quick
network is trusted for change, not for level: a thing's log odds are the careful network's, plus how
much more or less the quick one sees it than it did in the key frames. So what the quick network
always misses stays, and what it always imagines is not reported.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from headcam.boxes import Floats, areas, centres, sizes
from headcam.vision.detections import MIN_LOG_ODDS, Detections, same_kind_overlaps
from headcam.vision.flow import Flow

# The log odds of what a network did not report.
UNSEEN = MIN_LOG_ODDS
CAREFUL_MOST, QUICK_MOST = 6.0, 3.5
QUICK_WEIGHT = 0.7
MIN_OVERLAP, NAMESAKE_OVERLAP = 0.25, 0.3
PULL = 0.6  # of a box towards the quick network's
# Tracks from the two ends are one thing if they stay within this many box sizes of each other.
MAX_GAP_SIZES = 1.0
MIN_SHARE_IN_FRAME = 0.15
# With no later key frame, one fades over this much `Flow.change`, of which a cut has far more.
FORGETTING_CHANGE = 60.0


@dataclass(frozen=True, eq=False)
class _Tracks:
    """What one key frame holds, followed through every frame of the span."""

    start: Detections
    boxes: Floats  # (frames, tracks, 4)
    quick_log_odds: Floats  # (frames, tracks)


def fill_between(
    first: Detections,
    last: Detections,
    quick: Sequence[Detections],
    flows: Sequence[Flow],
    moments: Sequence[float],
    is_plain: bool = False,
) -> list[Detections]:
    """Detections between two key frames, which are the first and last that `quick` saw.

    `moments` count in those frames: 1.5 is halfway from the second to the third. If all `is_plain`
    to the quick network, boxes keep close to its own, and find them again by name.
    """
    forward = _followed(first, quick, flows, False, is_plain)
    backward = _followed(last, quick, flows, True, is_plain)
    # Progress counts change, not time, so that nothing is carried across a cut or a fast turn.
    progress = np.cumsum([0, *(flow.change for flow in flows)])
    progress = (progress / progress[-1])[:, None]

    ahead, behind = _paired(forward, backward)
    has_first, has_last = ahead >= 0, behind >= 0
    share_of_last = np.where(has_first & has_last, progress, has_last)

    def blend(from_first: Floats, from_last: Floats, share: Floats) -> Floats:
        return from_first * (1 - share) + from_last * share

    def column(values: np.ndarray, chosen: np.ndarray, missing: float, axis: int = 0) -> Floats:
        """`values` for each pair, where -1 picks `missing`."""
        blank = np.full((*values.shape[:axis], 1, *values.shape[axis + 1 :]), missing)
        return np.concatenate([values, blank], axis).take(chosen, axis)

    boxes = blend(
        column(forward.boxes, ahead, 0, 1),
        column(backward.boxes, behind, 0, 1),
        share_of_last[..., None],
    )
    careful = blend(
        column(forward.start.log_odds, ahead, UNSEEN).clip(max=CAREFUL_MOST),
        column(backward.start.log_odds, behind, UNSEEN).clip(max=CAREFUL_MOST),
        progress,
    )
    seen = np.maximum(
        column(forward.quick_log_odds, ahead, UNSEEN, 1),
        column(backward.quick_log_odds, behind, UNSEEN, 1),
    )
    log_odds = careful + QUICK_WEIGHT * (seen - blend(seen[0], seen[-1], progress))
    which_hand = blend(
        column(forward.start.which_hand, ahead, 0),
        column(backward.start.which_hand, behind, 0),
        share_of_last[..., None],
    )
    is_head = (
        column(forward.start.is_head, ahead, 0) + column(backward.start.is_head, behind, 0) > 0
    )
    filled = []
    for moment in moments:
        i, share = int(moment), np.array(moment % 1)
        there = blend(boxes[i], boxes[i + 1], share)
        carried = Detections(
            there, is_head, blend(log_odds[i], log_odds[i + 1], share), which_hand[i]
        )
        filled.append(_with_news(carried, quick[round(moment)]))
    return filled


def carried_forward(
    key: Detections, quick: Sequence[Detections], flows: Sequence[Flow]
) -> Detections:
    """Detections in the last frame that `quick` saw, from a key frame that is its first."""
    tracks = _followed(key, quick, flows, backwards=False)
    start, seen = tracks.start, tracks.quick_log_odds - UNSEEN
    beyond_quick = start.log_odds.clip(max=CAREFUL_MOST) - UNSEEN - QUICK_WEIGHT * seen[0]
    trust = np.exp(-sum(flow.change - 1 for flow in flows) / FORGETTING_CHANGE)
    log_odds = UNSEEN + trust * beyond_quick + QUICK_WEIGHT * seen[-1]
    return _with_news(replace(start, boxes=tracks.boxes[-1], log_odds=log_odds), quick[-1])


def _with_news(carried: Detections, quick: Detections) -> Detections:
    """What is still in the frame, and what only the quick network sees."""
    in_frame = carried.boxes.clip(0, 1)
    is_left = areas(in_frame) > MIN_SHARE_IN_FRAME * areas(carried.boxes)
    carried = replace(carried, boxes=in_frame)[is_left]
    new = _unexplained(quick, carried)
    doubted = UNSEEN + QUICK_WEIGHT * (new.log_odds - UNSEEN)
    return (carried + replace(new, log_odds=doubted)).merged()


def _unexplained(found: Detections, known: Detections) -> Detections:
    best = same_kind_overlaps(found.boxes, found.is_head, known).max(axis=1, initial=0)
    return found[best < MIN_OVERLAP]


def _followed(
    key: Detections,
    quick: Sequence[Detections],
    flows: Sequence[Flow],
    backwards: bool,
    is_plain: bool = False,
) -> _Tracks:
    order = range(len(quick))[:: -1 if backwards else 1]
    denied = _unexplained(quick[order[0]], key)
    unseen = np.full(len(denied), UNSEEN)
    start = key + Detections(denied.boxes, denied.is_head, unseen, denied.which_hand)
    path = np.empty((len(quick), len(start), 4))
    quick_log_odds = np.full(path.shape[:2], UNSEEN)
    boxes = start.boxes
    for i in order if len(start) else []:
        if i != order[0]:
            boxes = flows[i if backwards else i - 1].carried(boxes, backwards)
        if len(quick[i]):
            overlap = same_kind_overlaps(boxes, start.is_head, quick[i])
            if is_plain:
                overlap = overlap + NAMESAKE_OVERLAP * _namesakes(start, quick[i])
            nearest, best = overlap.argmax(axis=1), overlap.max(axis=1)
            seen = np.where(best > MIN_OVERLAP, quick[i].log_odds[nearest], UNSEEN)
            quick_log_odds[i] = np.minimum(seen, QUICK_MOST)
            if i != order[0]:
                # Two hands that the quick network takes for one must not both be drawn to it.
                its_own = best >= overlap.max(axis=0)[nearest]
                pull = (1.0 if is_plain else PULL) * its_own / (1 + np.exp(-seen))
                boxes = boxes + (pull * (best > MIN_OVERLAP))[:, None] * (
                    quick[i].boxes[nearest] - boxes
                )
        path[i] = boxes
    return _Tracks(start, path, quick_log_odds)


def _namesakes(one: Detections, other: Detections) -> np.ndarray:
    """Which two are likely, and the only likely ones of their part."""
    alike = (one.parts[:, None] == other.parts) & np.outer(one.log_odds > 0, other.log_odds > 0)
    return np.asarray(alike & (alike.sum(axis=1, keepdims=True) == 1) & (alike.sum(axis=0) == 1))


def _paired(forward: _Tracks, backward: _Tracks) -> tuple[np.ndarray, np.ndarray]:
    """For each thing, its number among the forward and the backward tracks, or -1."""
    one, other = forward.boxes[:, :, None], backward.boxes[:, None]
    size = np.maximum((sizes(one) + sizes(other)) / 2, 0.04)
    gap = np.linalg.norm((centres(one) - centres(other)) / size, axis=-1).mean(axis=0)
    gap += 0.5 * np.abs((sizes(one) - sizes(other)) / size).mean(axis=(0, 3))
    unlike = 1 - np.sqrt(forward.start.which_hand) @ np.sqrt(backward.start.which_hand).T
    gap += 0.4 * unlike * ~backward.start.is_head
    gap[forward.start.is_head[:, None] != backward.start.is_head] = np.inf
    # A sure thing should find its sure self before a faint double does.
    doubt = [0.3 * (tracks.start.log_odds < 0) for tracks in (forward, backward)]
    cost = np.where(gap < MAX_GAP_SIZES, gap + doubt[0][:, None] + doubt[1], np.inf)
    partner_of = np.full(len(forward.start), -1)
    while cost.size and np.isfinite(cost.min()):
        i, j = np.unravel_index(cost.argmin(), cost.shape)
        partner_of[i], cost[i], cost[:, j] = j, np.inf, np.inf
    alone = np.setdiff1d(np.arange(len(backward.start)), partner_of)
    return (
        np.concatenate([np.arange(len(partner_of)), np.full(len(alone), -1)]),
        np.concatenate([partner_of, alone]),
    )
