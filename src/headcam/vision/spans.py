"""Looks at the frames between two key frames no more closely than they need.

Where the quick network sees just what the careful one does, it is trusted for longer, and is shown
fewer frames. Any doubt halves the step, down to a key frame every 0.4 s and a glance every 0.1 s.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from itertools import pairwise

import numpy as np

from headcam.parts import Part
from headcam.recording.frame import Frame
from headcam.scene.evidence import Shift
from headcam.vision.between import MIN_OVERLAP, fill_between
from headcam.vision.detections import Detections, same_kind_overlaps
from headcam.vision.flow import Flow, flows_between
from headcam.vision.networks import Networks

KEY_FRAME_INTERVAL_S, GLANCE_INTERVAL_S, CALM_GLANCE_INTERVAL_S = 0.4, 0.1, 0.2
# What is likelier than the first counts as seen, and the other network must not deny it: put it
# below the second.
SEEN_LOG_ODDS, DENIED_LOG_ODDS = 0.75, -1.5
FAINT_LOG_ODDS = -0.25  # the same for the careful network, whose faint finds are often right
MAX_DOUBTFUL_HANDS = 0.35  # in the mean glance
# A step that the flow explains this badly leads to another view.
NEW_VIEW_MISMATCH = 0.25

# A frame, with pictures if its heads are to be read; what is in it; and how the view moved to it.
Sighting = tuple[Frame, Detections, Shift]


def slot(frame: Frame, interval_s: float) -> int:
    return int(((frame.time_s or 0) + 0.001) / interval_s)


def picture(frame: Frame) -> np.ndarray:
    assert frame.rgb is not None
    return frame.rgb


def look_closely(frame: Frame, networks: Networks) -> tuple[Detections, Detections]:
    # Mirroring every other key frame gives a second opinion at no cost.
    return networks.look(picture(frame), mirrored=slot(frame, KEY_FRAME_INTERVAL_S) % 2 == 1)


@dataclass(eq=False)
class Span:
    frames: Sequence[Frame]
    networks: Networks
    may_rest: bool  # if not, every step is the shortest
    careful: dict[int, Detections] = field(default_factory=dict)  # by the place in `frames`
    quick: dict[int, Detections] = field(default_factory=dict)

    def sightings(self, first: int, last: int) -> Iterator[Sighting]:
        """Of the frames after one key frame, up to and with a later one."""
        keys = self._one_each(KEY_FRAME_INTERVAL_S, first, last)[1:-1]
        ends = [(self.careful[i], self.quick[i]) for i in (first, last)]
        is_calm = self.may_rest and all(
            _is_in(careful, quick, FAINT_LOG_ODDS) and _is_in(quick, careful)
            for careful, quick in ends
        )
        if is_calm or not keys:
            glanced = self._glanced(first, last, is_calm)
            is_plain = is_calm and _is_plain([self.quick[i] for i in glanced])
            if is_plain or not keys:
                flows = flows_between([picture(self.frames[i]) for i in glanced])
                # After one change of view, each side has a key frame. Between two, none has.
                if not keys or sum(flow.mismatch > NEW_VIEW_MISMATCH for flow in flows) < 2:
                    yield from self._filled(glanced, flows, is_plain)
                    return
        middle = keys[len(keys) // 2]
        self.careful[middle], self.quick[middle] = look_closely(self.frames[middle], self.networks)
        yield from self.sightings(first, middle)
        yield from self.sightings(middle, last)

    def _one_each(self, interval_s: float, first: int, last: int) -> list[int]:
        """Both ends, and the first picture of each interval between them."""
        pictured = [i for i in range(first, last) if self.frames[i].picture]
        slots = {i: slot(self.frames[i], interval_s) for i in pictured}
        return [first, *(i for before, i in pairwise(pictured) if slots[i] != slots[before]), last]

    def _glanced(self, first: int, last: int, is_calm: bool) -> list[int]:
        chosen = self._one_each(
            CALM_GLANCE_INTERVAL_S if is_calm else GLANCE_INTERVAL_S, first, last
        )
        for before, after in pairwise(tuple(chosen)):
            if not _agree(self._glance(before), self._glance(after)):
                chosen += self._one_each(GLANCE_INTERVAL_S, before, after)[1:-1]
        for i in chosen:
            self._glance(i)
        return sorted(chosen)

    def _glance(self, i: int) -> Detections:
        if i not in self.quick:
            self.quick[i] = self.networks.glance(picture(self.frames[i]))
        return self.quick[i]

    def _filled(self, glanced: list[int], flows: list[Flow], is_plain: bool) -> Iterator[Sighting]:
        first, last = glanced[0], glanced[-1]
        moments = np.interp(range(first, last + 1), glanced, range(len(glanced))).tolist()
        quick = [self.quick[i] for i in glanced]
        ends = self.careful[first], self.careful[last]
        found = [*fill_between(*ends, quick, flows, moments[1:-1], is_plain), ends[1]]
        read = self._one_each(CALM_GLANCE_INTERVAL_S, first, last) if is_plain else glanced
        for i, (before, after) in enumerate(pairwise(moments), start=first + 1):
            frame = self.frames[i] if i in read else self.frames[i].without_pictures()
            yield frame, found[i - first - 1], flows[int(before)].shift(after - before)


def _agree(one: Detections, other: Detections) -> bool:
    return _is_in(one, other) and _is_in(other, one)


def _is_in(one: Detections, other: Detections, least: float = SEEN_LOG_ODDS) -> bool:
    """Whether `other` has all that `one` sees, there and under that name."""
    one, other = one[one.log_odds > least], other[other.log_odds > DENIED_LOG_ODDS]
    is_there = same_kind_overlaps(one.boxes, one.is_head, other) > MIN_OVERLAP
    return bool((is_there & (one.parts[:, None] == other.parts)).any(axis=1).all())


def _is_plain(glances: list[Detections]) -> bool:
    """Whether hands are clear, and no part comes and goes again, or goes and comes back."""
    doubts = [np.sum(~g.is_head & (np.abs(g.log_odds) < -DENIED_LOG_ODDS)) for g in glances]
    if np.mean(doubts) > MAX_DOUBTFUL_HANDS:
        return False
    seen, possible = (
        np.array([np.bincount(g.parts[g.log_odds > least], minlength=len(Part)) for g in glances])
        for least in (SEEN_LOG_ODDS, DENIED_LOG_ODDS)
    )
    ends = [0, -1]
    return bool(((seen <= possible[ends].max(axis=0)) & (possible >= seen[ends].min(axis=0))).all())
