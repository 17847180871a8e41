"""The pictures that the page may show, decoded ahead of the coder and kept only in memory."""

from collections import OrderedDict
from collections.abc import Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import dataclass
from threading import Lock

import cv2
import numpy as np
import polars as pl

from headcam.boxes import centres, sizes
from headcam.recording.frame import detail_size
from headcam.recording.inputs import Recording
from headcam.results.footage import frames_of
from headcam.results.storage import Result
from headcam.results.tables import BOX_COLUMNS

NEIGHBOURS_S = (-0.5, -0.15, 0.0, 0.15, 0.5)
MIDDLE = NEIGHBOURS_S.index(0)
AHEAD, KEPT = 6, 60
THUMBNAILS, THUMBNAIL_PX, THUMBNAIL_HEADS = 4, 96, 1.8


@dataclass(frozen=True, eq=False)
class Source:
    result: Result
    recording: Recording

    def pictures(self, rows: Sequence[int]) -> list[np.ndarray | None]:
        frames = self.result.frames[sorted(set(rows))]
        found = {
            f.index: f.rgb for f in frames_of(self.recording, self.result, frames, detail_size)
        }
        return [found.get(number) for number in self.result.frames["frame"].gather(list(rows))]

    def neighbours(self, row: int) -> list[int]:
        if not self.result.findings.is_video:
            return [row] * len(NEIGHBOURS_S)
        coverage = self.result.findings.coverage
        usable = np.flatnonzero(
            coverage.usable_rows | (np.arange(len(coverage.usable_rows)) == row)
        )
        time_s, own = coverage.steps.start_s[usable], np.searchsorted(usable, row)
        # At a low rate the nearest other frame is better than none.
        steps = np.searchsorted(time_s, time_s[own] + np.array(NEIGHBOURS_S)) - own
        steps = np.sign(NEIGHBOURS_S).astype(int) * np.abs(steps).clip(1)
        return list(usable[(own + steps).clip(0, len(usable) - 1)].tolist())

    def portrait(self, person: int) -> bytes | None:
        """A strip of the clearest heads from all through the time that the person is seen."""
        findings = self.result.findings
        heads = findings.parts.filter(tracked_person=person, part="head")
        heads = heads.filter(findings.coverage.usable_rows[heads["row"].to_numpy()])
        stretch = pl.int_range(pl.len()) * THUMBNAILS // pl.len()
        best = (
            heads.group_by(stretch.alias("stretch"))
            .agg(pl.all().get(pl.col("probability").arg_max()))
            .sort("row")
        )
        tiles = []
        for head, rgb in zip(
            best.iter_rows(named=True), self.pictures(best["row"].to_list()), strict=True
        ):
            if rgb is not None:
                box_px = (
                    np.array([head[c] for c in BOX_COLUMNS])
                    * len(rgb)
                    / findings.frames["height"][head["row"]]
                )
                side_px = max(round(THUMBNAIL_HEADS * sizes(box_px).max()), 4)
                x, y = centres(box_px).tolist()
                tile = cv2.getRectSubPix(rgb, (side_px, side_px), (x, y + side_px / 8))
                tiles.append(
                    cv2.resize(tile, (THUMBNAIL_PX, THUMBNAIL_PX), interpolation=cv2.INTER_AREA)
                )
        return _jpeg(np.hstack(tiles)) if tiles else None


class Gallery:
    def __init__(self, frames: Sequence[tuple[Source, int]]) -> None:
        self._frames, self._lock = frames, Lock()
        self._decoder = ThreadPoolExecutor(2, "headcam")
        self._jobs: OrderedDict[int, Future[list[bytes | None]]] = OrderedDict()

    def picture(self, index: int, neighbour: int = MIDDLE) -> bytes | None:
        return self.prepare(index).result()[neighbour]

    def prepare(self, index: int) -> Future[list[bytes | None]]:
        with self._lock:
            for each in range(index, min(index + AHEAD + 1, len(self._frames))):
                if each not in self._jobs or (
                    self._jobs[each].done() and self._jobs[each].exception()
                ):
                    self._jobs[each] = self._decoder.submit(_around, *self._frames[each])
                self._jobs.move_to_end(each)
            while len(self._jobs) > KEPT:
                self._jobs.popitem(last=False)
            return self._jobs[index]

    def close(self) -> None:
        self._decoder.shutdown(wait=False, cancel_futures=True)


def _around(source: Source, row: int) -> list[bytes | None]:
    return [None if rgb is None else _jpeg(rgb) for rgb in source.pictures(source.neighbours(row))]


def _jpeg(rgb: np.ndarray) -> bytes:
    return cv2.imencode(
        ".jpg", cv2.cvtColor(rgb, cv2.COLOR_RGB2BGR), [cv2.IMWRITE_JPEG_QUALITY, 92]
    )[1].tobytes()
