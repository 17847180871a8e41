"""Adapts the detectors' last layers, the priors and the thresholds to labelled frames."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import product

import cv2
import numpy as np

from headcam.boxes import Floats, areas, centres
from headcam.labelling.last_layer import Cells, fit_layer, telling_cells
from headcam.labelling.pictures import Example, part_boxes
from headcam.parts import MIRRORED, Part
from headcam.results.matching import Comparison, compare_answer
from headcam.results.scores import score
from headcam.scene.evidence import Evidence
from headcam.scene.model import infer
from headcam.scene.priors import Priors, adapted_priors, load_priors
from headcam.vision import layout
from headcam.vision.adapted import FEATURES, NeuralModel, tapped, with_layer
from headcam.vision.detections import mirrored_output, read_output
from headcam.vision.networks import CAREFUL_SIZE, LOOK_SHARE, QUICK_SIZE, WEIGHTS_FOLDER, hashes
from headcam.vision.observe import candidates
from headcam.vision.patches import chosen_patches
from headcam.vision.targets import cell_targets
from headcam.workers import worker_pool

# A frame is seen as it is and mirrored, and then moved and zoomed while these allow.
MAX_VIEWS, MAX_VIEWS_IN_ALL, MAX_SCORED_FRAMES = 8, 600, 120
ZOOMS, MAX_MOVE_SHARE = (0.85, 1.2), 0.08
POINT_REACH = 0.03  # of the box that a labelled point stands for
# Tried in this order, and a later one wins only with fewer errors.
PENALTIES, THRESHOLD_STEPS, PLACE_WEIGHTS = (30.0, 6.0), (0, 0.6, -0.6), (0.05, 0.3)


@dataclass(frozen=True, eq=False)
class _Seen:
    example: Example
    cells: dict[str, list[Cells]]  # for each detector and view
    studied: list[tuple[np.ndarray, np.ndarray]]  # what the careful one made of the first two


def learn_neural(
    examples: Sequence[Example], folds: np.ndarray
) -> tuple[NeuralModel, list[Comparison], list[Comparison]]:
    """Also how the shipped model does, and models that each left out one of the `folds`."""
    views = int(np.clip(MAX_VIEWS_IN_ALL // len(examples), 2, MAX_VIEWS))
    stride, base = -(-len(examples) // MAX_SCORED_FRAMES), load_priors()
    unchanged = {name: np.zeros((n + 1, layout.CHANNELS)) for name, n in FEATURES.items()}
    list(map(tapped, FEATURES))  # before the threads, which would each load them
    with worker_pool() as pool:
        seen = list(
            pool.map(lambda i: _look(examples[i], i, views, i % stride == 0), range(len(examples)))
        )
        kept = {
            fold: [s for s, own in zip(seen, folds, strict=True) if own != fold]
            for fold in set(folds)
        }
        scored = [(s, fold) for s, fold in zip(seen, folds, strict=True) if s.studied]
        trials = list(product(PENALTIES, kept))
        layers = dict(
            zip(
                trials, pool.map(lambda t: _layer(kept[t[1]], "careful", t[0]), trials), strict=True
            )
        )
        priors = {fold: _priors(own, base) for fold, own in kept.items()}
        evidence = {p: [_evidence(s, layers[p, fold]) for s, fold in scored] for p in PENALTIES}

        def tried(choice: tuple[float, float, float]) -> list[Comparison]:
            pairs = zip(scored, evidence[choice[0]], strict=True)
            return [
                _compared(s, e, _reweighted(priors[fold], *choice[1:])) for (s, fold), e in pairs
            ]

        choices = list(product(PENALTIES, THRESHOLD_STEPS, PLACE_WEIGHTS))
        outcomes = list(pool.map(tried, choices))
        best = int(np.argmin([score(frames, len(frames)).errors for frames in outcomes]))
        before = [_compared(s, _evidence(s, unchanged["careful"]), base) for s, _ in scored]
        penalty, step, place_weight = choices[best]
        final = dict(
            zip(FEATURES, pool.map(lambda n: _layer(seen, n, penalty), FEATURES), strict=True)
        )
    model = NeuralModel(
        _reweighted(_priors(seen, base), step, place_weight),
        final,
        hashes(WEIGHTS_FOLDER / f"{name}.onnx" for name in FEATURES),
    )
    return model, before, outcomes[best]


def _look(example: Example, seed: int, views: int, is_scored: bool) -> _Seen:
    entry, rng, picture = (
        example.entry,
        np.random.default_rng(seed),
        CAREFUL_SIZE.scaled(example.rgb),
    )
    size_px, marks = picture.shape[1::-1], entry.marks
    boxes = np.reshape([m.box or (m.point or ()) * 2 for m in marks], (-1, 4)) / (
        [entry.width, entry.height] * 2
    )
    boxes += np.outer([m.box is None for m in marks], [-1, -1, 1, 1]) * POINT_REACH
    allowed = np.array([[part in m.parts for part in Part] for m in marks], bool).reshape(
        -1, len(Part)
    )
    ignored = np.array([mark.ignore for mark in marks], bool)
    labelled = entry.hands is not None, entry.heads is not None
    seen = _Seen(example, {name: [] for name in FEATURES}, [])
    for view in range(views):
        zoom, move = 1.0, np.zeros(2)
        if view >= 2:
            zoom = rng.uniform(*ZOOMS)
            move = (1 - zoom) / 2 + rng.uniform(-MAX_MOVE_SHARE, MAX_MOVE_SHARE, 2)
        rgb = cv2.warpAffine(picture, np.column_stack([zoom * np.eye(2), move * size_px]), size_px)
        moved, parts = zoom * boxes + np.tile(move, 2), allowed
        is_cut = areas(moved.clip(0, 1)) <= 0.4 * areas(moved)
        if view % 2:
            rgb, parts = cv2.flip(rgb, 1), allowed[:, MIRRORED]
            moved = moved[:, [2, 1, 0, 3]] * [-1, 1, -1, 1] + [1, 0, 1, 0]
        quick = tapped("quick")(QUICK_SIZE.scaled(rgb))
        # Stills are read whole, and key frames only in part.
        careful = tapped("careful")(
            rgb, chosen_patches(quick[0], size_px, 1 if view < 2 else LOOK_SHARE)
        )
        for name, (output, features) in (("careful", careful), ("quick", quick)):
            targets = cell_targets(
                moved.clip(0, 1), parts, ignored | is_cut, labelled, output.shape[1:]
            )
            if not all(mark.box for mark in marks):  # a point says nothing of size
                own = np.exp(output[layout.BOXES]).reshape(targets.distances_cells.shape)
                targets = targets._replace(distances_cells=own)
            seen.cells[name].append(telling_cells(output, features, targets, rng))
        if view < 2 and is_scored:
            seen.studied.append((careful[0], careful[1].astype(np.float16)))
    return seen


def _layer(seen: Sequence[_Seen], name: str, penalty: float) -> Floats:
    return fit_layer([cells for each in seen for cells in each.cells[name]], len(seen), penalty)


def _priors(seen: Sequence[_Seen], base: Priors) -> Priors:
    entries = [each.example.entry for each in seen]
    positions = centres(np.array([part_boxes(entry) for entry in entries]))
    return adapted_priors(base, positions, np.array([entry.labelled_parts for entry in entries]))


def _reweighted(priors: Priors, step: float, place_weight: float) -> Priors:
    threshold = priors.weights.in_view_log_odds + step
    weights = replace(priors.weights, in_view_log_odds=threshold, absolute=place_weight)
    return replace(priors, weights=weights)


def _evidence(seen: _Seen, layer: Floats) -> Evidence:
    straight, mirrored = (with_layer(*view, layer) for view in seen.studied)
    found, log_odds = candidates(read_output((straight + mirrored_output(mirrored)) / 2))
    return Evidence(None, found.boxes, log_odds)


def _compared(seen: _Seen, evidence: Evidence, priors: Priors) -> Comparison:
    return compare_answer(infer([evidence], priors, seed=0)[0], seen.example.entry)
