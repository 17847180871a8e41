"""How the weights are made. Each step keeps its result, so a stopped run goes on."""

import json
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np
import torch

from headcam.results.labels import Entry, read_labels
from headcam.scene.priors import DEFAULT_PRIORS_FILE
from headcam.training.augment import random_view
from headcam.training.batches import Batches, Source
from headcam.training.calibrate import fit_calibration, write_copies
from headcam.training.careful import pretrained_careful
from headcam.training.export import export_careful, export_convolutional
from headcam.training.figures.mixture import figure_batches
from headcam.training.figures.network import Figure, FigureLoss
from headcam.training.figures.views import FigureBatches
from headcam.training.fit import Schedule, fit
from headcam.training.heads.mixture import HeadMixture
from headcam.training.heads.network import Pose, PoseLoss
from headcam.training.heads.views import HeadBatches
from headcam.training.mixture import Mixture
from headcam.training.pair import Pair
from headcam.training.quick import Quick
from headcam.training.render.output import write_random_clip
from headcam.training.scene_fit import cases_of, fit_priors
from headcam.vision.networks import LOOK_SHARE, QUICK_SIZE, load_networks

# Reading fewer patches than in use lets the first round see more pictures.
SPARSE_VIEWS = [
    *((size_px, 0.42) for size_px in [(364, 210), (280, 280), (308, 182), (448, 252), (336, 336)]),
    ((280, 210), 0.5),
    ((308, 182), 1.0),
]
FULLER_VIEWS = [
    *((size_px, LOOK_SHARE) for size_px in [(448, 252), (336, 336), (364, 210)]),
    *((size_px, 0.45) for size_px in [(364, 210), (280, 280)]),
    ((420, 238), 1.0),  # as for stills
]
FIRST_ROUND = Schedule(8000, seed=4, slowing_share=0.02)
SECOND_ROUND = Schedule(4600, seed=5, slowing_share=0.9)
POSE = Schedule(13_000, seed=6, slowing_share=0.66)
FIGURE = Schedule(1700, seed=7, slowing_share=0.7)


def train_detectors(mixture: Mixture, out: Path) -> None:
    """The first round's networks are the teacher of the second."""
    torch.manual_seed(0)
    pair, work = Pair(pretrained_careful(), Quick()), mixture.work
    labelled = list(mixture.labelled().values())
    batches = Batches(labelled, SPARSE_VIEWS)
    fit(pair, pair.parameter_groups(), batches, FIRST_ROUND, work / "first_round.pt")
    export(pair, labelled, work / "teacher")
    taught = list(mixture.taught(load_networks(work / "teacher")).values())
    batches = Batches(taught, FULLER_VIEWS)
    fit(pair, pair.parameter_groups(), batches, SECOND_ROUND, work / "second_round.pt")
    export(pair, taught, out)


def export(pair: Pair, sources: Sequence[Source], out: Path) -> None:
    rng, size_px = np.random.default_rng(0), QUICK_SIZE.for_picture(16, 9)
    pictures = [
        random_view(source.entries[i], size_px, source.first_person, rng).rgb
        for source in sources
        for i in rng.integers(len(source.entries), size=round(200 * source.share))
    ]
    out.mkdir(parents=True, exist_ok=True)
    export_careful(pair.careful, out / "careful.onnx")
    shuffled = [pictures[i] for i in rng.permutation(len(pictures))]
    export_convolutional(pair.quick, out / "quick.onnx", shuffled)


def train_pose(mixture: HeadMixture, out: Path) -> None:
    torch.manual_seed(0)
    loss, batches = PoseLoss(Pose()), HeadBatches(list(mixture.sources().values()))
    fit(loss, loss.parameter_groups(), batches, POSE, mixture.detectors.work / "pose.pt")
    export_convolutional(loss.pose, out / "pose.onnx", _some_pictures(batches))


def train_figure(mixture: Mixture, out: Path) -> None:
    torch.manual_seed(0)
    loss, batches = FigureLoss(Figure()), figure_batches(mixture)
    fit(loss, loss.parameter_groups(), batches, FIGURE, mixture.work / "figure.pt")
    export_convolutional(loss.figure, out / "figure.onnx", _some_pictures(batches))


def _some_pictures(batches: HeadBatches | FigureBatches) -> list[np.ndarray]:
    rng = np.random.default_rng(0)
    return [rgb for step in range(5) for rgb in batches(step, rng)[0].numpy()]


def fit_scene_model(mixture: Mixture, out: Path) -> None:
    """Tabletop games alone would mislead other cameras, so rendered scenes count as much."""
    networks, work = load_networks(out), mixture.work
    # The networks are too sure of what they were trained on, so these scenes are new.
    mixture.rendered("rendered_fitting", range(20_000, 20_200))
    rendered = read_labels(work / "rendered_fitting.json")
    cases = cases_of(work / "rendered_fitting", rendered, networks)
    held_out = write_copies(mixture.model_labelled("calibration"), work / "calibration")
    real_cases = cases_of(work / "calibration", held_out, networks)
    for seed in range(21_000, 21_020):
        clip = work / f"clips/{seed}.mp4"
        if not clip.with_suffix(".json").exists():
            write_random_clip(clip, work / "bodies.npz", seed, length_s=3)
        cases += cases_of(clip, read_labels(clip.with_suffix(".json")), networks)
    real = json.loads((mixture.data / "egohands/boxes_without_images.json").read_bytes())
    stills = [Entry.model_validate(entry | {"file": ""}) for entry in real]
    stills += read_labels(work / "rendered.json")[-len(real) :]
    priors = fit_priors(stills, cases + real_cases)
    calibration = fit_calibration(real_cases, priors)
    replace(priors, calibration=calibration).save(out / DEFAULT_PRIORS_FILE.name)
