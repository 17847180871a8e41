"""What the pose model over time earns, on BIWI sequences of people held out."""

import argparse
from pathlib import Path

import cv2
import numpy as np
from common import print_header, print_row

from headcam.angles import angles_deg, between_deg, rotations
from headcam.boxes import sizes
from headcam.recording.frame import Frame, Status, whole
from headcam.recording.lens import ASSUMED_LENS
from headcam.scene import hmm
from headcam.scene.pose import (
    IS_NEIGHBOUR,
    RATES_PER_S,
    YAW_CLASSES,
    Readings,
    class_numbers,
    class_probabilities,
    poses_over_time,
)
from headcam.training import appearance
from headcam.training.augment import read_rgb
from headcam.training.heads import public
from headcam.training.heads.head import Head
from headcam.vision.heads import read_heads
from headcam.vision.networks import load_networks
from headcam.workers import worker_pool

RATE_HZ = 30
# The spread of each edge of the box, of a streak and of a blur, in head sizes.
JITTER, STREAK, BLUR = 0.08, 0.1, 0.025


def spoiled_readings(heads: dict[int, Head]) -> Readings:
    rng, networks, readings = np.random.default_rng(0), load_networks(), []
    for number, head in heads.items():
        rgb, size_px = read_rgb(head.file), sizes(head.box_px).max()
        rgb = appearance.streaked(rgb, *rng.normal(0, STREAK * size_px, 2))
        rgb = cv2.GaussianBlur(rgb, (0, 0), 0.3 + abs(rng.normal(0, BLUR * size_px)))
        height, width, _ = rgb.shape
        box = (head.box_px + rng.normal(0, JITTER * size_px, 4)) / [width, height, width, height]
        frame = Frame(number, None, "", width, height, Status.OK, rgb.copy, whole(rgb.copy))
        readings += read_heads(frame, box[None], (len(readings) % 2 == 1,), networks, ASSUMED_LENS)
    return Readings(
        *(np.array([getattr(r, key) for r in readings]) for key in Readings.__match_args__)
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("sets", type=Path)
    sequences = public.biwi(parser.parse_args().sets)
    sequences = [sequences[name] for name in public.BIWI_HELD_OUT]
    with worker_pool() as pool:
        readings = list(pool.map(spoiled_readings, sequences))
    times_s = [np.array(list(heads)) / RATE_HZ for heads in sequences]
    truth = np.array([head.rotation for heads in sequences for head in heads.values()])
    chances = [class_probabilities(each) for each in readings]
    learned = hmm.learn_rates(RATES_PER_S, list(zip(times_s, chances, strict=True)))

    def by_hmm(rates_per_s: np.ndarray, kind: str) -> tuple[np.ndarray, None]:
        posteriors = map(hmm.posterior, [rates_per_s] * len(chances), times_s, chances)
        return np.concatenate([getattr(p, kind) for p in posteriors]).argmax(axis=1), None

    def as_reported(stride: int) -> tuple[np.ndarray, np.ndarray]:
        poses = [
            poses_over_time(each[::stride], t[::stride], t)
            for each, t in zip(readings, times_s, strict=True)
        ]
        angles = np.concatenate([each.angles_deg for each in poses])
        return class_numbers(angles[:, 0]), rotations(angles)

    alone = np.concatenate([each.rotation for each in readings])
    methods = {
        "Each frame alone": (class_numbers(angles_deg(alone)[:, 0]), alone),
        "Filtering": by_hmm(RATES_PER_S, "filtered"),
        "Smoothing": by_hmm(RATES_PER_S, "smoothed"),
        "Smoothing, with rates by Baum-Welch": by_hmm(learned, "smoothed"),
        "As reported, reading every third frame": as_reported(3),
    }
    right = class_numbers(angles_deg(truth)[:, 0])
    print_header(
        f"{len(right):,} frames", "Wrong class", "Errors removed", "Mean error of the turn"
    )
    wrong_alone = np.mean(methods["Each frame alone"][0] != right)
    for name, (classes, turns) in methods.items():
        wrong = np.mean(classes != right)
        error = None if turns is None else f"{between_deg(turns, truth).mean():.1f}"
        print_row(name, wrong, 1 - wrong / wrong_alone, error)

    sureness, is_right = (
        np.concatenate(chances).max(axis=1),
        np.concatenate(chances).argmax(1) == right,
    )
    print_header("Probability of the likeliest class", "Frames", "Mean", "Right")
    for low, high in ((0, 0.6), (0.6, 0.8), (0.8, 0.95), (0.95, 1)):
        own = (low < sureness) & (sureness <= high)
        print_row(f"{low} to {high}", own.sum(), sureness[own].mean(), is_right[own].mean())
    in_front = np.ix_(*[np.isfinite(YAW_CLASSES)] * 2)
    to_neighbour = np.median(learned[in_front][IS_NEIGHBOUR[in_front]])
    print(f"\nMedian learned rate to a neighbour: {to_neighbour:.2f} a second")


if __name__ == "__main__":
    main()
