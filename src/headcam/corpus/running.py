"""Analyses many recordings into one folder: skips what is done, and resumes what is not."""

import json
import os
import time
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import FIRST_COMPLETED, BrokenExecutor, ThreadPoolExecutor, wait
from contextlib import AbstractContextManager, nullcontext, suppress
from dataclasses import dataclass, field, replace
from itertools import pairwise, takewhile
from pathlib import Path
from secrets import token_hex
from tempfile import TemporaryFile
from typing import Literal

import numpy as np

from headcam.analysis import Analysis
from headcam.corpus.crews import Crew, crew_for
from headcam.corpus.tasks import Task
from headcam.corpus.work import Work, work_folder
from headcam.errors import HeadcamError
from headcam.files import BusyError, StrPath, alone_with, finish_writing, write_bytes, writing_to
from headcam.methods import method_of
from headcam.recording.inputs import Recording, find_recordings
from headcam.recording.trackers.clocks import read_gaze
from headcam.results.storage import FRAMES_FILE, PARTS_FILE, RUN_FILE, numbered_folders
from headcam.results.stretches import BEYOND
from headcam.settings import Settings
from headcam.vision.reading import OnProgress

# Each piece of a video counts the frames before it again, so there are few, and none is short.
MIN_PIECE_STRETCHES, USUAL_PIECE_STRETCHES = 2, 60
ASK_AGAIN_S = 1.0

# From a recording's name to what shows its progress, for as long as it is open.
ProgressFor = Callable[[Path], AbstractContextManager[OnProgress | None]]


@dataclass(frozen=True)
class Outcome:
    """What became of one recording, or of an input that holds none."""

    path: Path
    state: Literal["analysed", "skipped", "failed"]
    folder: Path | None
    message: str
    """Why it failed, or a summary of the new result."""


def analyze_all(
    inputs: StrPath | Iterable[StrPath],
    out: StrPath = "headcam-results",
    settings: Settings | None = None,
    *,
    force: bool = False,
    workers: int | None = None,
    scheduler: str | None = None,
    on_outcome: Callable[[Outcome], None] = lambda outcome: None,
    progress_for: ProgressFor = lambda name: nullcontext(),
) -> list[Outcome]:
    """Does what `headcam analyze` does. A recording that fails is an outcome, not an exception."""
    settings, outcomes = settings or Settings(), list[Outcome]()

    def note(outcome: Outcome) -> None:
        outcomes.append(outcome)
        on_outcome(outcome)

    method = method_of(settings)  # a bad profile or device is one fault, not one for each recording
    method.device("cpu" if scheduler else settings.device)
    recordings = _found([inputs] if isinstance(inputs, str | os.PathLike) else inputs, note)
    if settings.gaze and len(recordings) > 1:
        raise HeadcamError(
            "--gaze is for one video. Put each table beside its own, as NAME_gaze.csv."
        )
    if recordings:
        with writing_to(Path(out)):  # better to learn of it now than after the analysis
            Path(out).mkdir(parents=True, exist_ok=True)
            TemporaryFile(dir=out).close()
    if workers is None and not scheduler and not _can_be_shared(recordings, settings):
        workers = 1
    with crew_for(workers, scheduler) as crew:
        run = _Run(Path(out), settings, force, crew, len(recordings), progress_for)
        for outcome in run.outcomes(recordings):
            note(outcome)
    return outcomes


def _can_be_shared(recordings: list[Recording], settings: Settings) -> bool:
    if len(recordings) != 1:
        return bool(recordings)
    try:
        return len(Analysis(recordings[0], settings).divisible_range()) >= 2 * MIN_PIECE_STRETCHES
    except HeadcamError:  # analysing it will report that
        return False


def _found(inputs: Iterable[StrPath], note: Callable[[Outcome], None]) -> list[Recording]:
    def fail(path: Path, error: HeadcamError) -> None:
        note(Outcome(path, "failed", None, str(error)))

    recordings: dict[Path, Recording] = {}
    for path in inputs:
        try:
            for recording in find_recordings(path, fail):
                recordings.setdefault(recording.path, recording)
        except HeadcamError as error:
            fail(Path(path), error)
    return list(recordings.values())


