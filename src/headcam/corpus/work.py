"""What an unfinished analysis keeps on disk, so that it can go on, or be shared out."""

import hashlib
import os
import shutil
from collections.abc import Iterator
from concurrent.futures import Executor
from dataclasses import dataclass
from pathlib import Path

from headcam.analysis import Analysis
from headcam.files import write_bytes
from headcam.recording.inputs import Recording
from headcam.results.stretches import BEYOND, Stretch
from headcam.vision.reading import OnProgress


def work_folder(out: Path, recording: Recording) -> Path:
    return out / f".work-{hashlib.sha256(os.fsencode(recording.path)).hexdigest()[:16]}"


@dataclass(frozen=True)
class Work:
    """Each file is written whole or not at all, and any two writers write the same."""

    folder: Path
    key: str

    @property
    def forced(self) -> Path:
        """While this file exists, a result that is there already does not count as done."""
        return self.folder / f"{self.key}.forced"

    def discard(self, only_others: bool = False) -> None:
        """`only_others` keeps what is of this input and these settings."""
        if not only_others:
            shutil.rmtree(self.folder, ignore_errors=True)
        for file in self.folder.glob("*"):
            if not file.name.startswith(self.key):
                file.unlink(missing_ok=True)

    def kept(self) -> dict[range, Path]:
        files = self.folder.glob(f"{self.key}_*.npz")
        return {range(*map(int, file.stem.split("_")[1:])): file for file in files}

    def stretches(
        self,
        analysis: Analysis,
        pool: Executor,
        first: int = 0,
        end: int = BEYOND,
        on_progress: OnProgress | None = None,
    ) -> Iterator[Stretch]:
        """Those that are kept are read, and the others are made and kept."""
        kept = self.kept()
        while first < end:
            if own := next((numbers for numbers in kept if first in numbers), None):
                try:
                    stretch = Stretch.from_bytes(first, own.stop, kept.pop(own).read_bytes())
                except (OSError, ValueError):
                    continue  # it is made again
                first = own.stop
                yield stretch
                continue
            until = min([end, *(numbers.start for numbers in kept if numbers.start > first)])
            for stretch in analysis.stretches(pool, first, until, on_progress):
                name = f"{self.key}_{stretch.first}_{stretch.end}.npz"
                write_bytes(self.folder / name, stretch.to_bytes())
                yield stretch
            first = until
