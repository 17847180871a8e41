"""The whole job: frames, evidence, who is who, tables."""

import time
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Executor
from dataclasses import asdict, replace
from functools import partial
from itertools import chain
from typing import Any

import numpy as np
import polars as pl

from headcam import __version__
from headcam.errors import HeadcamError
from headcam.files import StrPath, printable
from headcam.methods import method_of
from headcam.parts import Part
from headcam.recording.calibration import camera_px, lens_of
from headcam.recording.frame import Status
from headcam.recording.inputs import Recording, find_recordings
from headcam.recording.stills import read_stills
from headcam.recording.trackers.clocks import (
    frame_clocks_s,
    gaze_on_video,
    open_recording,
    read_gaze,
)
from headcam.results.storage import FORMAT_VERSION, Result
from headcam.results.tables import IN_FILE_COLUMNS, FrameTable, parts_table
from headcam.scene.chunks import Chunk, chunks_of
from headcam.scene.evidence import Answer, Evidence
from headcam.scene.people import follow_people
from headcam.scene.priors import Priors
from headcam.settings import Settings
from headcam.vision.networks import hashes
from headcam.vision.observe import FrontEnd, Observation
from headcam.workers import in_order, worker_count, worker_pool

OnProgress = Callable[[float | None], None]


class _DamageInThreadsError(Exception):
    """A damaged video is read again by one thread, which treats damage the same every time."""


def analyze(
    path: StrPath | Recording,
    settings: Settings | None = None,
    on_progress: OnProgress | None = None,
) -> Result:
    """Follows every hand and head in one video, image or folder of images. Writes nothing.

    `on_progress` is given the share that is done, or None if the video does not state its length.
    """
    started_s = time.perf_counter()
    recording = path if isinstance(path, Recording) else _only_recording(path)
    settings = settings or Settings()
    method = method_of(settings)
    settings, priors = replace(settings, method=method.name), method.priors
    lens, samples = lens_of(recording, settings), read_gaze(recording, settings)

    def solve(chunk: Chunk) -> list[Answer]:
        from headcam.scene.model import infer

        return infer(chunk.frames, priors, chunk.seed)

    with worker_pool() as pool:
        pool.submit(_load_sampler, priors)
        digests = pool.submit(hashes, method.files)
        look = partial(observe, recording, settings, method.front_end(lens), pool, on_progress)
        try:
            # One decoding thread keeps about two cores busy.
            frames, parts = tabulate(look((worker_count() + 1) // 2), solve, priors, pool)
        except _DamageInThreadsError:
            frames, parts = tabulate(look(decoder_threads=1), solve, priors, pool)
        weights = digests.result()
    if frames.is_empty():
        raise HeadcamError(
            f"{recording.path} has no frame in the chosen time. Choose an earlier start."
        )
    if not frames["status"].is_in([Status.OK.value, Status.DARK.value, Status.BLANK.value]).any():
        advice = "Check that it plays, or choose another time."
        if recording.stills:
            advice = "Save HEIC images as JPEG, and scale down any over 130 megapixels."
        raise HeadcamError(f"No picture in {recording.path} could be read. {advice}")
    run: dict[str, Any] = {
        "format_version": FORMAT_VERSION,
        "headcam_version": __version__,
        "weights_sha256": weights,
        "settings": asdict(settings),
        "lens": {"source": lens.source, "fov_deg": lens.fov_deg},
        "adapted_on": [list(frame) for frame in method.adapted_on],
        "videos": [] if recording.stills else [str(video) for video in recording.videos],
        "input": {
            "path": str(recording.path),
            "kind": "stills" if recording.stills else "video",
            "fingerprint": recording.fingerprint(),
        },
        "timings": {"total_s": round(time.perf_counter() - started_s, 3), "cores": worker_count()},
    }
    gaze = None
    if samples:
        clocks_s = [] if settings.gaze else frame_clocks_s(recording)
        size_px = None if settings.gaze else camera_px(recording, frames["width", "height"].row(0))
        gaze = gaze_on_video(samples, clocks_s, frames, settings.rotate_deg, size_px)
        run["gaze"] = {"tracker": recording.tracker, "file": printable(samples.file.name)}
    return Result(frames.drop(*IN_FILE_COLUMNS), parts, run, gaze).with_gaze_targets()


def observe(
    recording: Recording,
    settings: Settings,
    front_end: FrontEnd,
    pool: Executor,
    on_progress: OnProgress | None = None,
    decoder_threads: int = 1,
) -> Iterator[Observation]:
    report = on_progress or (lambda share: None)
    if recording.stills:
        stills = read_stills(recording.stills, settings, front_end.picture_size)
        for frame, evidence in front_end.stills(stills, pool):
            report((frame.index + 1) / len(recording.stills))
            yield frame, evidence
        return
    with open_recording(recording, decoder_threads) as video:
        frames = video.frames(settings, front_end.picture_size)
        for frame, evidence in front_end.video(frames, pool):
            if frame.status is Status.DAMAGED and decoder_threads > 1:
                raise _DamageInThreadsError
            report(video.share_done(frame, settings))
            yield frame, evidence


def tabulate(
    observations: Iterable[Observation],
    solve: Callable[[Chunk], list[Answer]],
    priors: Priors,
    pool: Executor,
) -> tuple[pl.DataFrame, pl.DataFrame]:
    """The tables of frames and of parts."""
    table = FrameTable()

    def seen() -> Iterator[Evidence]:
        for frame, evidence in observations:
            table.add(frame, evidence.shift if evidence else None)
            if evidence is not None:
                yield evidence

    def own_answers(chunk: Chunk) -> list[Answer]:
        return solve(chunk)[chunk.own]

    answers = in_order(pool.submit(own_answers, chunk) for chunk in chunks_of(seen()))
    people = follow_people(chain.from_iterable(answers), priors)
    frames = table.finished()
    return frames, parts_table(frames, people)


def _only_recording(path: StrPath) -> Recording:
    recordings = find_recordings(path)
    if len(recordings) > 1:
        raise HeadcamError(
            f"{path} holds {len(recordings)} recordings. "
            "Analyse each of `headcam.find_recordings(path)` in turn."
        )
    return recordings[0]


def _load_sampler(priors: Priors) -> None:
    """Numba takes a while to start, so it does that while the first frames are decoded."""
    from headcam.scene.model import infer

    infer([Evidence(None, np.empty((0, 4)), np.empty((0, len(Part))))], priors, seed=0)
