"""Frames in, evidence out: which network sees which frame."""

from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Executor, Future
from dataclasses import dataclass, replace
from math import inf

import numpy as np

from headcam.parts import Part
from headcam.recording.frame import Frame, PictureSize, Status
from headcam.recording.lens import ASSUMED_LENS, Lens
from headcam.scene.evidence import Evidence, Shift
from headcam.vision.detections import MAX_DETECTIONS, Detections
from headcam.vision.heads import read_heads
from headcam.vision.networks import CAREFUL_SIZE, Networks
from headcam.vision.spans import GLANCE_INTERVAL_S, Span, look_closely, picture, slot
from headcam.workers import in_order

# The longest time between two key frames. A span's frames wait in memory, so large ones get half.
SPAN_S, MAX_PIXELS_FOR_LONG_SPANS, MAX_FRAMES_PER_SPAN = 1.6, 2_500_000, 256
# Frames further apart than the first are all key frames. Past the second they are few enough to be
# studied as stills are.
MAX_STEP_S, LONE_FRAME_GAP_S = 0.3, 1.5
AT_REST = Shift((0.0, 0.0), (0.005, 0.005))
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
    glance_hz: float | None = None  # how many of a video's pictures it needs; None for all
    reach_s: float = inf  # how far away frames can be, and still bear on a frame's evidence


def neural_front_end(
    networks: Networks, lens: Lens = ASSUMED_LENS, may_rest: bool = True
) -> FrontEnd:
    """With `may_rest`, it looks less often at video that is plain to see."""
    observer = _Observer(networks, lens, may_rest)
    glance_hz = 1 / GLANCE_INTERVAL_S if may_rest else None
    return FrontEnd(CAREFUL_SIZE.for_picture, observer.stills, observer.video, glance_hz, SPAN_S)


@dataclass(frozen=True)
class _Observer:
    networks: Networks
    lens: Lens
    may_rest: bool

    def stills(self, frames: Iterable[Frame], pool: Executor) -> Iterator[Observation]:
        def observe(frame: Frame) -> Observation:
            if frame.rgb is None:
                return frame, None
            return self._observed(frame, self.networks.study(frame.rgb), None)

        return in_order(pool.submit(observe, frame) for frame in frames)

    def video(self, frames: Iterable[Frame], pool: Executor) -> Iterator[Observation]:
        for observations in in_order(_span_jobs(frames, self, pool), spare=1):
            yield from observations

    def key_frame(self, frame: Frame, is_lone: bool) -> tuple[Detections, Detections]:
        if is_lone:
            return self.networks.study(picture(frame)), self.networks.glance(picture(frame))
        return look_closely(frame, self.networks)

    def span(
        self, start: "_KeyFrame | None", between: list[Frame], end: "_KeyFrame"
    ) -> list[Observation]:
        if start is None:
            return [self._observed(end.frame, end.seen.result()[0], None)]
        span = Span([start.frame, *between, end.frame], self.networks, self.may_rest)
        last = len(span.frames) - 1
        for i, key in ((0, start), (last, end)):
            span.careful[i], span.quick[i] = key.seen.result()
        return [self._observed(*sighting) for sighting in span.sightings(0, last)]

    def held(self, key: "_KeyFrame", frames: list[Frame]) -> list[Observation]:
        """The few frames after the last one that was decoded."""
        return [self._observed(frame, key.seen.result()[0], AT_REST) for frame in frames]

    def _observed(self, frame: Frame, found: Detections, shift: Shift | None) -> Observation:
        return observation(frame, found, shift, self.networks, self.lens)


@dataclass(frozen=True, eq=False)
class _KeyFrame:
    frame: Frame
    seen: Future[tuple[Detections, Detections]]  # by the careful and the quick network


