"""Tables I and II of the paper on head pose, on our data."""

import json
import subprocess
from collections.abc import Callable, Iterator, Sequence
from itertools import islice
from pathlib import Path

import numpy as np
from common import PEER, analysed, print_header, print_row
from pose_sequences import RATE_HZ, cropped, turning, write_pair

import headcam
from headcam.boxes import centres, holds
from headcam.classic.descriptor import hog, power_normalised, without_background
from headcam.classic.heads import HeadTrackers
from headcam.classic.likelihoods import PICTURE_SIZE
from headcam.classic.observe import tracked_heads
from headcam.classic.tracker import FixedBoxTracker, HeadTracker
from headcam.classic.yaw import YawClassifier, shipped_classifier
from headcam.recording.video import open_video
from headcam.results.labels import read_labels
from headcam.results.tables import BOX_COLUMNS
from headcam.scene.pose import YAW_CLASSES, class_numbers
from headcam.training.augment import read_rgb
from headcam.training.classic import masked_hog, plain_hog, portraits, training_views
from headcam.training.heads import public
from headcam.workers import worker_pool

SEQUENCE_S = 20
PUBLISHED = {
    "Baseline: a fixed box, plain HOG": "0.573",
    "With PN": "0.691",
    "With PN and the HMM: `--method classic`": "0.727",
    "MediaPipe": "0.589; 0.427",
}
# Rows of frame, a box in pixels, and yaw.
Found = np.ndarray


def table_1(data: Path) -> float:
    every = portraits(data)
    with worker_pool() as pool:
        plain = np.array(
            list(pool.map(lambda p: plain_hog(read_rgb(str(p.file)), p.face_px), every))
        )
    yaws = np.array([each.yaw_deg // 15 + 6 for each in every])
    people = np.array([each.person for each in every])
    print_header(f"Pointing'04, {len(every):,} images, people held out", "13 classes", "Paper")
    shares = []
    for name, descriptors, paper in (
        ("Baseline: plain HOG", plain, 0.519),
        ("With power normalisation (PN)", power_normalised(plain), None),
    ):
        # The Venn predictor's table holds each image's class by an SVM that never saw that person.
        counts = YawClassifier.learn(descriptors, yaws, people).category_counts
        shares.append(np.trace(counts) / counts.sum())
        print_row(name, shares[-1], paper)
    return shares[0]


def pointing_videos(data: Path, work: Path, people: Sequence[int]) -> list[Path]:
    """Each person's first sitting, beside the next person's second."""
    every, rooms, videos = portraits(data), sorted(data.glob("rooms/*.webp")), []
    for one, other in zip(people, np.roll(people, -1), strict=True):
        videos.append(work / f"pointing_{one}.mp4")
        if not videos[-1].with_suffix(".json").exists():
            rng = np.random.default_rng(one)
            heads = (
                turning([p for p in every if (p.person, p.series) == sitting], rng)
                for sitting in ((one, 1), (other, 2))
            )
            frames = islice(zip(*heads, strict=True), SEQUENCE_S * RATE_HZ)
            write_pair(videos[-1], rooms[one], frames, rng)
    return videos


def biwi_videos(data: Path, sets: Path, work: Path) -> list[Path]:
    sequences, videos = public.biwi(sets), []
    for i, pair in enumerate(np.reshape(public.BIWI_HELD_OUT, (-1, 2))):
        videos.append(work / f"biwi_{i}.mp4")
        if not videos[-1].with_suffix(".json").exists():
            heads = (cropped(h for _, h in sorted(sequences[name].items())) for name in pair)
            room = sorted(data.glob("rooms/*.webp"))[i]
            write_pair(videos[-1], room, zip(*heads, strict=False), np.random.default_rng(i))
    return videos


def tracked(video: Path, kind: type[HeadTracker], describe: Callable) -> tuple[Found, np.ndarray]:
    """Every head that the trackers hold, as yet without its yaw, and its descriptor."""
    rows, descriptors = [], []
    with open_video(video) as opened, worker_pool() as pool:
        frames = opened.frames(headcam.Settings(), PICTURE_SIZE.for_picture)
        for seen, heads in tracked_heads(frames, HeadTrackers(pool, kind)):
            rgb, scale = seen.frame.rgb, seen.frame.width / seen.frame.rgb.shape[1]
            rows += [[seen.frame.index, *scale * head.box_px] for head in heads]
            descriptors += [describe(rgb, head) for head in heads]
    return np.reshape(rows, (-1, 5)), np.reshape(descriptors, (-1, 1024))


def reported(result: headcam.Result) -> Found:
    return result.parts.drop_nulls("yaw_deg")["frame", *BOX_COLUMNS, "yaw_deg"].to_numpy()


def answers(
    video: Path, plain: YawClassifier, unpowered: YawClassifier
) -> Iterator[tuple[str, Found]]:
    def classed(rows: Found, descriptors: np.ndarray, classifier: YawClassifier) -> Found:
        return np.column_stack([rows, YAW_CLASSES[classifier.top_class(descriptors)]])

    baseline, with_pn, with_hmm, peer = PUBLISHED
    fixed = tracked(video, FixedBoxTracker, lambda rgb, head: plain_hog(rgb, head.box_px))
    rows, masked = tracked(
        video, HeadTracker, lambda rgb, h: hog(without_background(rgb, h.cutout))
    )
    yield baseline, classed(*fixed, plain)
    yield "Segmented and equalised, without PN", classed(rows, masked, unpowered)
    yield with_pn, classed(rows, power_normalised(masked), shipped_classifier())
    yield with_hmm, reported(analysed(video, "--method", "classic"))
    yield "Default method", reported(analysed(video))
    faces = subprocess.run([*PEER, "yaws", video], check=True, capture_output=True).stdout
    yield peer, np.reshape(json.loads(faces), (-1, 6))


def verdicts(video: Path, found: Found) -> list[float]:
    """For each labelled head in one of the five classes: 1 if right, 0 if wrong, NaN if missed."""
    right = []
    for entry in read_labels(video.with_suffix(".json")):
        rows = found[found[:, 0] == entry.frame]
        for head in entry.heads:
            truth = class_numbers(np.array(head.yaw_deg))
            own = rows[holds(rows[:, 1:5], centres(np.array([head.box])))[:, 0]]
            if not head.ignore and np.isfinite(YAW_CLASSES[truth]):
                right.append(class_numbers(own[0, 5]) == truth if len(own) else np.nan)
    return right


def table_2(data: Path, sets: dict[str, list[Path]]) -> None:
    classes, people, *descriptors = training_views(data, plain_hog, masked_hog)
    variants = [YawClassifier.learn(each, classes, people) for each in descriptors]
    rows: dict[str, dict[str, list[float]]] = {}
    for name, videos in sets.items():
        for video in videos:
            for method, found in answers(video, *variants):
                rows.setdefault(method, {}).setdefault(name, []).extend(verdicts(video, found))
    print_header("Five classes: right (heads found)", *sets, "Paper, on EGO-HPE")
    for method, by_set in rows.items():
        cells = (
            f"{np.mean(np.equal(v, 1)):.3f} ({np.isfinite(v).mean():.2f})" for v in by_set.values()
        )
        print_row(method, *cells, PUBLISHED.get(method))
