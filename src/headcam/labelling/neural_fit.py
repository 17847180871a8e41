"""Adapts the detectors' last layers, the priors and the thresholds to labelled frames."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace
from functools import partial
from itertools import product
from typing import TypeVar

import numpy as np

from headcam.boxes import Floats, centres
from headcam.labelling.last_layer import fit_layer
from headcam.labelling.pictures import Example, part_boxes
from headcam.labelling.views import Views, views_of
from headcam.results.matching import Comparison, compare_answer
from headcam.results.scores import score
from headcam.scene.evidence import Evidence
from headcam.scene.model import infer
from headcam.scene.priors import Priors, adapted_priors, load_priors
from headcam.vision.adapted import FEATURES, NeuralModel, tapped
from headcam.vision.detections import mirrored_output, read_output
from headcam.vision.networks import WEIGHTS_FOLDER, hashes
from headcam.vision.observe import candidates
from headcam.workers import worker_pool

# Few frames are seen in more ways than many, so that the time taken changes little.
MIN_VIEWS, MAX_VIEWS, MAX_VIEWS_IN_ALL, MAX_SCORED_FRAMES = 2, 8, 400, 100
# Tried in this order, and a later one wins only with fewer errors.
PENALTIES, THRESHOLD_STEPS, PLACE_WEIGHTS = (10.0, 2.0), (0, 0.6, -0.6), (0.05, 0.3)
# Roughly the shares of the time that have passed after the looks, and after the trials.
LOOKED, TRIED = 0.6, 0.9

# How a model did on each of the frames that were scored.
Trial = list[Comparison]
T = TypeVar("T")


def learn_neural(
    examples: Sequence[Example], folds: np.ndarray, report: Callable[[float], None]
) -> tuple[NeuralModel, Trial, Trial]:
    """Also how the shipped model does, and models that each left out one of the `folds`."""
    count = int(np.clip(MAX_VIEWS_IN_ALL // len(examples), MIN_VIEWS, MAX_VIEWS))
    stride, base = -(-len(examples) // MAX_SCORED_FRAMES), load_priors()
    for name in FEATURES:
        tapped(name)  # now, or each thread would load it

    def look(i: int) -> Views:
        return views_of(examples[i], i, count, is_scored=i % stride == 0)

    def counted(jobs: Iterable[T], total: int, start: float, end: float) -> list[T]:
        done = []
        for each in jobs:
            done.append(each)
            report(start + (end - start) * len(done) / total)
        return done

    with worker_pool() as pool:
        seen = counted(pool.map(look, range(len(examples))), len(examples), 0, LOOKED)
        splits = list(product(PENALTIES, np.unique(folds)))
        trying = pool.map(lambda split: _trials(seen, folds == split[1], split[0]), splits)
        tried = counted(trying, len(splits), LOOKED, TRIED)
        trials: dict[tuple[float, float, float], Trial] = {}
        for choice, frames in (item for each in tried for item in each.items()):
            trials.setdefault(choice, []).extend(frames)
        best = min(trials, key=lambda choice: score(trials[choice], len(examples)).errors)
        penalty, step, place_weight = best
        layers = pool.map(partial(_layer, seen, penalty), FEATURES)
        before = [_compared(each, _evidence(each, None), base) for each in seen if each.studied]
        model = NeuralModel(
            _reweighted(_priors(seen), step, place_weight),
            dict(zip(FEATURES, layers, strict=True)),
            hashes(WEIGHTS_FOLDER / f"{name}.onnx" for name in FEATURES),
        )
    return model, before, trials[best]


def _trials(
    seen: Sequence[Views], is_aside: np.ndarray, penalty: float
) -> dict[tuple[float, float, float], Trial]:
    """Of the frames set aside, for each threshold and weight of place."""
    kept, aside = ([seen[i] for i in np.flatnonzero(own).tolist()] for own in (~is_aside, is_aside))
    layer, priors = _layer(kept, penalty, "careful"), _priors(kept)
    scored = [(each, _evidence(each, layer)) for each in aside if each.studied]
    return {
        (penalty, *choice): [_compared(*pair, _reweighted(priors, *choice)) for pair in scored]
        for choice in product(THRESHOLD_STEPS, PLACE_WEIGHTS)
    }


def _layer(seen: Sequence[Views], penalty: float, name: str) -> Floats:
    return fit_layer([cells for each in seen for cells in each.cells[name]], len(seen), penalty)


def _priors(seen: Sequence[Views]) -> Priors:
    positions = centres(np.array([part_boxes(each.entry) for each in seen]))
    is_labelled = np.array([each.entry.labelled_parts for each in seen])
    return adapted_priors(load_priors(), positions, is_labelled)


def _reweighted(priors: Priors, step: float, place_weight: float) -> Priors:
    threshold = priors.weights.in_view_log_odds + step
    weights = replace(priors.weights, in_view_log_odds=threshold, absolute=place_weight)
    return replace(priors, weights=weights)


def _evidence(seen: Views, layer: Floats | None) -> Evidence:
    straight, mirrored = (v.output if layer is None else v.with_layer(layer) for v in seen.studied)
    found, log_odds = candidates(read_output((straight + mirrored_output(mirrored)) / 2))
    return Evidence(None, found.boxes, log_odds)


def _compared(seen: Views, evidence: Evidence, priors: Priors) -> Comparison:
    return compare_answer(infer([evidence], priors, seed=0)[0], seen.entry)
