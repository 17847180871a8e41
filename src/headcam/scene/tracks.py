"""Links each frame's partners' parts to the last frame's, as long as there is no doubt.

Places are in frame widths. Less the camera's path, they stay put while the wearer turns.
"""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from itertools import islice

import numpy as np

from headcam.boxes import Floats, centres, sizes
from headcam.parts import Part
from headcam.scene.evidence import Answer, HeadReading
from headcam.scene.pose import Readings

NO_TRACK = -1
MAX_GAP_S = 0.35
# A part moves less than this many of its own sizes, and clearly less than any rival would.
MAX_STEP_SIZES, RIVAL_MARGIN_SIZES, OTHER_SIDE_SIZES = 0.9, 0.3, 0.35
# The camera's path is this unsure after a frame that nothing ties to the one before.
LOST_VARIANCE = 1.0
MAX_SHIFT_SPREAD = 0.06
# A head whose look is suddenly less like its own than this may be another's.
MIN_LIKENESS = 0.4
FRAMES_PER_PIECE = 1000


@dataclass(frozen=True, eq=False)
class Tracks:
    """Every part of a recording. Frames are counted among those that were seen."""

    # For each frame:
    time_s: Floats  # NaN for a still
    height: Floats  # in widths
    camera: Floats  # (frames, 2): the sum of its shifts
    camera_variance: Floats  # and of their variances
    # For each part in view:
    frame: np.ndarray
    part: np.ndarray
    track: np.ndarray
    boxes: Floats  # as shares of the frame
    probability: Floats
    log_odds: Floats
    # For each head that was read:
    read_rows: np.ndarray
    readings: Readings
    # For each track of a head, the sum of its looks:
    looks: dict[int, Floats]

    def places(self, rows: np.ndarray) -> tuple[Floats, Floats]:
        """The centres of those parts, less the camera's path, and their longer sides."""
        frame = self.frame[rows]
        centre, size = _in_widths(self.boxes[rows], self.height[frame])
        return centre - self.camera[frame], size

    def rows_by_track(self, rows: np.ndarray) -> dict[int, np.ndarray]:
        rows = rows[np.argsort(self.track[rows], kind="stable")]
        numbers, starts = np.unique(self.track[rows], return_index=True)
        return dict(zip(numbers.tolist(), np.split(rows, starts[1:]), strict=False))


@dataclass(eq=False)
class _End:
    """Where a track was last seen."""

    track: int
    time_s: float
    state: Floats  # x, y, size and part
    look: Floats | None = None


@dataclass(eq=False)
class _Linker:
    ends: list[_End] = field(default_factory=list)
    looks: dict[int, Floats] = field(default_factory=dict)
    camera: Floats = field(default_factory=lambda: np.zeros(3))  # x, y and variance
    count: int = 0
    is_dense: bool = False

    def tracks_of(self, answer: Answer) -> np.ndarray:
        evidence, time_s = answer.evidence, answer.evidence.time_s or 0.0
        self.is_dense = evidence.grid is not None
        shift, height = evidence.shift, 1 / evidence.aspect
        spread = max(shift.spread) if shift else LOST_VARIANCE
        self.camera += (
            (shift.mean[0], shift.mean[1] * height, spread**2) if shift else (0, 0, spread)
        )
        is_tied = spread < MAX_SHIFT_SPREAD
        self.ends = [end for end in self.ends if is_tied and time_s - end.time_s <= MAX_GAP_S]

        tracks = np.full(len(answer.parts), NO_TRACK)
        rows = np.flatnonzero(answer.parts >= Part.PARTNER_LEFT)
        centre, size = _in_widths(answer.boxes[rows], height)
        states = np.column_stack([centre - self.camera[:2], size, answer.parts[rows]])
        for row, state, end in zip(rows, states, self._claimed(states), strict=True):
            reading = evidence.heads.get(answer.candidates[row])
            if end and reading and end.look is not None and reading.look @ end.look < MIN_LIKENESS:
                end = None
            if end is None:
                end, self.count = _End(self.count, time_s, state), self.count + 1
            end.time_s, end.state, tracks[row] = time_s, state, end.track
            self.ends.append(end)
            if reading:
                end.look = reading.look
                self.looks[end.track] = self.looks.get(end.track, 0) + reading.look
        return tracks

    def _claimed(self, states: Floats) -> list[_End | None]:
        """Takes out of `ends` the one that each state goes on from, and all that are in doubt."""
        if not self.ends or not len(states):
            return [None] * len(states)
        new, old = states[:, None], np.array([end.state for end in self.ends])
        size = (new[..., 2] + old[:, 2]) / 2 + 1e-6
        step = (np.hypot(*(new - old).T[:2]).T + 0.5 * np.abs(new[..., 2] - old[:, 2])) / size
        step += OTHER_SIDE_SIZES * (new[..., 3] != old[:, 3])
        step[(new[..., 3] == Part.HEAD) != (old[:, 3] == Part.HEAD)] = np.inf
        best = np.minimum(step.min(axis=1, keepdims=True), step.min(axis=0))
        rivals = step < np.minimum(best + RIVAL_MARGIN_SIZES, MAX_STEP_SIZES)
        sure = rivals & (rivals.sum(axis=1, keepdims=True) == 1) & (rivals.sum(axis=0) == 1)
        claimed = [self.ends[row.argmax()] if row.any() else None for row in sure]
        self.ends = [end for end, used in zip(self.ends, rivals.any(0), strict=True) if not used]
        return claimed