@dataclass(frozen=True)
class _Run:
    out: Path
    settings: Settings
    force: bool
    crew: Crew | None
    count: int
    progress_for: ProgressFor
    # Of those that the crew has in hand, with the number of stretches expected.
    in_hand: dict[Work, int] = field(default_factory=dict)

    def outcomes(self, recordings: list[Recording]) -> Iterator[Outcome]:
        """Those that another run has in hand are left until last, and then waited for."""
        while recordings:
            busy = []
            for recording, outcome in self._each(recordings):
                if outcome:
                    yield outcome
                else:
                    busy.append(recording)
            recordings = busy
            time.sleep(ASK_AGAIN_S if busy else 0)  # a thread waiting on a lock cannot be stopped

    def _each(self, recordings: list[Recording]) -> Iterator[tuple[Recording, Outcome | None]]:
        if not self.crew:
            yield from ((each, self._outcome(each)) for each in recordings)
            return
        # Those of one name go in turn, so that they get the same folders as in one process.
        by_name = defaultdict(list)
        for recording in recordings:
            by_name[str(recording.name).casefold()].append(recording)
        drivers = ThreadPoolExecutor(self.crew.recordings_in_hand, "headcam")
        try:
            jobs = {
                drivers.submit(list, ((each, self._outcome(each)) for each in alike))
                for alike in by_name.values()
            }
            count = len(jobs)
            while jobs:
                with self.progress_for(self.out) as on_progress:  # closed before an outcome is told
                    while not (done := wait(jobs, ASK_AGAIN_S, FIRST_COMPLETED).done):
                        if on_progress:
                            on_progress(
                                min((count - len(jobs) + self._shares_in_hand()) / count, 1)
                            )
                jobs -= done
                for job in done:
                    yield from job.result()
        finally:
            drivers.shutdown(wait=False, cancel_futures=True)

    def _shares_in_hand(self) -> float:
        return sum(min(len(work.kept()) / count, 1) for work, count in self.in_hand.copy().items())

    def _outcome(self, recording: Recording) -> Outcome | None:
        try:
            kept_in = work_folder(self.out.absolute(), recording)
            with alone_with(kept_in, waits=False), writing_to(kept_in):
                analysis = Analysis(recording, self.settings)
                work = Work(kept_in, analysis.about["analysis_key"])
                done = _done(self.out / recording.name, work.key)
                if done and not (self.force or work.forced.exists()):
                    outcome = Outcome(recording.path, "skipped", done, "")
                else:
                    work.discard(only_others=not self.force)
                    if done:
                        write_bytes(work.forced, b"")
                    folder, summary = self._analysed(analysis, work)
                    folder = self.out / folder.relative_to(self.out.absolute())
                    outcome = Outcome(recording.path, "analysed", folder, summary)
                work.discard()
            return outcome
        except BusyError:
            return None
        except HeadcamError as error:
            return Outcome(recording.path, "failed", None, str(error))
        except Exception as error:  # one file, or one lost worker, must not end a run of weeks
            fault = f"{type(error).__name__}: {' '.join(str(error).split())[:300]}"
            advice = "Run this again to go on; if it stops again, check that the file plays."
            return Outcome(
                recording.path, "failed", None, f"{recording.path} stopped ({fault}). {advice}"
            )

    def _analysed(self, analysis: Analysis, work: Work) -> tuple[Path, str]:
        crew, recording = self.crew, analysis.recording
        task = Task(recording, self.settings, self.out.absolute(), work)
        if not crew:
            with self.progress_for(recording.name) as on_progress:
                return task.finish(on_progress)
        analysis.check_length()
        write_bytes(order := work.folder / f"{token_hex(6)}.order", b"")
        task = replace(task, cores=crew.cores_each, order=order)
        try:
            return self._shared_out(analysis, task, crew)
        except BrokenExecutor:  # the worker that died may have been on another recording
            return self._shared_out(analysis, task, crew)
        finally:
            self.in_hand.pop(work, None)
            order.unlink(missing_ok=True)
            with suppress(OSError):
                work.folder.rmdir()  # if nothing was kept

    def _shared_out(self, analysis: Analysis, task: Task, crew: Crew) -> tuple[Path, str]:
        numbers, size = analysis.divisible_range(), crew.size()
        if numbers:
            self.in_hand[task.work] = len(numbers)
        wanted = max(-(-size // self.count), min(len(numbers) // USUAL_PIECE_STRETCHES, size))
        if (pieces := min(wanted, len(numbers) // MIN_PIECE_STRETCHES)) > 1:
            read_gaze(task.recording, task.settings)  # its faults are better found first
            cuts = np.linspace(numbers.start, numbers.stop, pieces + 1)[1:-1].round().astype(int)
            edges = pairwise([0, *cuts.tolist(), BEYOND])
            crew.results([crew.submit(task.make_stretches, *edge) for edge in edges])
        return crew.results([crew.submit(task.finish)])[0]


def _done(wanted: Path, key: str) -> Path | None:
    for folder in takewhile(Path.exists, numbered_folders(wanted)):
        finish_writing(folder)
        try:
            is_same = json.loads((folder / RUN_FILE).read_bytes())["analysis_key"] == key
            if is_same and all(
                (folder / name).stat().st_size for name in (FRAMES_FILE, PARTS_FILE)
            ):
                return folder
        except (OSError, ValueError, LookupError, TypeError):
            continue
    return None
