"""What the scene model earns: the same evidence, decided in three ways."""

import argparse
from dataclasses import replace
from itertools import chain, pairwise
from pathlib import Path

import numpy as np
from common import compare, labelled_clips, print_header, print_row

import headcam
from headcam.boxes import overlaps
from headcam.parts import Part
from headcam.results.labels import Entry, read_labels
from headcam.results.scores import score
from headcam.results.stretches import tabulate
from headcam.results.tables import BOX_COLUMNS, part_numbers, rows_of_frame
from headcam.scene.chunks import Chunk
from headcam.scene.evidence import Answer
from headcam.scene.model import by_appearance, infer
from headcam.scene.priors import load_priors
from headcam.vision.networks import load_networks
from headcam.vision.observe import neural_front_end
from headcam.vision.reading import observe
from headcam.workers import worker_pool

RENDERED_SEEDS = range(40_000, 40_016)
PRIORS = load_priors()


def without_links(chunk: Chunk) -> list[Answer]:
    answers = infer([replace(frame, shift=None) for frame in chunk.frames], PRIORS, chunk.seed)
    # Heads are still followed afterwards, or those that were not read would be dropped.
    return [replace(a, evidence=frame) for a, frame in zip(answers, chunk.frames, strict=True)]


METHODS = {
    "detector alone": lambda chunk: [
        by_appearance(frame, PRIORS.weights) for frame in chunk.frames
    ],
    "no links in time": without_links,
    "scene model": lambda chunk: infer(chunk.frames, PRIORS, chunk.seed),
}


def changes(result: headcam.Result) -> np.ndarray:
    """Of hands followed by a box on the same spot: how many, and how many change owner or side;
    then how many are not followed by one."""
    frames = (rows_of_frame(result.parts, frame) for frame in result.frames["frame"])
    arrays = ((rows.select(BOX_COLUMNS).to_numpy(), part_numbers(rows)) for rows in frames)
    hands = ((boxes[parts != Part.HEAD], parts[parts != Part.HEAD]) for boxes, parts in arrays)
    counts = np.zeros(3, int)
    for (boxes, parts), (next_boxes, next_parts) in pairwise(hands):
        same_spot = overlaps(boxes, next_boxes) > 0.3
        goes_on, keeps_name = same_spot.any(1), (same_spot & (parts[:, None] == next_parts)).any(1)
        counts += goes_on.sum(), (goes_on & ~keeps_name).sum(), (~goes_on).sum()
    return counts


def report(name: str, recordings: dict[Path, list[Entry]]) -> None:
    frames, counts = {method: [] for method in METHODS}, dict.fromkeys(METHODS, 0)
    for path, entries in recordings.items():
        (recording,) = headcam.find_recordings(path)
        run = {"input": {"path": str(path), "fingerprint": ""}, "settings": {}}
        with worker_pool() as pool:
            front_end = neural_front_end(load_networks())
            observations = list(observe(recording, headcam.Settings(), front_end, pool))
            for method, solve in METHODS.items():
                result = headcam.Result(*tabulate(observations, solve, PRIORS, pool), run)
                frames[method] += compare(result, entries, path.name)
                counts[method] += changes(result)
    for method in METHODS:
        s = score(frames[method], len(frames[method]))
        followed, *events = counts[method]
        per_1000 = [None if recording.stills else f"{1000 * n / followed:.1f}" for n in events]
        if not (recording.stills and method == "no links in time"):
            print_row(
                name, method, s.any_hand.f1, s.hand_with_owner_and_side.f1, s.head.f1, *per_1000
            )


def rendered_clips(folder: Path) -> dict[Path, list[Entry]]:
    from headcam.training.render.output import write_random_clip

    folder.mkdir(parents=True, exist_ok=True)
    clips = {folder / f"{seed}.mp4": seed for seed in RENDERED_SEEDS}
    for clip, seed in clips.items():
        if not clip.with_suffix(".json").exists():
            write_random_clip(clip, folder / "bodies.npz", seed, length_s=4)
    return {clip: read_labels(clip.with_suffix(".json")) for clip in clips}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument(
        "--rendered", type=Path, help="a folder to render clips in (training extra)"
    )
    arguments = parser.parse_args()
    print_header(
        *("Set", "Decided by", "F1, any hand", "F1, owner and side", "F1, heads"),
        *("Changes of owner or side", "Vanishings"),
    )
    for name in ("egohands/val", "elsewhere/val"):
        folder = arguments.data / name
        report(name, {folder: read_labels(folder.with_suffix(".json"))})
    clips = labelled_clips(arguments.data)
    cards = clips.pop("EgoHands cards")
    for name, entries in {"EgoHands cards": cards, "EgoLife": list(chain(*clips.values()))}.items():
        files = sorted({entry.file for entry in entries})
        report(name, {arguments.data / f: [e for e in entries if e.file == f] for f in files})
    if arguments.rendered:
        report("Rendered clips", rendered_clips(arguments.rendered))


if __name__ == "__main__":
    main()
