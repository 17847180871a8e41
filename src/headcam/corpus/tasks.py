"""The two jobs that a worker does, in this process, in another, or on another machine."""

import shutil
from collections import deque
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from importlib import import_module
from pathlib import Path
from threading import Thread

from headcam.analysis import Analysis
from headcam.corpus.work import Work
from headcam.errors import HeadcamError
from headcam.files import alone_with
from headcam.outputs.terminal import summary
from headcam.recording.inputs import Recording
from headcam.results.storage import free_folder, with_stored_rules
from headcam.results.stretches import Stretch
from headcam.settings import Settings
from headcam.vision.reading import OnProgress
from headcam.workers import OWN_CORES, worker_pool


@dataclass(frozen=True)
class Task:
    recording: Recording
    settings: Settings
    out: Path
    work: Work
    cores: int | None = None
    order: Path | None = None
    """A file that exists while the task is wanted. Dask cannot stop one that has begun."""

    def make_stretches(self, first: int, end: int) -> None:
        with self._analysis() as analysis, worker_pool() as pool:
            deque(self._while_wanted(self.work.stretches(analysis, pool, first, end)), maxlen=0)

    def finish(self, on_progress: OnProgress | None = None) -> tuple[Path, str]:
        """Makes what is missing and saves the result. Gives its folder and its summary."""
        # Matplotlib takes a second to load, which it can do while the networks run.
        Thread(target=import_module, args=["headcam.outputs.report"]).start()
        with self._analysis() as analysis, worker_pool() as pool:
            stretches = self.work.stretches(analysis, pool, on_progress=on_progress)
            result = analysis.result(self._while_wanted(stretches))
        wanted = self.out / self.recording.name
        # Two recordings of one name, from two runs, must not both take a folder for free.
        with alone_with(self.out / ".saving"):
            folder = free_folder(wanted, result)
            for left_by_a_kill in folder.glob(".*.partial"):
                shutil.rmtree(left_by_a_kill, ignore_errors=True)
            result = with_stored_rules(result, folder)
            result.save(folder)
        return folder, summary(result)

    def _while_wanted(self, stretches: Iterator[Stretch]) -> Iterator[Stretch]:
        for stretch in stretches:
            if self.order and not self.order.exists():
                raise HeadcamError(
                    f"A worker does not see {self.work.folder} as this run left it. "
                    "Give all machines the same output folder, and run this again."
                )
            yield stretch

    @contextmanager
    def _analysis(self) -> Iterator[Analysis]:
        analysis, before = Analysis(self.recording, self.settings), OWN_CORES.set(self.cores)
        try:
            if analysis.about["analysis_key"] != self.work.key:
                raise HeadcamError(
                    f"{self.recording.path} has changed, or a worker has another copy of it or of "
                    "headcam. Give all machines the same paths and version, and run this again."
                )
            yield analysis
        finally:
            OWN_CORES.reset(before)
