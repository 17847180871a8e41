"""What the benchmarks share."""

import sys
from pathlib import Path

from headcam.results.labels import Entry, read_labels

HEADCAM = Path(sys.executable).with_name("headcam")
PEER = ["uv", "run", "--quiet", "--script", str(Path(__file__).with_name("mediapipe_peer.py"))]


def labelled_clips(data: Path) -> dict[str, dict[Path, list[Entry]]]:
    """For each scene, its clips with their labelled frames."""
    group: dict[Path, list[Entry]] = {}
    for entry in read_labels(data / "elsewhere/val.json"):
        if entry.file.startswith("egolife"):
            _, wearer, frame = Path(entry.file).stem.split("_")
            clip = data / f"clips/egolife_group_{wearer[1:]}.mp4"
            as_video = entry.model_copy(update={"file": clip.name, "frame": int(frame)})
            group.setdefault(clip, []).append(as_video)
    cards = data / "clips/egohands_cards.avi"
    return {
        "EgoHands cards": {cards: read_labels(cards.with_suffix(".json"))},
        "EgoLife group": group,
    }


def print_row(*cells: object) -> None:
    """A row of a Markdown table."""
    texts = (f"{c:.3f}" if isinstance(c, float) else "" if c is None else str(c) for c in cells)
    print("| " + " | ".join(texts) + " |", flush=True)


def print_header(*names: str) -> None:
    print()
    print_row(*names)
    print("|---" * len(names) + "|")
