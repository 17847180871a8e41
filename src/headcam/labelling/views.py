"""What the detectors make of a labelled frame, as it is and mirrored, moved and zoomed."""

from dataclasses import dataclass

import cv2
import numpy as np

from headcam.boxes import Floats, areas
from headcam.labelling.last_layer import Cells, telling_cells
from headcam.labelling.pictures import Example
from headcam.parts import MIRRORED, Part
from headcam.results.labels import Entry
from headcam.vision import layout
from headcam.vision.adapted import Insides, insides, tapped
from headcam.vision.networks import CAREFUL_SIZE, LOOK_SHARE, QUICK_SIZE
from headcam.vision.patches import chosen_patches
from headcam.vision.targets import CellTargets, cell_targets

ZOOMS, MAX_MOVE_SHARE = (0.85, 1.2), 0.08
POINT_REACH = 0.03  # of the box that a labelled point stands for
# A part that a move leaves less of than this is neither taught nor denied.
MIN_SHARE_LEFT = 0.4


@dataclass(frozen=True, eq=False)
class Views:
    entry: Entry
    cells: dict[str, list[Cells]]  # for each detector and view
    studied: list[Insides]  # the careful one's first two, if the frame is to be scored


def views_of(example: Example, seed: int, count: int, is_scored: bool) -> Views:
    entry, rng = example.entry, np.random.default_rng(seed)
    picture, boxes = CAREFUL_SIZE.scaled(example.rgb), _boxes(entry)
    size_px, views = picture.shape[1::-1], Views(entry, {"careful": [], "quick": []}, [])
    for view in range(count):
        is_whole, is_mirrored, zoom, move = view < 2, view % 2 == 1, 1.0, np.zeros(2)
        if not is_whole:
            zoom = rng.uniform(*ZOOMS)
            move = (1 - zoom) / 2 + rng.uniform(-MAX_MOVE_SHARE, MAX_MOVE_SHARE, 2)
        rgb = cv2.warpAffine(picture, np.column_stack([zoom * np.eye(2), move * size_px]), size_px)
        rgb = cv2.flip(rgb, 1) if is_mirrored else rgb
        quick = insides(tapped("quick"), QUICK_SIZE.scaled(rgb)).halved()
        # Stills are read whole, and key frames only in part.
        chosen = chosen_patches(quick.output, size_px, 1 if is_whole else LOOK_SHARE)
        careful = insides(tapped("careful"), rgb, chosen).halved()
        for name, seen in (("careful", careful), ("quick", quick)):
            targets = _targets(entry, zoom * boxes + np.tile(move, 2), is_mirrored, seen.output)
            views.cells[name].append(telling_cells(seen, targets, rng))
        if is_whole and is_scored:
            views.studied.append(careful)
    return views


def _boxes(entry: Entry) -> Floats:
    boxes_px = np.reshape([mark.box or (mark.point or ()) * 2 for mark in entry.marks], (-1, 4))
    reach = POINT_REACH * np.outer([mark.box is None for mark in entry.marks], [-1, -1, 1, 1])
    return boxes_px / ([entry.width, entry.height] * 2) + reach


def _targets(entry: Entry, boxes: Floats, is_mirrored: bool, output: np.ndarray) -> CellTargets:
    marks = entry.marks
    allowed = np.array([part in m.parts for m in marks for part in Part], bool).reshape(
        -1, len(Part)
    )
    is_cut = areas(boxes.clip(0, 1)) <= MIN_SHARE_LEFT * areas(boxes)
    ignored = np.array([mark.ignore for mark in marks], bool) | is_cut
    if is_mirrored:
        boxes, allowed = (
            boxes[:, [2, 1, 0, 3]] * [-1, 1, -1, 1] + [1, 0, 1, 0],
            allowed[:, MIRRORED],
        )
    labelled = entry.hands is not None, entry.heads is not None
    targets = cell_targets(boxes.clip(0, 1), allowed, ignored, labelled, output.shape[1:])
    if all(mark.box for mark in marks):
        return targets
    # A point says nothing of size, so the detector keeps its own.
    own = np.exp(output[layout.BOXES]).reshape(targets.distances_cells.shape)
    return targets._replace(distances_cells=own)
