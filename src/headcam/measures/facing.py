"""Whom each head faces: the wearer, another partner, or no one."""

import numpy as np
import polars as pl

from headcam.angles import facing, rotations
from headcam.boxes import Floats, centres, sizes
from headcam.recording.lens import Lens
from headcam.results.tables import BOX_COLUMNS

WEARER, NO_ONE = -1, -2


def faces_wearer(facing_deg: float) -> pl.Expr:
    """Of rows of parts; null where there is no pose."""
    yaw, pitch = pl.col("yaw_deg").radians(), pl.col("pitch_deg").fill_null(0).radians()
    return yaw.cos() * pitch.cos() >= np.cos(np.radians(facing_deg)) - 1e-9


def faced(heads: pl.DataFrame, frame_px: Floats, lens: Lens, facing_deg: float) -> np.ndarray:
    """For each head, the row of the head that it points at best, or `WEARER` or `NO_ONE`.

    All heads are taken to be of one size, which tells how far away each is.
    """
    boxes_px, frame = heads[BOX_COLUMNS].to_numpy(), heads["frame"].to_numpy()
    offsets = (centres(boxes_px) - frame_px / 2) / frame_px[:, :1]
    half = np.outer(sizes(boxes_px).max(axis=1).clip(1) / frame_px[:, 0] / 2, [0, 1])
    sight = lens.sight(offsets)
    width = np.linalg.norm(lens.sight(offsets + half) - lens.sight(offsets - half), axis=1)
    place = sight / width.clip(1e-6)[:, None]
    angles_deg = heads.select("yaw_deg", pl.col("pitch_deg").fill_null(0), roll=0.0 * pl.col("x1"))
    forward = -np.einsum("nij,ni->nj", facing(sight), rotations(angles_deg.to_numpy())[..., 2])

    best = -(forward * sight).sum(axis=1)
    target = np.full(len(frame), WEARER)
    for apart in range(1, len(frame)):
        first = np.flatnonzero(frame[apart:] == frame[:-apart])
        if not len(first):
            break
        for one, other in ((first, first + apart), (first + apart, first)):
            way = place[other] - place[one]
            cosine = (forward[one] * way).sum(axis=1) / np.linalg.norm(way, axis=1).clip(1e-9)
            better = cosine > best[one]
            best[one[better]], target[one[better]] = cosine[better], other[better]
    return np.where(best >= np.cos(np.radians(facing_deg)), target, NO_ONE)


def floor_holders(frame: np.ndarray, target: np.ndarray) -> pl.DataFrame:
    """The `target` that more heads face than any other, in each `frame` that has one."""
    votes = pl.DataFrame({"frame": frame, "target": target}).filter(pl.col("target") != NO_ONE)
    counts = votes.group_by("frame", "target").len()
    most = counts.filter(pl.col("len") == pl.col("len").max().over("frame"))
    return most.filter(pl.col("frame").is_unique())
