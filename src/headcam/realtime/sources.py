"""Frames as they arrive from a camera, a stream, a file that plays in real time, or a caller."""

import os
import re
import time
from collections.abc import Iterable, Iterator
from dataclasses import replace
from functools import cache, partial
from itertools import count
from math import inf, isfinite
from pathlib import Path
from typing import Any

import av
import cv2
import numpy as np

from headcam.errors import HeadcamError
from headcam.files import StrPath
from headcam.recording.frame import MAX_PIXELS, Frame, Status, whole
from headcam.recording.orientation import Orientation
from headcam.recording.scaling import Reformatters, Scaled
from headcam.recording.video import VideoFile, with_pictures
from headcam.vision.networks import CAREFUL_SIZE

# A camera's number, an address or a file; or RGB pictures, each alone or after its time in seconds.
Source = int | StrPath | Iterable[np.ndarray | tuple[float, np.ndarray]]

SILENCE_S = 10.0
# Packets that are this late are passed over, up to the next key frame. Having had to wait for one
# shows that none is late.
MAX_BACKLOG_S, WAITED_S = 0.3, 0.01
MAX_PLAYING_PAUSE_S = 1.0
_ADDRESS = re.compile(r"[A-Za-z][A-Za-z0-9+.-]+://")


def arriving(source: Source, rotate_deg: int) -> Iterator[Frame]:
    """Frame numbers count those that were passed over too."""
    if isinstance(source, int):
        return _given(_camera(source), rotate_deg)
    if isinstance(source, str | os.PathLike):
        return _streamed(os.fspath(source), rotate_deg)
    return _given(source, rotate_deg)


def _camera(number: int) -> Iterator[np.ndarray]:
    camera = cv2.VideoCapture(number)
    try:
        while (bgr := camera.read()[1]) is not None:
            yield cv2.cvtColor(bgr, cv2.COLOR_BGR2RGB)
    finally:
        camera.release()
    raise HeadcamError(f"Camera {number} gives no picture. Check that it is plugged in and free.")


def _given(items: Iterable[Any], rotate_deg: int) -> Iterator[Frame]:
    orientation, first_s = Orientation().turned(rotate_deg), None
    for index, item in enumerate(items):
        first_s = time.perf_counter() if first_s is None else first_s
        is_pair = isinstance(item, tuple) and len(item) == 2
        time_s, rgb = item if is_pair else (time.perf_counter() - first_s, item)
        is_picture = isinstance(rgb, np.ndarray) and rgb.dtype == np.uint8 and rgb.shape[2:] == (3,)
        is_time = isinstance(time_s, int | float | np.number) and isfinite(time_s)
        if not (is_picture and is_time and 0 < rgb.size <= 3 * MAX_PIXELS):
            raise HeadcamError(
                f"Frame {index} is no picture. Give RGB as a uint8 array of height, width and 3, "
                "or a pair of seconds and such an array."
            )
        large = cache(partial(orientation.apply, rgb.copy()))  # the caller may fill it again
        small = cache(lambda large=large: CAREFUL_SIZE.scaled(large()))
        size = orientation.size(rgb.shape[1], rgb.shape[0])
        yield Frame(index, float(time_s), "live", *size, Status.OK, small, whole(large))


def _streamed(address: str, rotate_deg: int) -> Iterator[Frame]:
    is_file = not _ADDRESS.match(address)
    name = address if is_file else re.sub(r"(?<=://)[^/]*@|\?.*", "", address)  # no passwords
    try:
        with av.open(
            f"file:{address}" if is_file else address,
            options={"flush_packets": "1", "analyzeduration": "500000"},
            timeout=SILENCE_S,
            metadata_errors="replace",
        ) as container:
            yield from _decoded(VideoFile(Path(name), container, 1), is_file, rotate_deg)
    except (av.FFmpegError, OSError) as error:
        fault = (
            f"nothing came for {SILENCE_S:g} s"
            if isinstance(error, av.ExitError)
            else error.strerror
        )
        raise HeadcamError(
            f"Cannot read {name}: {fault}. Check the address, and that it is sending."
        ) from None  # FFmpeg's error holds the whole address


def _decoded(file: VideoFile, is_file: bool, rotate_deg: int) -> Iterator[Frame]:
    numbers, tools = count(), (Reformatters(), Reformatters())
    origin_s, orientation, is_damaged = None, None, False
    for packet, is_late in _timely(file, is_file):
        try:
            pictures = [] if is_late else packet.decode()
        except av.FFmpegError:
            is_late = is_damaged = True
        if is_late:
            next(numbers)
            continue
        for picture in pictures:
            clock_s = time.perf_counter() if picture.pts is None else picture.time
            origin_s = clock_s if origin_s is None else origin_s
            orientation = orientation or Orientation.of(picture).turned(rotate_deg)
            is_damaged = picture.is_corrupt or (is_damaged and not picture.key_frame)
            size = orientation.size(round(picture.width * file.pixel_aspect), picture.height)
            frame = Frame(next(numbers), clock_s - origin_s, "live", *size, Status.OK)
            if is_damaged:
                yield replace(frame, status=Status.DAMAGED)
            else:
                yield with_pictures(
                    frame, Scaled(picture, orientation), CAREFUL_SIZE.for_picture, *tools
                )


def _timely(file: VideoFile, is_file: bool) -> Iterator[tuple[Any, bool]]:
    """Each packet, and whether it is to be passed over."""
    container, lead_s, is_behind, asked_s = file.stream.container, inf, False, time.perf_counter()
    last_stamp = -inf
    assert isinstance(container, av.container.InputContainer)
    for packet in container.demux(file.stream):
        stamp = packet.pts if packet.dts is None else packet.dts
        if stamp is not None:
            now_s = time.perf_counter()
            ahead_s = now_s - float(stamp * (packet.time_base or 1))
            if (last_stamp - stamp) * (packet.time_base or 1) > MAX_BACKLOG_S:  # a new clock
                lead_s = inf
            last_stamp = stamp
            if is_file and 0 < lead_s - ahead_s < MAX_PLAYING_PAUSE_S:
                time.sleep(lead_s - ahead_s)
            elif ahead_s < lead_s or (not is_file and now_s - asked_s > WAITED_S):
                lead_s = ahead_s
            is_late = ahead_s - lead_s > MAX_BACKLOG_S
            is_behind = is_late or (is_behind and not packet.is_keyframe)
        yield packet, is_behind and packet.size > 0
        asked_s = time.perf_counter()
