"""The whole job: frames, evidence, who is who, tables."""

import hashlib
import json
import time
from collections.abc import Iterable, Iterator
from concurrent.futures import Executor
from dataclasses import asdict, dataclass, replace
from functools import cached_property
from math import inf
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl

from headcam import __version__
from headcam.errors import HeadcamError
from headcam.files import StrPath, printable
from headcam.methods import Method, method_of
from headcam.parts import Part
from headcam.recording.calibration import camera_px, lens_of
from headcam.recording.frame import Status
from headcam.recording.inputs import Recording, find_recordings, fingerprint_of
from headcam.recording.lens import Lens
from headcam.recording.trackers.clocks import (
    frame_clocks_s,
    gaze_on_video,
    open_recording,
    read_gaze,
)
from headcam.recording.video import longest_step_s
from headcam.results.storage import FORMAT_VERSION, Result
from headcam.results.stretches import (
    BEYOND,
    STRETCH_S,
    STRETCH_STILLS,
    Stretch,
    joined,
    stretches_of,
)
from headcam.results.tables import IN_FILE_COLUMNS
from headcam.scene.chunks import OVERLAP_S, Chunk
from headcam.scene.evidence import Answer, Evidence
from headcam.scene.priors import Priors
from headcam.settings import Settings
from headcam.vision.networks import hashes
from headcam.vision.reading import DamageInThreadsError, OnProgress, observe
from headcam.workers import worker_count, worker_pool

MAX_FRAMES = 6_000_000
UNREAD = [status.value for status in (Status.DAMAGED, Status.CUT_SHORT, Status.UNREADABLE)]


def analyze(
    path: StrPath | Recording,
    settings: Settings | None = None,
    on_progress: OnProgress | None = None,
) -> Result:
    """Follows every hand and head in one video, image or folder of images. Writes nothing.

    `on_progress` is given the share that is done, or None if the video does not state its length.
    """
    recording = path if isinstance(path, Recording) else _only_recording(path)
    analysis = Analysis(recording, settings or Settings())
    with worker_pool() as pool:
        return analysis.result(analysis.stretches(pool, on_progress=on_progress))


