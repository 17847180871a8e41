"""Frames in, evidence out: which network sees which frame."""

from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Executor, Future
from dataclasses import dataclass
from functools import partial
from itertools import pairwise

import numpy as np

from headcam.parts import Part
from headcam.recording.frame import Frame, PictureSize
from headcam.recording.lens import ASSUMED_LENS, Lens
from headcam.scene.evidence import Evidence, Shift
from headcam.vision.between import fill_between
from headcam.vision.detections import Detections
from headcam.vision.flow import flows_between
from headcam.vision.heads import read_heads
from headcam.vision.networks import CAREFUL_SIZE, Networks
from headcam.workers import in_order

KEY_FRAME_INTERVAL_S = 0.4
# Frames this far apart are few enough to be studied as stills are.
LONE_FRAME_GAP_S = 1.5
# The quick network, the flow and the heads' networks see one frame in this time. Boxes cross the
# others in straight lines.
GLANCE_INTERVAL_S = 0.1
MAX_FRAMES_PER_SPAN = 64
# The networks are surer of owner and side than they have any right to be on new footage.
MIN_HAND_SHARE = 0.01
# The scene model's cost is quadratic in candidates, so faint ones only fill up to this many.
FAINT_LOG_ODDS, ROOM_FOR_FAINT = -1.0, 16
# A head is read if it is likely enough ever to be reported.
HEAD_LOG_ODDS = -1.5

# A frame, less its picture, and the evidence in it, which is None if it could not be seen.
Observation = tuple[Frame, Evidence | None]


@dataclass(frozen=True)
class FrontEnd:
    picture_size: PictureSize
    stills: Callable[[Iterable[Frame], Executor], Iterator[Observation]]
    video: Callable[[Iterable[Frame], Executor], Iterator[Observation]]


def neural_front_end(networks: Networks, lens: Lens = ASSUMED_LENS) -> FrontEnd:
    stills, video = (partial(observe, networks, lens) for observe in (_stills, _video))
    return FrontEnd(CAREFUL_SIZE.for_picture, stills, video)


def _stills(
    networks: Networks, lens: Lens, frames: Iterable[Frame], pool: Executor
) -> Iterator[Observation]:
    def observe(frame: Frame) -> Observation:
        if frame.rgb is None:
            return frame, None
        return _observation(frame, networks.study(frame.rgb), None, networks, lens)

    return in_order(pool.submit(observe, frame) for frame in frames)


def _video(
    networks: Networks, lens: Lens, frames: Iterable[Frame], pool: Executor
) -> Iterator[Observation]:
    for observations in in_order(_span_jobs(frames, networks, lens, pool)):
        yield from observations


@dataclass(frozen=True, eq=False)
class _KeyFrame:
    frame: Frame
    seen: Future[tuple[Detections, Detections]]  # by the careful and the quick network


def _span_jobs(
    frames: Iterable[Frame], networks: Networks, lens: Lens, pool: Executor
) -> Iterator[Future[list[Observation]]]:
    """A job for each stretch that ends in a key frame, and for each frame without a picture."""
    key: _KeyFrame | None = None
    waiting: list[Frame] = []

    def close_span() -> Future[list[Observation]]:
        nonlocal key
        *between, last = waiting
        waiting.clear()
        is_lone = key is None or (last.time_s or 0) - (key.frame.time_s or 0) > LONE_FRAME_GAP_S
        start, key = key, _KeyFrame(last, pool.submit(_look_closely, last, networks, is_lone))
        return pool.submit(_observe_span, start, between, key, networks, lens)

    for frame in frames:
        if key and (not frame.picture or _size(frame) != _size(key.frame)):
            if waiting:
                yield close_span()
            key = None
        if not frame.picture:
            yield pool.submit(list, [(frame, None)])
            continue
        if key and waiting:
            before = waiting[-2] if len(waiting) > 1 else key.frame
            if _slot(waiting[-1], GLANCE_INTERVAL_S) == _slot(before, GLANCE_INTERVAL_S):
                waiting[-1] = waiting[-1].without_pictures()
        waiting.append(frame)
        if not key or _slot(frame) != _slot(key.frame) or len(waiting) == MAX_FRAMES_PER_SPAN:
            yield close_span()
    if waiting:
        yield close_span()


def _slot(frame: Frame, interval_s: float = KEY_FRAME_INTERVAL_S) -> int:
    return int(((frame.time_s or 0) + 0.001) / interval_s)


def _size(frame: Frame) -> tuple[int | None, int | None]:
    return frame.width, frame.height


def _picture(frame: Frame) -> np.ndarray:
    assert frame.rgb is not None
    return frame.rgb


def _look_closely(frame: Frame, networks: Networks, is_lone: bool) -> tuple[Detections, Detections]:
    if is_lone:
        return networks.study(_picture(frame)), networks.glance(_picture(frame))
    # Mirroring every other key frame gives a second opinion at no cost.
    return networks.look(_picture(frame), mirrored=_slot(frame) % 2 == 1)


def _observe_span(
    start: _KeyFrame | None, between: list[Frame], end: _KeyFrame, networks: Networks, lens: Lens
) -> list[Observation]:
    if start is None:
        return [_observation(end.frame, end.seen.result()[0], None, networks, lens)]
    frames = [start.frame, *between, end.frame]
    glanced = [i for i, frame in enumerate(frames) if frame.picture]
    flows = flows_between([_picture(frames[i]) for i in glanced])
    quick = [networks.glance(_picture(frames[i])) for i in glanced[1:-1]]
    (first, quick_first), (last, quick_last) = start.seen.result(), end.seen.result()

    moments = np.interp(range(len(frames)), glanced, range(len(glanced))).tolist()
    found = fill_between(first, last, [quick_first, *quick, quick_last], flows, moments[1:-1])
    shifts = [flows[int(before)].shift(after - before) for before, after in pairwise(moments)]
    return [
        _observation(*seen, networks, lens)
        for seen in zip(frames[1:], [*found, last], shifts, strict=True)
    ]


def candidates(found: Detections) -> tuple[Detections, np.ndarray]:
    """Those worth the scene model's time, and their log odds of being each part."""
    # They come best first.
    found = found[(found.log_odds > FAINT_LOG_ODDS) | (np.arange(len(found)) < ROOM_FOR_FAINT)]
    log_odds = np.full((len(found), len(Part)), -np.inf)
    shares = MIN_HAND_SHARE + found.which_hand * (1 - Part.HEAD * MIN_HAND_SHARE)
    log_odds[~found.is_head, : Part.HEAD] = (found.log_odds[:, None] + np.log(shares))[
        ~found.is_head
    ]
    log_odds[found.is_head, Part.HEAD] = found.log_odds[found.is_head]
    return found, log_odds


def _observation(
    frame: Frame, found: Detections, shift: Shift | None, networks: Networks, lens: Lens
) -> Observation:
    found, log_odds = candidates(found)
    heads = {}
    if frame.detail:
        read = np.flatnonzero(found.is_head & (found.log_odds > HEAD_LOG_ODDS))
        # In video the two ways round take turns, and smoothing averages them.
        mirrorings = (_slot(frame, GLANCE_INTERVAL_S) % 2 == 1,) if shift else (False, True)
        readings = read_heads(frame, found.boxes[read], mirrorings, networks, lens)
        heads = dict(zip(read.tolist(), readings, strict=True))
    aspect = (frame.width or 1) / (frame.height or 1)
    evidence = Evidence(frame.time_s, found.boxes, log_odds, shift, aspect, heads)
    return frame.without_pictures(), evidence