def _span_jobs(
    frames: Iterable[Frame], observer: _Observer, pool: Executor
) -> Iterator[Future[list[Observation]]]:
    """A job for each stretch that ends in a key frame, and for each frame that was not seen."""
    key: _KeyFrame | None = None
    waiting: list[Frame] = []

    def close_span(end: int) -> Future[list[Observation]]:
        nonlocal key
        *between, last = waiting[: end + 1]
        del waiting[: end + 1]
        is_lone = key is None or last.step_s > LONE_FRAME_GAP_S
        start, key = key, _KeyFrame(last, pool.submit(observer.key_frame, last, is_lone))
        return pool.submit(observer.span, start, between, key)

    def close_all() -> Iterator[Future[list[Observation]]]:
        if pictured := [i for i, frame in enumerate(waiting) if frame.picture]:
            yield close_span(pictured[-1])
        if key and waiting:
            yield pool.submit(observer.held, key, waiting.copy())
            waiting.clear()

    for frame in frames:
        is_broken = frame.status is not Status.OK or frame.step_s == inf
        if is_broken or frame.step_s > MAX_STEP_S or (key and _size(frame) != _size(key.frame)):
            yield from close_all()
            key = None if is_broken or not key or _size(frame) != _size(key.frame) else key
        if frame.status is not Status.OK or not (key or frame.picture):
            unseen = Status.DAMAGED if frame.status is Status.OK else frame.status
            yield pool.submit(list, [(replace(frame, status=unseen), None)])
            continue
        if key and frame.picture:
            _drop_spare_picture(key.frame, waiting)
        waiting.append(frame)
        if frame.picture and (not key or _ends_span(frame, key.frame, len(waiting))):
            yield close_span(len(waiting) - 1)
    yield from close_all()


def _drop_spare_picture(key: Frame, waiting: list[Frame]) -> None:
    """Decoded frames are large. The newest was kept only in case the span had to end with it."""
    pictured = (i for i in reversed(range(len(waiting))) if waiting[i].picture)
    newest, before = next(pictured, None), next(pictured, None)
    earlier = key if before is None else waiting[before]
    if (
        newest is not None
        and len({slot(f, GLANCE_INTERVAL_S) for f in (waiting[newest], earlier)}) == 1
    ):
        waiting[newest] = waiting[newest].without_pictures()


def _ends_span(frame: Frame, key: Frame, length: int) -> bool:
    is_large = (frame.width or 0) * (frame.height or 0) > MAX_PIXELS_FOR_LONG_SPANS
    span_s = SPAN_S / 2 if is_large else SPAN_S
    is_due = slot(frame, span_s) != slot(key, span_s)
    return is_due or frame.step_s > MAX_STEP_S or length >= MAX_FRAMES_PER_SPAN


def _size(frame: Frame) -> tuple[int | None, int | None]:
    return frame.width, frame.height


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


def observation(
    frame: Frame,
    found: Detections,
    shift: Shift | None,
    networks: Networks,
    lens: Lens,
    choose_heads: Callable[[Detections, np.ndarray], np.ndarray] = lambda _, every: every,
) -> Observation:
    if (found.log_odds > 0).sum() >= MAX_DETECTIONS:  # some would go uncounted
        return replace(frame.without_pictures(), status=Status.CROWDED), None
    found, log_odds = candidates(found)
    heads = {}
    if frame.detail:
        read = choose_heads(found, np.flatnonzero(found.is_head & (found.log_odds > HEAD_LOG_ODDS)))
        # In video the two ways round take turns, and smoothing averages them. Counting the ones
        # keeps them even when only every other glance is read.
        mirrorings = (
            (slot(frame, GLANCE_INTERVAL_S).bit_count() % 2 == 1,) if shift else (False, True)
        )
        readings = read_heads(frame, found.boxes[read], mirrorings, networks, lens)
        heads = dict(zip(read.tolist(), readings, strict=True))
    aspect = (frame.width or 1) / (frame.height or 1)
    evidence = Evidence(frame.time_s, found.boxes, log_odds, shift, aspect, heads)
    return frame.without_pictures(), evidence
