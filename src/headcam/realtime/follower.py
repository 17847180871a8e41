"""The same models as for a file, looking only backwards."""

from collections import deque
from concurrent.futures import Executor, Future
from dataclasses import dataclass, field, replace
from math import inf

import numpy as np
import polars as pl

from headcam.boxes import Floats, overlaps
from headcam.parts import Part
from headcam.recording.frame import Frame
from headcam.recording.lens import Lens
from headcam.results.tables import FrameTable, parts_table
from headcam.scene.evidence import Answer
from headcam.scene.identities import EVEN_LIKENESS, PEOPLE_REMEMBERED
from headcam.scene.model import infer
from headcam.scene.owners import NOBODY
from headcam.scene.people import People, follow_people
from headcam.scene.priors import Priors
from headcam.scene.tracks import MAX_GAP_S
from headcam.vision.between import carried_forward
from headcam.vision.detections import Detections
from headcam.vision.flow import Flow, flows_between
from headcam.vision.networks import Networks
from headcam.vision.observe import observation
from headcam.vision.spans import KEY_FRAME_INTERVAL_S, look_closely, picture

# How many glances the scene model, and the tracks and poses, look back on.
SCENE_GLANCES, PEOPLE_GLANCES = 4, 12
# In a group, heads take turns to be read, so that no frame waits long.
HEADS_PER_GLANCE = 2
# A key frame that is older than so many glances says nothing of the present.
MAX_KEY_AGE_GLANCES = 30
# A head that is where someone's just was counts as this much more like theirs.
SAME_PLACE_LIKENESS = 0.3


@dataclass(eq=False)
class _Key:
    """A key frame, and the glances since."""

    time_s: float
    seen: Future[tuple[Detections, Detections]]
    quick: list[Detections]
    flows: list[Flow] = field(default_factory=list)


@dataclass(eq=False)
class _Known:
    look: Floats
    box: Floats
    time_s: float


class Follower:
    def __init__(
        self, networks: Networks, priors: Priors, lens: Lens, background: Executor
    ) -> None:
        self._networks, self._priors, self._lens = networks, priors, lens
        self._background, self._known, self._count = background, dict[int, _Known](), 0
        self._answers: deque[tuple[Frame, Answer]] = deque(maxlen=PEOPLE_GLANCES)
        self._keys: list[_Key] = []  # the newest that is ready, and the one in the making
        self._last_rgb: np.ndarray | None = None
        self._turn = 0

    def start_again(self) -> None:
        """After frames that could not be seen. People are remembered."""
        for key in self._keys:
            key.seen.cancel()
        self._keys, self._last_rgb = [], None
        self._answers.clear()

    def glance(self, frame: Frame) -> tuple[Frame, pl.DataFrame | None]:
        """The frame with its status, and its parts if it could be seen."""
        rgb, before = picture(frame), self._last_rgb
        flow = None if before is None else flows_between([before, rgb])[0]
        found, self._last_rgb = self._detections(frame, flow), rgb
        shift = flow.shift() if flow else None
        frame, evidence = observation(
            frame, found, shift, self._networks, self._lens, self._next_heads
        )
        if evidence is None:
            return frame, None
        recent = [*(answer.evidence for _, answer in self._answers), evidence][-SCENE_GLANCES:]
        self._answers.append((frame, infer(recent, self._priors, seed=0)[-1]))
        people, frames = follow_people([a for _, a in self._answers], self._priors), FrameTable()
        for earlier, _ in self._answers:
            frames.add(earlier, None)
        parts = parts_table(frames.finished(), replace(people, person=self._numbers(people)))
        return frame, parts.filter(frame=frame.index)

    def _next_heads(self, found: Detections, heads: np.ndarray) -> np.ndarray:
        from_left = heads[np.argsort(found.boxes[heads, 0])]
        self._turn += HEADS_PER_GLANCE
        return np.roll(from_left, -self._turn)[:HEADS_PER_GLANCE]

    def _detections(self, frame: Frame, flow: Flow | None) -> Detections:
        quick, time_s = self._networks.glance(picture(frame)), frame.time_s or 0.0
        for key in self._keys:
            assert flow
            key.quick.append(quick)
            key.flows.append(flow)
        ready = [key for key in self._keys if key.seen.done()][-1:]
        self._keys = ready + [key for key in self._keys[-1:] if key not in ready]
        last_s = self._keys[-1].time_s if self._keys else -inf
        if self._keys == ready and time_s - last_s > KEY_FRAME_INTERVAL_S - 0.01:
            seen = self._background.submit(look_closely, frame, self._networks)
            self._keys.append(_Key(time_s, seen, [quick]))
        if ready and len(ready[0].quick) <= MAX_KEY_AGE_GLANCES:
            return carried_forward(ready[0].seen.result()[0], ready[0].quick, ready[0].flows)
        return quick

    def _numbers(self, people: People) -> np.ndarray:
        """The recent people, by the numbers that they have had all along."""
        tracks, recent = people.tracks, dict[int, _Known]()
        for person in np.setdiff1d(people.person, NOBODY).tolist():
            rows = np.flatnonzero((people.person == person) & (tracks.part == Part.HEAD))
            if len(rows):
                look = np.sum([tracks.looks[track] for track in set(tracks.track[rows])], axis=0)
                place = tracks.boxes[rows[-1]], float(tracks.time_s[tracks.frame[rows[-1]]])
                recent[person] = _Known(look / np.linalg.norm(look), *place)
        pairs = [
            (_fit(new, old), p, n) for p, new in recent.items() for n, old in self._known.items()
        ]
        number_of: dict[int, int] = {}
        for fit, person, number in sorted(pairs, reverse=True):
            if fit > EVEN_LIKENESS and person not in number_of and number not in number_of.values():
                number_of[person] = number
                recent[person].look = recent[person].look + self._known.pop(number).look
        for person, new in recent.items():
            if person not in number_of:
                number_of[person] = self._count = self._count + 1
            self._known[number_of[person]] = new
        self._known = dict(list(self._known.items())[-PEOPLE_REMEMBERED:])
        return np.array([number_of.get(person, NOBODY) for person in people.person.tolist()], int)


def _fit(new: _Known, old: _Known) -> float:
    is_there = (
        abs(new.time_s - old.time_s) < MAX_GAP_S and overlaps(new.box[None], old.box[None]) > 0.3
    )
    return float(
        new.look @ old.look / np.linalg.norm(old.look) + SAME_PLACE_LIKENESS * bool(is_there)
    )
