"""Fits `probability` on real pictures held out from the training collections."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np
from PIL import Image

from headcam.parts import HANDS, Part
from headcam.recording.frame import Frame, Status
from headcam.results.labels import Entry
from headcam.results.matching import compare_row
from headcam.results.scores import verdicts
from headcam.results.storage import Result
from headcam.results.stretches import tabulate
from headcam.scene.calibration import Calibration, fit_line, share_log_odds
from headcam.scene.model import infer
from headcam.scene.priors import Priors
from headcam.training import appearance
from headcam.training.augment import read_rgb
from headcam.training.scene_fit import Case
from headcam.vision.networks import CAREFUL_SIZE
from headcam.workers import worker_pool

# With these, `probability` is just the sampler's share for the name.
ALWAYS_THERE = Calibration(hand=(0, 30), head=(0, 30))


def fit_calibration(stills: Sequence[Case], priors: Priors) -> Calibration:
    priors = replace(priors, calibration=ALWAYS_THERE)
    labels = [entry for ((_, entry),) in stills]
    observations = [
        (Frame(i, None, entry.file, entry.width, entry.height, Status.OK), evidence)
        for i, ((evidence, entry),) in enumerate(stills)
    ]
    with worker_pool() as pool:
        tables = tabulate(observations, lambda chunk: infer(chunk.frames, priors, 0), priors, pool)
    result = Result(*tables, {"input": {"kind": "stills"}})
    rows = zip(result.frames.iter_rows(named=True), labels, strict=True)
    frames = [compare_row(result, row, entry, "the calibration set") for row, entry in rows]
    hand, named, head = (
        np.concatenate([verdicts(frame, parts, named) for frame in frames])
        for parts, named in [(HANDS, False), (HANDS, True), ([Part.HEAD], True)]
    )
    log_odds = result.parts["detector_log_odds"].to_numpy()
    name_log_odds = share_log_odds(result.parts["probability"].to_numpy())
    is_hand, is_head, has_name = np.isfinite([hand, head, np.where(hand == 1, named, np.nan)])
    return Calibration(
        fit_line(log_odds[is_hand], hand[is_hand]),
        fit_line(log_odds[is_head], head[is_head]),
        fit_line(name_log_odds[has_name], named[has_name]),
    )


def write_copies(entries: Sequence[Entry], folder: Path) -> list[Entry]:
    """Photographs are clearer than head cameras' frames, so every other one is made worse."""
    folder.mkdir(parents=True, exist_ok=True)
    rng, copies = np.random.default_rng(0), []
    for i, entry in enumerate(entries):
        rgb = read_rgb(entry.file)
        if i % 2:
            rgb = appearance.degraded(appearance.relit(CAREFUL_SIZE.scaled(rgb), rng), rng)
        copies.append(entry.model_copy(update={"file": f"{i:05}.png"}))
        Image.fromarray(rgb).resize((entry.width, entry.height)).save(
            folder / copies[-1].file, compress_level=1
        )
    return copies