def linked(answers: Iterable[Answer]) -> Tracks:
    linker = _Linker()
    pieces = (_piece(batch, linker) for batch in _batches(answers))
    frames, counts, parts, is_read, read = _end_to_end(pieces)
    # A head that was never read was too faint or too brief, and is mostly a box gone astray. On a
    # grid it is one that skin and priors found without a face.
    keep = (parts[:, 0] != Part.HEAD) | np.isin(parts[:, 1], list(linker.looks)) | linker.is_dense
    parts, is_read = parts[keep], is_read[keep]
    rotation, error_deg, face_log_odds, face_box, chances = np.split(read, [9, 10, 11, 15], axis=1)
    return Tracks(
        time_s=frames[:, 0],
        height=frames[:, 1],
        camera=frames[:, 2:4],
        camera_variance=frames[:, 4],
        frame=np.repeat(np.arange(len(frames)), counts)[keep],
        part=parts[:, 0].astype(np.int8),
        track=parts[:, 1].astype(int),
        boxes=parts[:, 2:6],
        probability=parts[:, 6],
        log_odds=parts[:, 7],
        read_rows=np.flatnonzero(is_read),
        readings=Readings(
            rotation.reshape(-1, 3, 3), error_deg[:, 0], face_log_odds[:, 0], face_box, chances
        ),
        looks=linker.looks,
    )


def _end_to_end(pieces: Iterable[tuple[np.ndarray, ...]]) -> list[np.ndarray]:
    """Each kind of array, joined. Growing one buffer leaves no heap of freed pieces behind."""
    buffers = defaultdict[int, bytearray](bytearray)
    for piece in pieces:
        for i, array in enumerate(piece):
            buffers[i] += array.tobytes()
    return [
        np.frombuffer(buffers[i], a.dtype).reshape(-1, *a.shape[1:]) for i, a in enumerate(piece)
    ]


def _batches(answers: Iterable[Answer]) -> Iterator[list[Answer]]:
    """The last is empty, so that there is always one."""
    rest = iter(answers)
    while batch := list(islice(rest, FRAMES_PER_PIECE)):
        yield batch
    yield []


def _piece(answers: list[Answer], linker: _Linker) -> tuple[np.ndarray, ...]:
    """Packs answers into a few arrays, since objects would take many times the memory."""
    frames, parts = [], [np.empty((0, 8))]
    heads: list[HeadReading | None] = []
    for answer in answers:
        evidence, tracks = answer.evidence, linker.tracks_of(answer)
        frames.append([evidence.time_s, 1 / evidence.aspect, *linker.camera])
        parts.append(
            np.column_stack(
                [answer.parts, tracks, answer.boxes, answer.probability, answer.log_odds]
            )
        )
        heads += map(evidence.heads.get, answer.candidates.tolist())
    read = [
        [*h.rotation.flat, h.error_deg, h.face_log_odds, *h.face_box, *h.class_chances]
        for h in heads
        if h
    ]
    return (
        np.array(frames, float).reshape(-1, 5),
        np.array([len(answer.parts) for answer in answers], int),
        np.concatenate(parts),
        np.array([head is not None for head in heads], bool),
        np.array(read).reshape(-1, 20),
    )


def _in_widths(boxes: Floats, height: Floats | float) -> tuple[Floats, Floats]:
    scale = np.stack(np.broadcast_arrays(1, height), axis=-1)
    return centres(boxes) * scale, (sizes(boxes) * scale).max(axis=1)
