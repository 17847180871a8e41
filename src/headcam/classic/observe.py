"""Frames in, evidence out, by both papers' own front ends."""

from collections.abc import Iterable, Iterator
from concurrent.futures import Executor
from dataclasses import dataclass, replace
from functools import partial
from itertools import chain, pairwise

import cv2
import numpy as np

from headcam.boxes import Floats
from headcam.classic.faces import find_heads
from headcam.classic.heads import Head, HeadTrackers, lone_heads, read_head
from headcam.classic.likelihoods import PICTURE_SIZE, ClassicModel, dense_evidence
from headcam.recording.frame import Frame
from headcam.scene.evidence import Shift
from headcam.vision.flow import flows_between
from headcam.vision.observe import FrontEnd, Observation
from headcam.workers import in_order


@dataclass(frozen=True, eq=False)
class Searched:
    """What can be known of a frame without the trackers."""

    frame: Frame
    shift: Shift | None
    found: tuple[Floats, np.ndarray]


def classic_front_end(model: ClassicModel) -> FrontEnd:
    return FrontEnd(PICTURE_SIZE.for_picture, partial(_stills, model), partial(_video, model))


def tracked_heads(
    frames: Iterable[Frame], trackers: HeadTrackers
) -> Iterator[tuple[Searched, list[Head]]]:
    pool = trackers.pool
    for seen in in_order(pool.submit(_search, *pair) for pair in pairwise(chain([None], frames))):
        rgb, time_s = seen.frame.rgb, seen.frame.time_s or 0
        yield seen, [] if rgb is None else trackers.heads(rgb, time_s, seen.shift, seen.found)


def _stills(model: ClassicModel, frames: Iterable[Frame], pool: Executor) -> Iterator[Observation]:
    def observe(frame: Frame) -> Observation:
        seen = _search(None, frame)
        heads = [] if frame.rgb is None else lone_heads(frame.rgb, seen.found[0])
        return _observation(seen, heads, model)

    return in_order(pool.submit(observe, frame) for frame in frames)


def _video(model: ClassicModel, frames: Iterable[Frame], pool: Executor) -> Iterator[Observation]:
    tracked = tracked_heads(frames, HeadTrackers(pool))
    return in_order(pool.submit(_observation, *each, model) for each in tracked)


def _search(before: Frame | None, frame: Frame | None) -> Searched:
    assert frame
    if frame.rgb is None:
        return Searched(frame, None, (np.empty((0, 4)), np.empty(0)))
    shift = None
    if before and before.rgb is not None and before.rgb.shape == frame.rgb.shape:
        shift = flows_between([before.rgb, frame.rgb])[0].shift()
    return Searched(frame, shift, find_heads(cv2.cvtColor(frame.rgb, cv2.COLOR_RGB2GRAY)))


def _observation(seen: Searched, heads: list[Head], model: ClassicModel) -> Observation:
    frame, rgb = seen.frame, seen.frame.rgb
    if rgb is None:
        return frame, None
    evidence = dense_evidence(rgb, np.reshape([head.box_px for head in heads], (-1, 4)), model)
    assert evidence.grid
    readings = [read_head(rgb, head) for head in heads]
    read = {i: readings[face] for i, face in enumerate(evidence.grid.face.tolist()) if face >= 0}
    evidence = replace(evidence, time_s=frame.time_s, shift=seen.shift, heads=read)
    return frame.without_pictures(), evidence
