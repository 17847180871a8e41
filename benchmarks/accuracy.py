"""Accuracy of the command with default settings. Exits with 1 if a figure is below its floor."""

import argparse
import json
import subprocess
import sys
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory

import av
import numpy as np
from common import HEADCAM, PEER, labelled_clips, print_header, print_row

import headcam
from headcam.recording.frame import Frame, Status
from headcam.results.labels import Entry
from headcam.results.matching import Comparison, compare
from headcam.results.scores import Scores, score
from headcam.results.tables import TableBuilder
from headcam.scene.evidence import Answer

# The aim is 0.05 for both. EgoLife misses it (see docs/benchmarks.md), and must not get worse.
MAX_F1_LOST_IN_VIDEO = {"EgoHands cards": 0.05, "EgoLife group": 0.15}


def analysed(path: Path) -> headcam.Result:
    with TemporaryDirectory() as out:
        subprocess.run([HEADCAM, "analyze", path, "-o", out], check=True, stdout=subprocess.DEVNULL)
        return headcam.load(next(Path(out).iterdir()))


def peers_result(folder: Path, ours: headcam.Result) -> headcam.Result:
    stills = json.loads(
        subprocess.run([*PEER, "stills", folder], check=True, capture_output=True).stdout
    )
    tables = TableBuilder()
    for (*row, _), hands in zip(ours.frames.iter_rows(), stills, strict=True):
        tables.add_frame(Frame(*row, Status.OK))
        parts = np.array([2 * hand["is_partners"] + hand["is_right"] for hand in hands])
        boxes = np.reshape([hand["box"] for hand in hands], (-1, 4)).clip(0, 1)
        scores = np.array([hand["score"] for hand in hands])
        tables.add_answers([Answer(parts, boxes, scores, scores)])
    return replace(ours, parts=tables.parts())


def as_stills(clip: Path, entries: list[Entry]) -> list[Comparison]:
    stills = {e.frame: e.model_copy(update={"file": f"{e.frame}.png"}) for e in entries}
    with TemporaryDirectory() as folder, av.open(str(clip)) as container:
        for index, frame in enumerate(container.decode(video=0)):
            if index in stills:
                frame.to_image().save(Path(folder) / stills[index].file)
        return compare(analysed(Path(folder)), list(stills.values()), clip.name)


def f1s(scores: Scores) -> dict[str, float | None]:
    return {
        name: getattr(scores, name).f1 for name in ("any_hand", "hand_with_owner_and_side", "head")
    }


def report(name: str, method: str, s: Scores) -> None:
    paper = s.accuracy, s.perfect_frames, s.disambiguation_error
    print_row(name, method, s.frames, *paper, s.any_hand.ap50, *f1s(s).values())


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--peer", action="store_true", help="score MediaPipe Hands too")
    arguments = parser.parse_args()
    print_header(
        *("Set", "Method", "Frames", "Accuracy", "Perfect frames", "Disambiguation error"),
        *("AP50, any hand", "F1, any hand", "F1, owner and side", "F1, heads"),
    )
    ours = {}
    for name in ("egohands/val", "elsewhere/val"):
        folder = arguments.data / name
        result, labels = analysed(folder), folder.with_suffix(".json")
        ours[name] = headcam.evaluate(result, labels)
        report(name, "headcam", ours[name])
        if arguments.peer:
            report(name, "MediaPipe", headcam.evaluate(peers_result(folder, result), labels))
    floors = {
        "egohands accuracy": ours["egohands/val"].accuracy >= 0.96,
        "egohands disambiguation error": ours["egohands/val"].disambiguation_error <= 0.04,
        "elsewhere any hand": ours["elsewhere/val"].any_hand.f1 >= 0.80,
        "elsewhere owner and side": ours["elsewhere/val"].hand_with_owner_and_side.f1 >= 0.70,
        "elsewhere heads": ours["elsewhere/val"].head.f1 >= 0.80,
    }
    for name, clips in labelled_clips(arguments.data).items():
        count = sum(map(len, clips.values()))
        stills = score([c for clip in clips.items() for c in as_stills(*clip)], count)
        video = score([c for p, e in clips.items() for c in compare(analysed(p), e, p.name)], count)
        report(name, "as stills", stills)
        report(name, "as video", video)
        for measure, f1 in f1s(stills).items():
            if f1 is not None:
                floors[f"{name} video, {measure}"] = (
                    f1s(video)[measure] >= f1 - MAX_F1_LOST_IN_VIDEO[name]
                )
    if missed := [name for name, held in floors.items() if not held]:
        sys.exit(f"Below the floor: {'; '.join(missed)}")


if __name__ == "__main__":
    main()
