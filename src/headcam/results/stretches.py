"""A recording's answers in stretches, which can be made apart, kept on disk and then joined."""

import hashlib
import io
from collections import defaultdict, deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Executor
from dataclasses import dataclass
from itertools import chain

import numpy as np
import polars as pl

from headcam.recording.frame import Frame
from headcam.results.tables import FrameTable, parts_table
from headcam.scene.chunks import CHUNK_S, Chunk, chunks_of
from headcam.scene.evidence import Answer, Evidence
from headcam.scene.packing import packed, unpacked
from headcam.scene.people import follow_people
from headcam.scene.priors import Priors
from headcam.vision.observe import Observation
from headcam.workers import in_order

STRETCH_S, STRETCH_STILLS = 6 * CHUNK_S, 50
# Stretches are numbered from 0, and the last reaches this far.
BEYOND = 10**12

Solve = Callable[[Chunk], list[Answer]]


@dataclass(frozen=True, eq=False)
class Stretch:
    """It stands for the numbers from `first` until `end`. Only the last of those has frames."""

    first: int
    end: int
    frames: pl.DataFrame
    answers: dict[str, np.ndarray]

    def to_bytes(self) -> bytes:
        table, content = io.BytesIO(), io.BytesIO()
        self.frames.write_parquet(table)
        frames = np.frombuffer(table.getvalue(), np.uint8)
        np.savez(content, allow_pickle=False, table=frames, **self.answers)
        return content.getvalue() + hashlib.sha256(content.getvalue()).digest()

    @classmethod
    def from_bytes(cls, first: int, end: int, content: bytes) -> "Stretch":
        content, digest = content[:-32], content[-32:]
        if hashlib.sha256(content).digest() != digest:
            raise ValueError("it is damaged")
        answers = dict(np.load(io.BytesIO(content), allow_pickle=False))
        return cls(first, end, pl.read_parquet(answers.pop("table").tobytes()), answers)


def number_of(frame: Frame) -> int:
    return frame.index // STRETCH_STILLS if frame.time_s is None else int(frame.time_s // STRETCH_S)


def stretches_of(
    observations: Iterable[Observation],
    solve: Solve,
    pool: Executor,
    first: int = 0,
    end: int = BEYOND,
) -> Iterator[Stretch]:
    """Observations before `first` and from `end` on serve only as context."""
    tables, answers = defaultdict[int, FrameTable](FrameTable), defaultdict[int, list[Answer]](list)
    numbers_seen: deque[int] = deque()

    def seen() -> Iterator[Evidence]:
        for frame, evidence in observations:
            if first <= (number := number_of(frame)) < end:
                tables[number].add(frame, evidence.shift if evidence else None)
            if evidence is not None:
                numbers_seen.append(number)
                yield evidence

    def finished_before(limit: int) -> Iterator[Stretch]:
        nonlocal first
        while tables and (number := next(iter(tables))) < limit:
            frames, own = tables.pop(number).finished(), answers.pop(number, [])
            yield Stretch(first, number + 1, frames, packed(own))
            first = number + 1

    solved = in_order(pool.submit(lambda c: solve(c)[c.own], chunk) for chunk in chunks_of(seen()))
    for answer in chain.from_iterable(solved):
        yield from finished_before(number := numbers_seen.popleft())
        if first <= number < end:
            answers[number].append(answer)
    yield from finished_before(end)
    if first < end:
        yield Stretch(first, end, FrameTable().finished(), packed([]))


def joined(stretches: Iterable[Stretch], priors: Priors) -> tuple[pl.DataFrame, pl.DataFrame]:
    """The tables of frames and of parts."""
    tables = []

    def answers() -> Iterator[Answer]:
        for stretch in stretches:
            tables.append(stretch.frames)
            yield from unpacked(stretch.answers)

    people = follow_people(answers(), priors)
    frames = pl.concat(tables, rechunk=True)
    return frames, parts_table(frames, people)


def tabulate(
    observations: Iterable[Observation], solve: Solve, priors: Priors, pool: Executor
) -> tuple[pl.DataFrame, pl.DataFrame]:
    return joined(stretches_of(observations, solve, pool), priors)
