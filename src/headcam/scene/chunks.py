"""Cuts a recording into fixed stretches of time that can be solved apart, in any order."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import chain, groupby, pairwise

from headcam.scene.evidence import Evidence

CHUNK_S, OVERLAP_S = 5.0, 0.5


@dataclass(frozen=True, eq=False)
class Chunk:
    frames: list[Evidence]
    own: slice  # the rest are its neighbours' frames, there only as context
    seed: int


def chunks_of(frames: Iterable[Evidence]) -> Iterator[Chunk]:
    """Each still is a chunk by itself, so its answer does not depend on the folder it is in."""

    def stretch(frame: Evidence) -> object:
        return frame if frame.time_s is None else frame.time_s // CHUNK_S

    before: list[Evidence] = []
    groups = (list(group) for _, group in groupby(frames, stretch))
    for own, after in pairwise(chain(groups, [[]])):
        if own[0].time_s is None:
            yield Chunk(own, slice(0, 1), seed=0)
            continue
        number = int(own[0].time_s // CHUNK_S)
        start_s, end_s = number * CHUNK_S - OVERLAP_S, (number + 1) * CHUNK_S + OVERLAP_S
        lead, tail = (
            [frame for frame in near if start_s <= (frame.time_s or 0) < end_s]
            for near in (before, after)
        )
        yield Chunk(lead + own + tail, slice(len(lead), len(lead) + len(own)), seed=number)
        before = own
