"""Writes rendered stills and clips, each with its label file."""

from concurrent.futures import ProcessPoolExecutor
from dataclasses import replace
from functools import cache, partial
from multiprocessing import get_context
from pathlib import Path
from typing import Any

import av
import cv2
import numpy as np

from headcam.results.labels import Entry, write_labels
from headcam.training.render.bodies import load_bodies
from headcam.training.render.lab import LabScene
from headcam.training.render.raster import Lens
from headcam.training.render.scene import Scene
from headcam.training.render.setup import Setup, random_setup
from headcam.training.render.textures import Photos

CODER = "headcam's renderer"
SAMPLE_SEED = 30_337

_bodies_of_this_process = cache(load_bodies)


def write_stills(
    label_file: Path, bodies_file: Path, photos: Photos, seeds: range, **fixed: Any
) -> None:
    """One scene per seed, in the folder named like `label_file`. `fixed` overrides its `Setup`."""
    folder = label_file.with_suffix("")
    folder.mkdir(parents=True, exist_ok=True)
    load_bodies(bodies_file)
    with ProcessPoolExecutor(mp_context=get_context("spawn")) as pool:
        write_one = partial(_write_still, folder, bodies_file, photos, fixed)
        write_labels(label_file, pool.map(write_one, seeds, chunksize=50), CODER)


def _write_still(
    folder: Path, bodies_file: Path, photos: Photos, fixed: dict[str, Any], seed: int
) -> Entry:
    rng = np.random.default_rng(seed)
    setup = replace(random_setup(rng), **fixed)
    scene = Scene(_bodies_of_this_process(bodies_file), photos, setup, rng)
    rgb, entry = scene.at(0.0, f"{seed}.jpg")
    cv2.imwrite(str(folder / entry.file), cv2.cvtColor(rgb, cv2.COLOR_RGB2BGR))
    return entry


def write_random_clip(video: Path, bodies_file: Path, seed: int, length_s: float) -> None:
    rng = np.random.default_rng(seed)
    write_clip(video, Scene(load_bodies(bodies_file), Photos(), random_setup(rng), rng), length_s)


def write_lab_clip(video: Path, bodies_file: Path, seed: int, length_s: float) -> None:
    write_clip(video, LabScene(load_bodies(bodies_file), np.random.default_rng(seed)), length_s)


def write_sample(video: Path, bodies_file: Path) -> None:
    """The project's sample clip: two people at a table, with no photograph in it."""
    setup = Setup(Lens(640, 360, fov_deg=90, straightness=0.8), partners=1)
    rng = np.random.default_rng(SAMPLE_SEED)
    write_clip(video, Scene(load_bodies(bodies_file), Photos(), setup, rng), length_s=6)


def write_clip(video: Path, scene: Scene, length_s: float, rate_hz: int = 30) -> None:
    """The labels of every frame go beside `video`."""
    entries = []
    video.parent.mkdir(parents=True, exist_ok=True)
    with av.open(str(video), "w") as container:
        stream = container.add_stream("libx264", rate_hz, {"crf": "24"})
        assert isinstance(stream, av.VideoStream)
        stream.width, stream.height = scene.setup.lens.width_px, scene.setup.lens.height_px
        for index in range(round(length_s * rate_hz)):
            rgb, entry = scene.at(index / rate_hz, video.name)
            entry.frame = index
            for mark in entry.marks:
                mark.polygon = None
            entries.append(entry)
            container.mux(stream.encode(av.VideoFrame.from_ndarray(rgb, format="rgb24")))
        container.mux(stream.encode())
    write_labels(video.with_suffix(".json"), entries, CODER)
