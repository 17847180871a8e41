"""Fills in what a set's labels lack, from what the trained networks see in every view of it."""

from collections.abc import Sequence
from typing import Literal

import numpy as np

from headcam.boxes import overlaps
from headcam.parts import Part
from headcam.results.labels import Entry, Hand, Mark
from headcam.training.augment import read_rgb
from headcam.vision.detections import Detections, same_kind_overlaps
from headcam.vision.networks import InputSize, Networks
from headcam.vision.patches import PATCH_PX
from headcam.workers import worker_pool

CODER = "model-labelled by headcam's careful network"
# What is above the first in any view, but not above the second in all, becomes `ignore`: the
# teacher's doubts must not be taught as facts.
DOUBTFUL_LOG_ODDS, SURE_LOG_ODDS = -2.2, 0.0
SAME_OVERLAP, SURE_SHARE = 0.4, 0.9
SMALL_COPY = InputSize(336 * 196, PATCH_PX)


def completed(
    teacher: Networks,
    entries: Sequence[Entry],
    first_person: bool,
    moments_later: Sequence[Entry] = (),
) -> list[Entry]:
    """The views are each picture, its small mirror image and, from a video, a moment later."""

    def complete(i: int) -> Entry:
        rgb = read_rgb(entries[i].file)
        views = [teacher.look(rgb, False)[0], teacher.look(rgb, True, SMALL_COPY)[0]]
        if moments_later:
            views.append(teacher.look(read_rgb(moments_later[i].file), False)[0])
        return with_stable_parts(entries[i], views, first_person)

    with worker_pool() as pool:
        return list(pool.map(complete, range(len(entries))))


def with_stable_parts(entry: Entry, views: Sequence[Detections], first_person: bool) -> Entry:
    """Adds heads, and hands unless they are labelled already."""
    found = sum(views[1:], views[0]).merged()
    found = found[found.log_odds > DOUBTFUL_LOG_ODDS]
    stable = np.ones(len(found), bool)
    for view in views:
        same = same_kind_overlaps(found.boxes, found.is_head, view) > SAME_OVERLAP
        stable &= (same & (view.log_odds > SURE_LOG_ODDS)).any(axis=1)
    boxes_px = found.boxes * ([entry.width, entry.height] * 2)
    known = np.array([hand.box for hand in entry.hands or []]).reshape(-1, 4)
    is_new = overlaps(boxes_px, known).max(axis=1, initial=0) < 0.1
    hands, heads = list(entry.hands or []), []
    for i, box in enumerate(boxes_px.round(1).tolist()):
        wearers, partners = np.split(found.which_hand[i], [Part.PARTNER_LEFT])
        if found.is_head[i]:
            heads.append(Mark(box=box, ignore=not stable[i]))
        elif entry.hands is None:
            shares = wearers if first_person else partners
            sure = stable[i] and shares.sum() > 0.5
            owner: Literal["wearer", "partner"] = "wearer" if first_person else "partner"
            hands.append(Hand(box=box, owner=owner, side=_side(*shares), ignore=not sure))
        elif stable[i] and is_new[i]:
            hands.append(Hand(box=box, ignore=True))  # perhaps one that the labels skipped
    return entry.model_copy(update={"hands": hands, "heads": heads})


def _side(left: float, right: float) -> Literal["left", "right"] | None:
    if max(left, right) <= SURE_SHARE * (left + right):
        return None
    return "left" if left > right else "right"
