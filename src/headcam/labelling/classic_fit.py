"""Learns the classic method's skin, priors and sizes from labelled frames."""

from collections.abc import Sequence
from dataclasses import replace

import cv2
import numpy as np

from headcam.boxes import Floats, centres, sizes
from headcam.classic.faces import box_around, find_heads
from headcam.classic.likelihoods import ClassicModel, dense_evidence
from headcam.classic.skin import BACKGROUND, SKIN, UNKNOWN, Skin, colour_counts
from headcam.labelling.pictures import Example, part_boxes
from headcam.parts import Part
from headcam.results.matching import Comparison, compare_answer
from headcam.results.scores import score
from headcam.scene.model import infer
from headcam.scene.priors import Weights, adapted_priors, blended, load_priors
from headcam.workers import worker_pool

# Chosen on egohands/train and on rendered clips that are not measured.
WEIGHTS = Weights(pairwise=0.5, anywhere=0.3, in_view_log_odds=2.0, linked_log_odds=-0.7)
# Without an outline, skin is an ellipse of this share of a box, or of a usual hand round a point.
BOX_SHARE, POINT_SHARE = 0.75, 0.3
OUTLINE_MARGIN_PX = 3
# The paper leaves open how likely a part is out of view, and labels settle that.
THRESHOLD_STEPS = (0, -0.75, 0.75, -1.5, 1.5, 2.25)
MAX_FRAMES_TO_CHOOSE_ON = 60


def learn_classic(
    examples: Sequence[Example], base_sizes: Floats, uses_arms: bool | None
) -> ClassicModel:
    """If `uses_arms` is None, arms are used where they get more of these frames right."""
    boxes = np.array([part_boxes(example.entry) for example in examples])
    is_labelled = np.array([example.entry.labelled_parts for example in examples])
    seen_sizes = np.where(sizes(boxes) > 0, sizes(boxes), np.nan)
    part_sizes, _ = blended(base_sizes, base_sizes, seen_sizes)
    hand_size = part_sizes[: Part.HEAD].mean(axis=0)
    counts = sum(colour_counts(e.rgb, skin_kinds(e, hand_size)) for e in examples)
    priors = adapted_priors(replace(load_priors(), weights=WEIGHTS), centres(boxes), is_labelled)
    model = ClassicModel(Skin.learn(np.asarray(counts)), priors, part_sizes, bool(uses_arms))
    choices = [
        _with_threshold(replace(model, uses_arms=arms), step)
        for arms in ((False, True) if uses_arms is None else (uses_arms,))
        for step in THRESHOLD_STEPS
    ]
    some = examples[:: -(-len(examples) // MAX_FRAMES_TO_CHOOSE_ON)]
    accuracies = [score(frames, len(some)).accuracy or 0 for frames in comparisons(choices, some)]
    return choices[int(np.argmax(accuracies))]


def comparisons(
    models: Sequence[ClassicModel], examples: Sequence[Example]
) -> list[tuple[Comparison, ...]]:
    """For each model, with every frame taken as a still."""

    def compared(example: Example) -> list[Comparison]:
        heads_px, _ = find_heads(cv2.cvtColor(example.rgb, cv2.COLOR_RGB2GRAY))
        answers = [infer([dense_evidence(example.rgb, heads_px, m)], m.priors, 0) for m in models]
        return [compare_answer(answer, example.entry) for (answer,) in answers]

    with worker_pool() as pool:
        return list(zip(*pool.map(compared, examples), strict=True))


def skin_kinds(example: Example, hand_size: Floats) -> np.ndarray:
    """For each pixel, whether the labels make it skin or background. Heads are neither."""
    entry, frame_px = example.entry, np.array(example.rgb.shape[1::-1])
    scale = frame_px / (entry.width, entry.height)
    kinds = np.full(frame_px[::-1], UNKNOWN if entry.hands is None else BACKGROUND, np.uint8)
    skin_outlines = []
    for mark in entry.marks:
        if mark.box:
            box_px, share = np.array(mark.box) * np.tile(scale, 2), BOX_SHARE
        else:
            box_px, share = box_around(mark.point * scale, hand_size * frame_px), POINT_SHARE
        corners_px = box_px.clip(-frame_px.max(), 2 * frame_px.max()).round().astype(int)
        if mark.polygon and mark.parts != [Part.HEAD]:
            outline_px = (mark.polygon * scale).clip(-1, frame_px).round().astype(np.int32)
            cv2.polylines(kinds, [outline_px], True, UNKNOWN, 2 * OUTLINE_MARGIN_PX)
        else:
            cv2.rectangle(kinds, corners_px[:2].tolist(), corners_px[2:].tolist(), UNKNOWN, -1)
            axes_px = (share * sizes(corners_px) / 2).astype(int).tolist()
            middle_px = centres(corners_px).astype(int).tolist()
            outline_px = np.array(cv2.ellipse2Poly(middle_px, axes_px, 0, 0, 360, 10))
        if mark.parts != [Part.HEAD]:
            skin_outlines.append((outline_px, UNKNOWN if mark.ignore else SKIN))
    for outline_px, kind in skin_outlines:
        cv2.fillPoly(kinds, [outline_px], kind)
    return kinds


def _with_threshold(model: ClassicModel, step: float) -> ClassicModel:
    weights = model.priors.weights
    weights = replace(weights, in_view_log_odds=weights.in_view_log_odds + step)
    return replace(model, priors=replace(model.priors, weights=weights))
