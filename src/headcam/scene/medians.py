"""The paper's answer on a dense grid: out of view if most samples say so, else their median."""

import numpy as np

from headcam.parts import Part
from headcam.scene.evidence import Answer, Evidence

OUT = -1


def medians(frame: Evidence, kinds: np.ndarray, visited: np.ndarray) -> Answer:
    """`visited` is the candidate, or `OUT`, for each sample and chain."""
    assert frame.grid
    points, found = frame.grid.points, []
    # Heads' chains trade places from sample to sample, so each face is counted by itself.
    heads = visited[:, kinds == Part.HEAD]
    faces = np.append(frame.grid.face, OUT)[heads]
    for face in np.unique(faces[faces != OUT]):
        if (share := (faces == face).any(axis=1).mean()) > 0.5:
            found.append((heads[faces == face][0], Part.HEAD, share))
    for part in list(Part)[: Part.HEAD if found else None]:
        own = visited[:, np.argmax(kinds == part)]
        if np.mean(own == OUT) <= 0.5:
            own = own[own != OUT]
            # The median of two clusters can lie between them, off skin: take the nearest sample.
            middle = own[np.abs(points[own] - np.median(points[own], axis=0)).sum(axis=1).argmin()]
            near = np.abs(points[own] - points[middle]) <= 2 * frame.grid.extents[part]
            found.append((middle, part, near.all(axis=1).sum() / len(visited)))
    candidates, parts, shares = np.reshape(sorted(found, key=lambda row: row[1]), (-1, 3)).T
    return Answer(frame, candidates.astype(int), parts.astype(int), shares)
