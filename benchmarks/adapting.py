"""What `headcam adapt` gains on a distant part of a hard recording, and how long it takes."""

import argparse
import subprocess
import sys
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from statistics import median

import numpy as np
from alterations import dim_and_grey, tilted
from common import HEADCAM, analysed, as_stills, compare, print_header, print_row
from PIL import Image
from speed import whole_process

from headcam.results.labels import Entry, read_labels, write_labels
from headcam.results.scores import score

TAUGHT, TIMED = 30, 100
EGOLIFE = read_labels(Path(__file__).with_name("egolife_adapting.json"))
RENDERED_S, RENDERED_HZ, EGOLIFE_HZ = 30, 15, 30


@dataclass(frozen=True)
class Case:
    """Each entry's `file` is a full path."""

    name: str
    taught: list[Entry]
    scored: list[Entry]  # of a video, only frames between key frames
    rate_hz: int | None = None  # None for stills


def placed(entries: list[Entry], folder: Path) -> list[Entry]:
    return [entry.model_copy(update={"file": str(folder / entry.file)}) for entry in entries]


def egolife(data: Path) -> Iterator[Case]:
    for number, file in enumerate(sorted({entry.file for entry in EGOLIFE}), start=1):
        entries = placed([entry for entry in EGOLIFE if entry.file == file], data / "clips")
        yield Case(f"EgoLife {number}", entries[:TAUGHT], entries[TAUGHT:], EGOLIFE_HZ)


def egohands(data: Path, work: Path) -> Iterator[Case]:
    """As a crooked camera would film these easy games at night."""
    every = placed(read_labels(data / "egohands/val.json"), data / "egohands/val")
    for number, video in enumerate(sorted({entry.video for entry in every}), start=1):
        entries = []
        for entry in sorted((e for e in every if e.video == video), key=lambda e: e.frame):
            rgb, entry = dim_and_grey(*tilted(np.asarray(Image.open(entry.file)), entry))
            file = work / f"{Path(entry.file).stem}.bmp"
            Image.fromarray(rgb).save(file)
            entries.append(entry.model_copy(update={"file": str(file), "frame": None}))
        yield Case(f"EgoHands {number}, tilted, dim and grey", entries[:TAUGHT], entries[-40:])


def rendered(work: Path) -> Iterator[Case]:
    for seed, name in ((72_000, "fisheye group"), (72_001, "gloves")):
        video = work / f"{seed}.mp4"
        if not video.with_suffix(".json").exists():
            from headcam.training.render import bodies, output, raster, scene, setup, textures

            kind = setup.Setup(raster.Lens(448, 252, 100, 0.6), partners=2, gloved=True)
            if name != "gloves":
                kind = setup.Setup(raster.Lens(360, 360, 140, 0.1), partners=4, round_image=True)
            cast, rng = bodies.load_bodies(work / "bodies.npz"), np.random.default_rng(seed)
            filmed = scene.Scene(cast, textures.Photos(), kind, rng)
            output.write_clip(video, filmed, RENDERED_S, RENDERED_HZ)
        entries = placed(read_labels(video.with_suffix(".json")), work)[3::6]
        yield Case(f"Rendered {name}", entries[:TAUGHT], entries[-25:], RENDERED_HZ)


def errors(case: Case, *options: object) -> list[int]:
    """As stills, and as video if it is one."""
    named = [entry.model_copy(update={"file": Path(entry.file).name}) for entry in case.scored]
    found = [as_stills(named, [Path(case.scored[0].file).parent], None, *options)]
    if case.rate_hz:
        start = "--start", str(case.scored[0].frame // case.rate_hz - 1)
        result = analysed(Path(case.scored[0].file), *start, *options)
        found.append(compare(result, case.scored, case.name))
    return [score(frames, len(frames)).errors for frames in found]


def report(cases: list[Case], work: Path) -> None:
    print_header("Recording", "Parts", "Stills", "Gone", "Video", "Gone")
    shares = []
    for number, case in enumerate(cases):
        labels, profile = work / "labels.json", work / f"profile_{number}"
        write_labels(labels, case.taught, "as the set")
        subprocess.run([HEADCAM, "adapt", labels, "-o", profile], check=True, stdout=sys.stderr)
        pairs = list(zip(errors(case), errors(case, "--profile", profile), strict=True))
        shares.append([1 - after / before for before, after in pairs])
        cells = [(f"{a} to {b}", f"{1 - b / a:.0%}") for a, b in pairs] + [(None, None)]
        parts = sum(not mark.ignore for entry in case.scored for mark in entry.marks)
        print_row(case.name, parts, *cells[0], *cells[1])
    stills, video = (median(own[i] for own in shares if len(own) > i) for i in (0, 1))
    print_row("Median", None, None, f"{stills:.0%}", None, f"{video:.0%}")


def timings(data: Path, work: Path) -> None:
    print_header(f"Adapting on {TIMED} frames of EgoLife", "Seconds", "Peak memory, MB")
    labels = work / "labels.json"
    write_labels(labels, placed(EGOLIFE[:TIMED], data / "clips"), "as the set")
    seconds, memory_mb = whole_process([HEADCAM, "adapt", labels, "-o", work / "timed"])
    print_row("Command", round(seconds), round(memory_mb))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("work", type=Path, help="a folder to render in (training extra)")
    parser.add_argument("--time", action="store_true", help="only time it")
    arguments = parser.parse_args()
    data, work = arguments.data.resolve(), arguments.work.resolve()
    work.mkdir(parents=True, exist_ok=True)
    if arguments.time:
        timings(data, work)
    else:
        report([*egolife(data), *egohands(data, work), *rendered(work)], work)


if __name__ == "__main__":
    main()
