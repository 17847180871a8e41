"""Hides every place where a head may be."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace

import cv2
import numpy as np

from headcam.boxes import Floats, centres, intersections, sizes
from headcam.parts import Part
from headcam.recording.frame import Frame, detail_size
from headcam.recording.inputs import Recording
from headcam.recording.stills import read_stills
from headcam.recording.trackers.clocks import open_recording
from headcam.results.storage import Result
from headcam.results.tables import BOX_COLUMNS
from headcam.settings import Settings
from headcam.vision.distant import distant_heads
from headcam.vision.networks import load_networks
from headcam.vision.observe import neural_front_end
from headcam.vision.reading import observe
from headcam.workers import in_order, worker_pool

# Far below what is reported, since a hidden lamp costs little and a shown face a lot.
MIN_LOG_ODDS = -2.2
# A faint head is hidden for the first time before and after it is seen, a clear one for the second.
BRIDGES_S, CLEAR_LOG_ODDS = (0.3, 1.0), -0.5
CLOSER_HZ = 2.0  # how often distant heads are searched for
# Each side of a box moves out by this share of its longer side, and more as it ages.
MARGIN_SHARE, MARGIN_SHARE_PER_S = 0.2, 0.25
# A hidden head is left with at most this many patches of colour across.
PATCHES_PER_HEAD = 2


@dataclass(frozen=True, eq=False)
class Suspects:
    """Where heads may be, in shares of the frame."""

    row_of_frame: dict[int, int]
    clock_s: Floats  # for each of those frames; stills lie far apart
    camera: Floats  # (frames, 2): the sum of its shifts
    rows: np.ndarray  # for each box, rising
    boxes: Floats
    bridge_s: Floats

    def hide(self, rgb: np.ndarray, frame: int) -> None:
        row = self.row_of_frame.get(frame)
        if row is None:  # it could not be searched
            rgb[:] = np.mean(rgb, axis=(0, 1))
            return
        span_s = self.clock_s[row] + np.array([-1, 1]) * max(BRIDGES_S)
        near = np.arange(*np.searchsorted(self.rows, np.searchsorted(self.clock_s, span_s)))
        age_s = np.abs(self.clock_s[self.rows[near]] - self.clock_s[row])
        near, age_s = near[age_s <= self.bridge_s[near]], age_s[age_s <= self.bridge_s[near]]
        shift = self.camera[row] - self.camera[self.rows[near]]
        frame_px = np.array(rgb.shape[1::-1])
        size_px = sizes(self.boxes[near]) * frame_px
        longer_px = size_px.max(axis=1, initial=0)
        half_px = size_px / 2 + (longer_px * (MARGIN_SHARE + MARGIN_SHARE_PER_S * age_s))[:, None]
        middle_px = (centres(self.boxes[near]) + shift) * frame_px
        _smear(rgb, np.hstack([middle_px - half_px, middle_px + half_px]), longer_px)


def find_suspects(
    recording: Recording, result: Result, settings: Settings, report: Callable[[float | None], None]
) -> Suspects:
    """Searches every frame again, as the result may skip frames and leaves out doubtful heads."""
    frames: list[int] = []
    clock_s, shifts, found, networks = [], [], [_reported(result)], load_networks()

    def look_closer(frame: Frame) -> Floats:
        assert frame.rgb is not None
        return _likely(frame.index, *distant_heads(frame.rgb, networks))

    with worker_pool() as pool:
        front_end = neural_front_end(networks, may_rest=False)
        for frame, evidence in observe(recording, settings, front_end, pool, report):
            if evidence is not None:
                found.append(_likely(frame.index, evidence.boxes, evidence.log_odds[:, Part.HEAD]))
                frames.append(frame.index)
                clock_s.append(10.0 * frame.index if frame.time_s is None else frame.time_s)
                shifts.append(evidence.shift.mean if evidence.shift else (0, 0))
        some = _large_frames(recording, replace(settings, rate_hz=CLOSER_HZ))
        found += in_order(pool.submit(look_closer, f) for f in some if f.picture)
    table = np.concatenate(found)
    table = table[np.isin(table[:, 0], frames)]
    table = table[np.argsort(table[:, 0], kind="stable")]
    return Suspects(
        {frame: row for row, frame in enumerate(frames)},
        np.array(clock_s),
        np.cumsum(shifts, axis=0),
        np.searchsorted(frames, table[:, 0]),
        table[:, 1:5],
        np.take(BRIDGES_S, table[:, 5] > CLEAR_LOG_ODDS),
    )


def _likely(frame: int, boxes: Floats, log_odds: Floats) -> Floats:
    """Rows of frame, box and log odds."""
    return np.column_stack([np.full(len(boxes), frame), boxes, log_odds])[log_odds > MIN_LOG_ODDS]


def _reported(result: Result) -> Floats:
    heads = result.parts.filter(part="head").join(result.frames, "frame")
    boxes = heads[BOX_COLUMNS].to_numpy() / np.tile(heads["width", "height"].to_numpy(), 2)
    return np.column_stack([heads["frame"], boxes, np.full(len(boxes), np.inf)])


def _large_frames(recording: Recording, settings: Settings) -> Iterator[Frame]:
    if recording.stills:
        yield from read_stills(recording.stills, settings, detail_size)
    else:
        with open_recording(recording) as video:
            yield from video.frames(settings, detail_size)


def _smear(rgb: np.ndarray, boxes_px: Floats, head_px: Floats) -> None:
    """A blur can be undone, so each region keeps only a few mean colours."""
    height, width, _ = rgb.shape
    corners = np.hstack([np.floor(boxes_px[:, :2]), np.ceil(boxes_px[:, 2:])]).astype(int)
    corners = corners.clip(0, [width, height] * 2)
    mask = np.zeros((height, width), np.uint8)
    for x1, y1, x2, y2 in corners.tolist():
        mask[y1:y2, x1:x2] = 1
    for outline in cv2.findContours(mask, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)[0]:
        x, y, across, down = cv2.boundingRect(outline)
        place = np.s_[y : y + down, x : x + across]
        inside = intersections(corners, np.array([[x, y, x + across, y + down]]))[:, 0] > 0
        patch_px = max(head_px[inside].max() / PATCHES_PER_HEAD, 4)
        patches = [max(int(side / patch_px), 1) for side in (across, down)]
        colours = cv2.resize(rgb[place], patches, interpolation=cv2.INTER_AREA)
        rgb[place] = cv2.copyTo(cv2.resize(colours, (across, down)), mask[place], rgb[place].copy())
