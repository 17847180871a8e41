"""The pictures that the page may show, decoded ahead of the coder and kept only in memory."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from concurrent.futures import CancelledError, Future, ThreadPoolExecutor
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from itertools import product
from threading import Event, Lock

import cv2
import numpy as np
import polars as pl

from headcam.boxes import centres, sizes
from headcam.local_page import jpeg
from headcam.recording.frame import detail_size
from headcam.recording.inputs import Recording
from headcam.recording.seeking import can_seek
from headcam.results.footage import frames_of
from headcam.results.storage import Result
from headcam.results.tables import BOX_COLUMNS

NEIGHBOURS_S = (-0.5, -0.15, 0.0, 0.15, 0.5)
MIDDLE = NEIGHBOURS_S.index(0)
# So many frames are decoded ahead and kept behind. The first few come before any neighbour.
AHEAD, BEHIND, URGENT = 20, 20, 4
# Of a video in which one cannot seek, so many frames are fetched in one pass.
FRAMES_PER_PASS = 100
THUMBNAILS, THUMBNAIL_PX, THUMBNAIL_HEADS = 4, 96, 1.8

# A sampled frame's number, and that of one of its neighbours.
View = tuple[int, int]


@dataclass(frozen=True, eq=False)
class Source:
    result: Result
    recording: Recording

    @cached_property
    def can_seek(self) -> bool:
        return can_seek(self.recording)

    def pictures(self, rows: Iterable[int]) -> Iterator[tuple[int, np.ndarray]]:
        """Each of those rows that has a picture, with it, in any order."""
        ordered = sorted(set(rows))
        frames = self.result.frames[ordered]
        row_of = dict(zip(frames["frame"], ordered, strict=True))
        for frame in frames_of(self.recording, self.result, frames, detail_size):
            if (rgb := frame.rgb) is not None:
                yield row_of[frame.index], rgb

    def neighbours(self, row: int) -> list[int]:
        """A row for each of `NEIGHBOURS_S`, never of an excluded stretch."""
        if not self.result.findings.is_video:
            return [row] * len(NEIGHBOURS_S)
        coverage = self.result.findings.coverage
        is_usable = coverage.usable_rows.copy()
        is_usable[row] = True
        usable = np.flatnonzero(is_usable)
        time_s, own = coverage.steps.start_s[usable], np.searchsorted(usable, row)
        steps = np.searchsorted(time_s, time_s[own] + np.array(NEIGHBOURS_S)) - own
        # At a low rate the nearest other frame is better than none.
        steps = np.sign(NEIGHBOURS_S).astype(int) * np.abs(steps).clip(1)
        return list(usable[(own + steps).clip(0, len(usable) - 1)].tolist())

    def portrait(self, person: int) -> bytes | None:
        """A strip of the clearest heads from all through the time that the person is seen."""
        findings = self.result.findings
        heads = findings.parts.filter(tracked_person=person, part="head")
        heads = heads.filter(findings.coverage.usable_rows[heads["row"].to_numpy()])
        if heads.is_empty():
            return None
        stretch = pl.int_range(pl.len()) * THUMBNAILS // pl.len()
        clearest = pl.all().get(pl.col("probability").arg_max())
        best = heads.group_by(stretch.alias("stretch")).agg(clearest)
        boxes_px = dict(zip(best["row"], best[BOX_COLUMNS].to_numpy(), strict=True))
        tiles = {
            row: _thumbnail(rgb, boxes_px[row] * len(rgb) / findings.frames["height"][row])
            for row, rgb in self.pictures(boxes_px)
        }
        return jpeg(np.hstack([tiles[row] for row in sorted(tiles)])) if tiles else None


class Gallery:
    """`frames` has each sampled frame's source and its row there."""

    def __init__(self, frames: Sequence[tuple[Source, int]]) -> None:
        self._frames, self._lock, self._closed = frames, Lock(), Event()
        self._decoder = ThreadPoolExecutor(2, "headcam")
        self._jobs: dict[View, Future[dict[View, bytes]]] = {}
        # Views that are decoded together go by the first of them.
        self._leaders: dict[View, View] = {}
        self._batches: dict[View, list[View]] = defaultdict(list)
        leader_of: dict[object, View] = {}
        for index, neighbour in product(range(len(frames)), range(len(NEIGHBOURS_S))):
            source, _ = frames[index]
            if source.can_seek:
                batch: object = index, neighbour == MIDDLE
            else:
                batch = source, index // FRAMES_PER_PASS
            leader = self._leaders[index, neighbour] = leader_of.setdefault(
                batch, (index, neighbour)
            )
            self._batches[leader].append((index, neighbour))

    def picture(self, index: int, neighbour: int = MIDDLE) -> bytes | None:
        while not self._closed.is_set():
            with suppress(CancelledError):  # a later request went first
                return self.prepare(index, neighbour).result().get((index, neighbour))
        return None

    def prepare(self, index: int, neighbour: int = MIDDLE) -> Future[dict[View, bytes]]:
        """Decodes that picture first, and then those that are likely to be wanted."""
        ahead = [(index + step, MIDDLE) for step in range(AHEAD + 1)]
        # The page asks for the next frame while it shows the one before.
        neighbours = [(index - 1, 0), (index, 0)]
        wanted = self._led([(index, neighbour), *ahead[:URGENT], *neighbours, *ahead])
        kept = self._led(product(range(index - BEHIND, index + AHEAD + 1), (0, MIDDLE)))
        with self._lock:
            for leader, job in list(self._jobs.items()):
                # What is still waiting gives up its place, and a failure is tried again.
                if job.cancel() or (job.done() and (leader not in kept or job.exception())):
                    del self._jobs[leader]
            for leader in wanted:
                if leader not in self._jobs:
                    self._jobs[leader] = self._decoder.submit(self._decoded, leader)
            return self._jobs[wanted[0]]

    def close(self) -> None:
        self._closed.set()
        self._decoder.shutdown(wait=False, cancel_futures=True)

    def _led(self, views: Iterable[View]) -> list[View]:
        return [self._leaders[view] for view in views if view in self._leaders]

    def _decoded(self, leader: View) -> dict[View, bytes]:
        source, _ = self._frames[leader[0]]
        rows = {
            (index, neighbour): source.neighbours(self._frames[index][1])[neighbour]
            for index, neighbour in self._batches[leader]
        }
        jpegs = {}
        for row, rgb in source.pictures(rows.values()):
            if self._closed.is_set():
                break
            jpegs[row] = jpeg(rgb)
        return {view: jpegs[row] for view, row in rows.items() if row in jpegs}


def _thumbnail(rgb: np.ndarray, box_px: np.ndarray) -> np.ndarray:
    side_px = max(round(THUMBNAIL_HEADS * sizes(box_px).max()), 4)
    x, y = centres(box_px).tolist()
    # A little low, since clothes tell people apart too.
    shift = np.array([[1, 0, side_px / 2 - x], [0, 1, side_px * 3 / 8 - y]])
    tile = cv2.warpAffine(rgb, shift, (side_px, side_px))
    return cv2.resize(tile, (THUMBNAIL_PX, THUMBNAIL_PX), interpolation=cv2.INTER_AREA)
