"""Answers as a few plain arrays, with all that the last pass needs of them."""

from collections.abc import Iterator, Sequence
from dataclasses import fields

import numpy as np

from headcam.scene.evidence import Answer, Evidence, Grid, HeadReading, Shift

READING_FIELDS = [field.name for field in fields(HeadReading)]
# The last pass asks only whether there was a grid.
SOME_GRID = Grid(np.empty((0, 2)), np.empty(0), np.empty(2), np.empty((0, 2)))


def packed(answers: Sequence[Answer]) -> dict[str, np.ndarray]:
    frames, parts, heads = [], [np.empty((0, 7))], list[HeadReading | None]()
    for answer in answers:
        seen = answer.evidence
        shift = (*seen.shift.mean, *seen.shift.spread) if seen.shift else (None,) * 4
        frames.append([len(answer.parts), seen.time_s, seen.aspect, seen.grid is not None, *shift])
        parts.append(
            np.column_stack([answer.parts, answer.probability, answer.log_odds, answer.boxes])
        )
        heads += map(seen.heads.get, answer.candidates.tolist())
    return {
        "frames": np.array(frames, float).reshape(-1, 8),
        "parts": np.concatenate(parts),
        "is_read": np.array([head is not None for head in heads], bool),
        **{name: np.array([getattr(h, name) for h in heads if h]) for name in READING_FIELDS},
    }


def unpacked(arrays: dict[str, np.ndarray]) -> Iterator[Answer]:
    readings = map(HeadReading, *(arrays[name] for name in READING_FIELDS))
    start, is_read = 0, arrays["is_read"].tolist()
    for count, time_s, aspect, is_dense, *moved in arrays["frames"].tolist():
        rows = arrays["parts"][start : start + int(count)]
        evidence = Evidence(
            None if np.isnan(time_s) else time_s,
            rows[:, 3:],
            rows[:, 2:3],
            None if np.isnan(moved[0]) else Shift((moved[0], moved[1]), (moved[2], moved[3])),
            aspect,
            {i: next(readings) for i in range(len(rows)) if is_read[start + i]},
            SOME_GRID if is_dense else None,
        )
        yield Answer(evidence, np.arange(len(rows)), rows[:, 0].astype(int), rows[:, 1])
        start += len(rows)