@dataclass(frozen=True, eq=False)
class Analysis:
    """Of one recording. Its stretches come out the same wherever and whenever each is made."""

    recording: Recording
    asked: Settings

    @cached_property
    def method(self) -> Method:
        return method_of(self.asked)

    @property
    def settings(self) -> Settings:
        return replace(self.asked, method=self.method.name)

    @cached_property
    def lens(self) -> Lens:
        return lens_of(self.recording, self.settings)

    @cached_property
    def about(self) -> dict[str, Any]:
        """The part of `run.json` that is known beforehand."""
        recording = self.recording
        about = {
            "format_version": FORMAT_VERSION,
            "headcam_version": __version__,
            "weights_sha256": hashes(self.method.files),
            "settings": asdict(self.settings),
            "lens": {"source": self.lens.source, "fov_deg": self.lens.fov_deg},
            "adapted_on": [list(frame) for frame in self.method.adapted_on],
            "videos": [] if recording.stills else [str(video) for video in recording.videos],
            "input": {
                "path": str(recording.path),
                "kind": "stills" if recording.stills else "video",
                "fingerprint": recording.fingerprint(),
            },
        }
        return about | {"analysis_key": self._key(about)}

    def _key(self, about: dict[str, Any]) -> str:
        """Equal for two analyses of the same input, by the same weights and settings."""
        recording, table = self.recording, self.settings.gaze or self.recording.gaze_table
        folders = (
            [recording.path, *(v.parent for v in recording.videos)] if recording.tracker else []
        )
        beside = sorted({path for folder in folders for path in folder.glob("[!.]*.*")})
        # A table may be corrected anywhere, so its time counts too.
        saved_ns = Path(table).stat().st_mtime_ns if table and Path(table).exists() else None
        names = [still.name for still in recording.stills]
        return hashlib.sha256(
            json.dumps([about, fingerprint_of(beside), saved_ns, names]).encode()
        ).hexdigest()

    def divisible_range(self) -> range:
        """The stretches that it is expected to have, if one can be begun without those before."""
        settings = self.settings
        if self.recording.stills:
            return range(-(-len(self.recording.stills) // STRETCH_STILLS))
        with open_recording(self.recording) as video:
            end_s = min(video.stated_length_s or 0, settings.end_s or inf)
            can_begin_anywhere = video.first.timeline.is_countable and self.method.name == "neural"
        return range(
            int(settings.start_s // STRETCH_S), round(end_s / STRETCH_S) * can_begin_anywhere
        )

    def stretches(
        self,
        pool: Executor,
        first: int = 0,
        end: int = BEYOND,
        on_progress: OnProgress | None = None,
    ) -> Iterator[Stretch]:
        self.check_length()
        priors, settings = self.method.model.priors, self.settings

        def solve(chunk: Chunk) -> list[Answer]:
            from headcam.scene.model import infer

            return infer(chunk.frames, priors, chunk.seed)

        pool.submit(load_sampler, priors)
        front_end = self.method.front_end(self.lens, settings.device)
        margin_s = OVERLAP_S + front_end.reach_s + longest_step_s(settings) + 0.5
        unit, margin = (STRETCH_STILLS, 0) if self.recording.stills else (STRETCH_S, margin_s)
        # One decoding thread keeps about two cores busy.
        for threads in ((worker_count() + 1) // 2, 1):
            window = first * unit - margin, end * unit + margin
            seen = observe(self.recording, settings, front_end, pool, on_progress, threads, window)
            try:
                for stretch in stretches_of(seen, solve, pool, first, end):
                    yield stretch
                    first = stretch.end
                return
            except DamageInThreadsError:
                continue

    def check_length(self) -> None:
        count, settings = float(len(self.recording.stills)), self.settings
        if not count:
            with open_recording(self.recording) as video:
                length_s = min(video.stated_length_s or 0, settings.end_s or inf) - settings.start_s
                count = length_s * min(video.first.usual_rate_hz, settings.rate_hz or inf)
        self._check_count(count)

    def _check_count(self, frames: float) -> None:
        if frames > MAX_FRAMES:
            raise HeadcamError(
                f"{self.recording.path} has over {MAX_FRAMES:,} frames to analyse, the limit for "
                "one result. Give a lower --rate, or take it in parts with --start and --end."
            )

    def result(self, stretches: Iterable[Stretch]) -> Result:
        """From all of its stretches, in order."""
        started_s, recording, settings = time.perf_counter(), self.recording, self.settings
        samples, run = read_gaze(recording, settings), dict(self.about)
        frames, parts = joined(self._counted(stretches), self.method.model.priors)
        self._check_seen(frames)
        run["timings"] = {
            "total_s": round(time.perf_counter() - started_s, 3),
            "cores": worker_count(),
            "device": self.method.device(settings.device),
        }
        gaze = None
        if samples:
            clocks_s = [] if settings.gaze else frame_clocks_s(recording)
            frame_px = frames["width", "height"].row(0)
            size_px = None if settings.gaze else camera_px(recording, frame_px)
            gaze = gaze_on_video(samples, clocks_s, frames, settings.rotate_deg, size_px)
            run["gaze"] = {"tracker": recording.tracker, "file": printable(samples.file.name)}
        return Result(frames.drop(*IN_FILE_COLUMNS), parts, run, gaze).with_gaze_targets()

    def _counted(self, stretches: Iterable[Stretch]) -> Iterator[Stretch]:
        """A header may not state the length."""
        count = 0
        for stretch in stretches:
            self._check_count(count := count + stretch.frames.height)
            yield stretch

    def _check_seen(self, frames: pl.DataFrame) -> None:
        path = self.recording.path
        if frames.is_empty():
            raise HeadcamError(f"{path} has no frame in the chosen time. Choose an earlier start.")
        if frames["status"].is_in(UNREAD).all():
            advice = "Check that it plays, or choose another time."
            if self.recording.stills:
                advice = "Save HEIC images as JPEG, and scale down any over 130 megapixels."
            raise HeadcamError(f"No picture in {path} could be read. {advice}")


def _only_recording(path: StrPath) -> Recording:
    recordings = find_recordings(path)
    if len(recordings) > 1:
        raise HeadcamError(
            f"{path} holds {len(recordings)} recordings. Give it to `headcam.analyze_all`."
        )
    return recordings[0]


def load_sampler(priors: Priors) -> None:
    """Numba takes a while to start, so it does that while the first frames are decoded."""
    from headcam.scene.model import infer

    infer([Evidence(None, np.empty((0, 4)), np.empty((0, len(Part))))], priors, seed=0)
