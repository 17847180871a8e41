"""How many labelled heads `render --blur-heads` hides, and how much else."""

import argparse
from collections.abc import Sequence
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
from common import YARDSTICK, analysed, print_header, print_row
from identities import WHO_IS_WHO

import headcam
from headcam.outputs.hiding import find_suspects
from headcam.results.labels import Entry, read_labels
from headcam.training.pictures import located

MIN_SHARE_HIDDEN = 0.8


def hidden_shares(path: Path, entries: dict[int, Entry]) -> tuple[list[float], list[float]]:
    """Of each head's box, and of each picture. `entries` go by frame."""
    (recording,) = headcam.find_recordings(path)
    suspects = find_suspects(recording, analysed(path), headcam.Settings(), lambda share: None)
    heads, pictures = [], []
    for frame, entry in entries.items():
        noise = np.random.default_rng(0).choice(np.uint8([0, 255]), (entry.height, entry.width, 3))
        hidden = noise.copy()
        suspects.hide(hidden, frame)
        changed = (hidden != noise).any(axis=2)
        boxes = [np.int64(mark.box).clip(0) for mark in entry.heads if not mark.ignore]
        heads += [changed[y1 : y2 + 1, x1 : x2 + 1].mean() for x1, y1, x2, y2 in boxes]
        pictures.append(changed.mean())
    return heads, pictures


def of_stills(entries: Sequence[Entry], roots: list[Path]) -> tuple[list[float], list[float]]:
    with TemporaryDirectory() as frames, TemporaryDirectory() as folder:
        entries = located(entries, roots, Path(frames))
        for i, entry in enumerate(entries):
            (Path(folder) / f"{i:05}{Path(entry.file).suffix}").symlink_to(entry.file)
        return hidden_shares(Path(folder), dict(enumerate(entries)))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("sets", type=Path)
    data, sets = vars(parser.parse_args()).values()
    clips = [
        hidden_shares(data / "clips" / file, {e.frame: e for e in WHO_IS_WHO if e.file == file})
        for file in sorted({entry.file for entry in WHO_IS_WHO})
    ]
    photos = [entry for entry in YARDSTICK if entry.heads and entry.source != "EgoLife"]
    crowds = read_labels(data / "scut_head/val.json")
    shares = {
        "EgoLife clips": [np.concatenate(column) for column in zip(*clips, strict=True)],
        "Other stills of the yardstick": of_stills(photos, [data, sets]),
        "Classrooms of `scut_head/val`": of_stills(crowds, [data / "scut_head/val"]),
    }
    print_header("Set", "Heads", "Hidden", "Share of the picture hidden")
    for name, (heads, pictures) in shares.items():
        print_row(name, len(heads), np.greater(heads, MIN_SHARE_HIDDEN).mean(), np.mean(pictures))


if __name__ == "__main__":
    main()
