"""What the benchmarks share."""

import subprocess
import sys
from collections.abc import Callable, Sequence
from functools import cache
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
from PIL import Image

import headcam
from headcam.agreement.coding import FrameCoding
from headcam.agreement.pairing import share_out, with_frames
from headcam.results.labels import Entry, read_labels
from headcam.results.matching import Comparison
from headcam.results.scores import Scores
from headcam.training.pictures import located

HEADCAM = Path(sys.executable).with_name("headcam")
PEER = ["uv", "run", "--quiet", "--script", str(Path(__file__).with_name("mediapipe_peer.py"))]
YARDSTICK = read_labels(Path(__file__).with_name("yardstick.json"))
NOBODY = read_labels(Path(__file__).with_name("nobody.json"))
F1_NAMES = ("F1, any hand", "F1, owner and side", "F1, heads")

# From a picture and its labels to changed ones.
Alteration = Callable[[np.ndarray, Entry], tuple[np.ndarray, Entry]]


@cache
def analysed(path: Path, *options: object) -> headcam.Result:
    with TemporaryDirectory() as out:
        command = [HEADCAM, "analyze", path, "-o", out, *options]
        subprocess.run(command, check=True, stdout=subprocess.DEVNULL)
        return headcam.load(next(Path(out).iterdir()))


def compare(result: headcam.Result, entries: Sequence[Entry], name: str) -> list[Comparison]:
    """In the order of the result's frames."""
    coding = FrameCoding.of(Path(name), entries)
    return with_frames(coding, share_out(coding, [result])[0], result).boxes


def as_stills(
    entries: Sequence[Entry],
    roots: Sequence[Path],
    alter: Alteration | None = None,
    *options: object,
) -> list[Comparison]:
    """What the command makes of each entry's picture, as an image file."""
    with TemporaryDirectory() as frames, TemporaryDirectory() as folder:
        stills = []
        for i, entry in enumerate(located(entries, roots, Path(frames))):
            path = Path(folder) / f"{i:05}{'.bmp' if alter else Path(entry.file).suffix}"
            if alter:
                rgb, entry = alter(np.asarray(Image.open(entry.file).convert("RGB")), entry)
                Image.fromarray(rgb).save(path)
            else:
                path.symlink_to(entry.file)
            stills.append(entry.model_copy(update={"file": path.name}))
        return compare(analysed(Path(folder), *options), stills, "the stills")


def as_video(entries: Sequence[Entry], data: Path) -> list[Comparison]:
    """The same, for each entry's frame where the command meets it in its whole clip."""
    return [compare(analysed(data / e.file), [e], e.file)[0] for e in entries]


def validation_stills(data: Path, name: str) -> list[Entry]:
    entries = read_labels(data / f"{name}.json")
    return [
        entry.model_copy(update={"file": f"{name}/{entry.file}", "frame": None})
        for entry in entries
    ]


def labelled_clips(data: Path) -> dict[str, list[Entry]]:
    """Labelled frames of the clips below `data`."""
    group = []
    for entry in read_labels(data / "elsewhere/val.json"):
        if entry.file.startswith("egolife"):
            _, wearer, frame = Path(entry.file).stem.split("_")
            clip = f"clips/egolife_group_{wearer[1:]}.mp4"
            group.append(entry.model_copy(update={"file": clip, "frame": int(frame)}))
    cards = read_labels(data / "clips/egohands_cards.json")
    return {
        "EgoHands cards": [e.model_copy(update={"file": f"clips/{e.file}"}) for e in cards],
        "EgoLife in `elsewhere/val`": group,
        "EgoLife in the yardstick": [entry for entry in YARDSTICK if entry.source == "EgoLife"],
    }


def f1s(scores: Scores) -> list[float | None]:
    """In the order of `F1_NAMES`; None for a kind that the frames do not hold."""
    kinds = scores.any_hand, scores.hand_with_owner_and_side, scores.head
    return [kind.f1 if kind.labelled else None for kind in kinds]


def print_row(*cells: object) -> None:
    """A row of a Markdown table."""
    texts = (f"{c:.3f}" if isinstance(c, float) else "" if c is None else str(c) for c in cells)
    print("| " + " | ".join(texts) + " |", flush=True)


def print_header(*names: str) -> None:
    print()
    print_row(*names)
    print("|---" * len(names) + "|")
