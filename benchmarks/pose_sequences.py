"""Videos of real heads with known yaw, made from sets that hold only stills or crops."""

from collections.abc import Iterable, Iterator, Sequence
from itertools import count
from pathlib import Path

import av
import cv2
import numpy as np

from headcam.angles import angles_deg
from headcam.results.labels import Entry, Mark, write_labels
from headcam.scene.pose import YAW_CLASSES
from headcam.training.augment import read_rgb
from headcam.training.classic import Portrait
from headcam.training.heads.head import Head

WIDTH, HEIGHT, RATE_HZ = 480, 270, 30
# A picture for each place in a frame, and the mark of its head in that picture.
Tiles = Sequence[tuple[np.ndarray, Mark]]


def turning(sitting: Sequence[Portrait], rng: np.random.Generator) -> Iterator[tuple]:
    """From frontal, a head turns to a new bearing, rests there nodding a little, and so on."""
    by_pose = {(each.yaw_deg, each.pitch_deg): each for each in sitting}
    yaw_deg = pitch_deg = aim_deg = 0
    for step in count(1):
        portrait = by_pose[yaw_deg, pitch_deg]
        rgb = cv2.resize(read_rgb(str(portrait.file)), (192, 144), interpolation=cv2.INTER_AREA)
        mark = Mark(box=portrait.face_px / 2, yaw_deg=YAW_CLASSES[portrait.yaw_class])
        yield from [(rgb, mark)] * 3
        if step > 10 and rng.random() < 0.06:
            aim_deg = 15 * rng.integers(-6, 7)
        yaw_deg += 15 * np.sign(aim_deg - yaw_deg)
        if rng.random() < 0.3:
            pitch_deg = np.clip(pitch_deg + rng.choice([-15, 15]), -15, 15)


def cropped(heads: Iterable[Head]) -> Iterator[tuple]:
    for head in heads:
        rgb = cv2.resize(read_rgb(head.file), (72, 72), interpolation=cv2.INTER_AREA)
        yield rgb, Mark(box=(0, 0, 72, 72), yaw_deg=angles_deg(head.rotation)[0])


def write_pair(video: Path, room: Path, frames: Iterable[Tiles], rng: np.random.Generator) -> None:
    """Two pictures before a room, with a swaying camera, changing light and noise."""
    backdrop = cv2.resize(read_rgb(str(room)), (WIDTH, HEIGHT), interpolation=cv2.INTER_AREA)
    phases, entries = rng.uniform(0, 7, 3), []
    with av.open(str(video), "w") as container:
        stream = container.add_stream("libx264", RATE_HZ, {"crf": "23", "preset": "veryfast"})
        stream.width, stream.height = WIDTH, HEIGHT
        for index, tiles in enumerate(frames):
            wave = np.sin(np.array([1.7, 2.3, 0.6]) * index / RATE_HZ + phases)
            rgb, sway_px, marks = backdrop.copy(), wave[:2] * (20, 25), []
            for person, (tile, mark) in enumerate(tiles, start=1):
                x, y = 230 * person - 105 - tile.shape[1] // 2, (HEIGHT - len(tile)) // 2
                rgb[y : y + len(tile), x : x + tile.shape[1]] = tile
                box = tuple((mark.box + np.tile(sway_px + np.array([x, y]), 2)).tolist())
                marks.append(mark.model_copy(update={"box": box, "person": person}))
            warp = np.column_stack([np.eye(2), sway_px])
            rgb = cv2.warpAffine(rgb, warp, (WIDTH, HEIGHT), borderMode=cv2.BORDER_REFLECT)
            rgb = (rgb * (0.9 + 0.2 * wave[2]) + rng.normal(0, 3, rgb.shape)).clip(0, 255)
            container.mux(stream.encode(av.VideoFrame.from_ndarray(rgb.astype(np.uint8), "rgb24")))
            entries.append(
                Entry(file=video.name, frame=index, width=WIDTH, height=HEIGHT, heads=marks)
            )
        container.mux(stream.encode())
    write_labels(video.with_suffix(".json"), entries, "the set's own angles")
