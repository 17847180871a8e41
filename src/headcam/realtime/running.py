"""Answers frames as they come, and drops those that it would be late for."""

import os
import sys
import time
from collections import deque
from collections.abc import Callable, Generator, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, suppress
from dataclasses import dataclass, field
from functools import partial
from math import inf
from threading import Condition, Event, Thread, get_native_id
from typing import Any

import cv2
import numpy as np
import polars as pl

from headcam.analysis import load_sampler
from headcam.errors import HeadcamError
from headcam.methods import method_of
from headcam.realtime.follower import Follower
from headcam.realtime.sources import Source, arriving
from headcam.recording.frame import Frame, Status
from headcam.recording.lens import ASSUMED_LENS, Lens
from headcam.recording.visibility import status_of
from headcam.results.tables import PART_SCHEMA
from headcam.settings import Settings
from headcam.vision.adapted import NeuralModel
from headcam.vision.spans import GLANCE_INTERVAL_S, picture

# A frame that has waited this long gives way to a newer one.
MAX_WAIT_S, MAX_WAITING = 0.06, 8
MAX_STEP_S = 1.0  # nothing is followed across a longer one
NO_PARTS = pl.DataFrame(schema=PART_SCHEMA)


@dataclass(frozen=True, eq=False)
class LiveFrame:
    frame: int
    time_s: float
    width: int | None
    height: int | None
    status: str
    dropped: int
    """How many frames before this one got no answer."""
    delay_ms: float
    """From when this frame arrived, decoded, to its answer."""
    seen_s: float | None
    """The time of the frame that `parts` were found in, which is at most 0.1 s earlier."""
    parts: pl.DataFrame
    picture: Callable[[], np.ndarray] | None = field(repr=False)
    """Gives the upright frame as RGB."""

    def as_dict(self) -> dict[str, Any]:
        """What `headcam live` prints."""
        about = {name: value for name, value in vars(self).items() if name != "picture"}
        others = "frame", "time_s", "person_name", "tracked_person"
        return about | {"parts": self.parts.drop(others).to_dicts()}


def live(source: Source, settings: Settings | None = None) -> Generator[LiveFrame, None, None]:
    """Follows a camera, a stream or your own frames. Writes nothing.

    `source` is a camera's number, an address, a file to play in real time, or an iterable of RGB
    arrays or of pairs of seconds and an array. Another thread reads that as fast as it comes.
    """
    settings = settings or Settings()
    model = method_of(settings)
    unusable = settings.rate_hz, settings.start_s, settings.end_s, settings.gaze
    if any(unusable) or not isinstance(model.model, NeuralModel):
        raise HeadcamError(
            "Live use takes a rotation, a field of view, a device and a neural profile. "
            "Leave out the other settings."
        )
    networks, priors = model.model.networks(model.device(settings.device)), model.model.priors
    load_sampler(priors)
    lens = Lens.from_fov(settings.fov_deg) if settings.fov_deg else ASSUMED_LENS

    def answers() -> Generator[LiveFrame, None, None]:
        with (
            ThreadPoolExecutor(1, "headcam", _give_way) as background,
            closing(_newest(arriving(source, settings.rotate_deg))) as frames,
        ):
            yield from _answered(frames, Follower(networks, priors, lens, background))

    return answers()


def _answered(frames: Iterator[tuple[Frame, float]], follower: Follower) -> Iterator[LiveFrame]:
    last_index, seen_s, seen_size, parts, status = -1, -inf, None, None, Status.OK
    for frame, arrived_s in frames:
        time_s, size = frame.time_s or 0.0, (frame.width, frame.height)
        is_broken = size != seen_size or not 0 <= time_s - seen_s <= MAX_STEP_S
        if (
            is_broken
            or parts is None
            or not frame.picture
            or time_s - seen_s > GLANCE_INTERVAL_S - 0.005
        ):
            if is_broken or parts is None:
                follower.start_again()
            status, parts = status_of(picture(frame)) if frame.picture else frame.status, None
            if status is Status.OK:
                looked_at, parts = follower.glance(frame)
                status = looked_at.status
            seen_s, seen_size = time_s, size
        now = {"frame": pl.lit(frame.index, pl.Int64), "time_s": pl.lit(time_s)}
        yield LiveFrame(
            *(frame.index, time_s, *size, status.value),
            dropped=frame.index - last_index - 1,
            delay_ms=round(1000 * (time.perf_counter() - arrived_s), 1),
            seen_s=None if parts is None else seen_s,
            parts=NO_PARTS if parts is None else parts.with_columns(**now),
            picture=partial(_whole, frame) if frame.detail else None,
        )
        last_index = frame.index


def _whole(frame: Frame) -> np.ndarray:
    assert frame.detail
    return cv2.resize(
        frame.detail(np.array([0.0, 0, 1, 1]))[0], (frame.width or 1, frame.height or 1)
    )


def _newest(frames: Iterator[Frame]) -> Generator[tuple[Frame, float], None, None]:
    """Each with the time at which it arrived. The last is never dropped."""
    waiting: deque[tuple[Frame, float]] = deque(maxlen=MAX_WAITING)
    news, stopped, endings = Condition(), Event(), list[BaseException | None]()

    def read() -> None:
        ending = None
        try:
            for frame in frames:
                if stopped.is_set():
                    break
                with news:
                    waiting.append((frame, time.perf_counter()))
                    news.notify()
        except BaseException as error:
            ending = error
        with news:
            endings.append(ending)
            news.notify()

    reader = Thread(target=read, name="headcam reader", daemon=True)
    reader.start()
    try:
        while True:
            with news:
                while not (waiting or endings):
                    news.wait(0.5)  # an endless wait cannot be interrupted on Windows
                while len(waiting) > 1 and time.perf_counter() - waiting[0][1] > MAX_WAIT_S:
                    waiting.popleft()
                if not waiting:
                    break
                oldest = waiting.popleft()
            yield oldest
    finally:
        stopped.set()
        reader.join(MAX_STEP_S)  # a silent source is left to time out
    if endings[0]:
        raise endings[0]


def _give_way() -> None:
    """On one core, key frames then take only the time that is left over."""
    if sys.platform == "linux":  # elsewhere a thread has no priority of its own to set this way
        with suppress(OSError):
            os.setpriority(os.PRIO_PROCESS, get_native_id(), os.nice(0) + 12)
