"""Accuracy of the command with default settings. Exits with 1 if a figure is below its floor."""

import argparse
import json
import subprocess
import sys
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np
from common import (
    F1_NAMES,
    NOBODY,
    PEER,
    YARDSTICK,
    analysed,
    as_stills,
    as_video,
    compare,
    f1s,
    labelled_clips,
    print_header,
    print_row,
)
from identities import report_egolife
from reliability import report_reliability

import headcam
from headcam.results.labels import read_labels
from headcam.results.matching import Comparison
from headcam.results.scores import Scores, score
from headcam.results.tables import parts_table
from headcam.scene.evidence import Answer, Evidence
from headcam.scene.people import follow_people
from headcam.scene.priors import load_priors

# These guard against getting worse, and leave room for a hand or two to change with the CPU. The
# aims are in docs/benchmarks.md, and the yardstick misses some.
F1_FLOORS = {"elsewhere/val": (0.90, 0.85, 0.90), "Yardstick": (0.83, 0.77, 0.90)}
MAX_F1_LOST_IN_VIDEO = {
    "EgoHands cards": 0.05,
    "EgoLife in `elsewhere/val`": 0.06,
    "EgoLife in the yardstick": 0.11,
}
MAX_SHARE_OF_FALSE_ALARMS = 0.035
MIN_IDF1 = 0.75


def peers_result(folder: Path, ours: headcam.Result) -> headcam.Result:
    stills = json.loads(
        subprocess.run([*PEER, "stills", folder], check=True, capture_output=True).stdout
    )
    answers = []
    for hands in stills:
        parts = np.array([2 * hand["is_partners"] + hand["is_right"] for hand in hands], int)
        boxes = np.reshape([hand["box"] for hand in hands], (-1, 4)).clip(0, 1)
        scores = np.array([hand["score"] for hand in hands])
        evidence = Evidence(None, boxes, scores[:, None])
        answers.append(Answer(evidence, np.arange(len(hands)), parts, scores))
    return replace(ours, parts=parts_table(ours.frames, follow_people(answers, load_priors())))


def report(name: str, method: str, frames: Sequence[Comparison]) -> Scores:
    s = score(frames, len(frames))
    paper = s.accuracy, s.perfect_frames, s.disambiguation_error
    print_row(name, method, s.frames, *paper, s.any_hand.ap50, *f1s(s))
    return s


def shortfalls(name: str, scores: Scores, floors: Sequence[float]) -> list[str]:
    figures = zip(F1_NAMES, f1s(scores), floors, strict=True)
    return [f"{name}: {measure}" for measure, f1, floor in figures if f1 is not None and f1 < floor]


def validation_set(data: Path, name: str, with_peer: bool) -> list[Comparison]:
    result, labels = analysed(data / name), read_labels(data / f"{name}.json")
    frames = compare(result, labels, name)
    report(f"`{name}`", "headcam", frames)
    if with_peer:
        report(f"`{name}`", "MediaPipe", compare(peers_result(data / name, result), labels, name))
    return frames


def yardstick(roots: Sequence[Path]) -> list[Comparison]:
    frames = as_stills(YARDSTICK, roots)
    report("Yardstick", "headcam", frames)
    for source in dict.fromkeys(entry.source for entry in YARDSTICK):
        own = [f for f, entry in zip(frames, YARDSTICK, strict=True) if entry.source == source]
        report("", source, own)
    return frames


def false_alarms(sets: dict[str, list[Comparison]]) -> list[str]:
    print_header("Set", "Frames with no hand or head", "With a report", "Share")
    too_many = []
    for name, frames in sets.items():
        alarms = [len(frame.found_parts) > 0 for frame in frames if not len(frame.ignored)]
        print_row(name, len(alarms), sum(alarms), float(np.mean(alarms)))
        if np.mean(alarms) > MAX_SHARE_OF_FALSE_ALARMS:
            too_many.append(f"{name}: false alarms")
    return too_many


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--sets", type=Path, help="the larger sets, for the whole yardstick")
    parser.add_argument("--peer", action="store_true", help="score MediaPipe Hands too")
    parser.add_argument("--plot", type=Path, help="where to draw reliability (needs matplotlib)")
    arguments = parser.parse_args()
    data, roots = arguments.data, [arguments.data, arguments.sets]
    print_header(
        *("Set", "Method or part", "Frames", "Accuracy", "Perfect frames", "Disambiguation error"),
        *("AP50, any hand", *F1_NAMES),
    )
    egohands = validation_set(data, "egohands/val", arguments.peer)
    s = score(egohands, len(egohands))
    held = s.accuracy >= 0.97 and s.disambiguation_error <= 0.023 and s.any_hand.ap50 >= 0.95
    missed = [] if held else ["egohands/val"]
    other_cameras = {"elsewhere/val": validation_set(data, "elsewhere/val", arguments.peer)}
    if arguments.sets:
        other_cameras["Yardstick"] = yardstick(roots)
    for name, frames in other_cameras.items():
        missed += shortfalls(name, score(frames, len(frames)), F1_FLOORS[name])
    in_video = []
    for name, entries in labelled_clips(data).items():
        stills = report(name, "as stills", as_stills(entries, [data]))
        video = as_video(entries, data)
        floors = [(f1 or 0) - MAX_F1_LOST_IN_VIDEO[name] for f1 in f1s(stills)]
        missed += shortfalls(f"{name} as video", report(name, "as video", video), floors)
        in_video += video
    nobody = {"Rooms, animals and things": as_stills(NOBODY, roots)} if arguments.sets else {}
    missed += false_alarms(other_cameras | nobody)
    report_reliability(
        {"egohands/val": egohands, **other_cameras, "Video": in_video}, arguments.plot
    )
    if report_egolife(data) < MIN_IDF1:
        missed.append("EgoLife: IDF1")
    if missed:
        sys.exit(f"Below the floor: {'; '.join(missed)}")


if __name__ == "__main__":
    main()
