"""Who is who: IDF1 of heads by py-motmetrics, and whose the hands are."""

import argparse
from collections import Counter
from collections.abc import Iterable
from itertools import count
from pathlib import Path

import motmetrics
import numpy as np
from common import analysed, compare, print_header, print_row

import headcam
from headcam.parts import Part
from headcam.results.labels import Entry, read_labels
from headcam.results.matching import largest_matching
from headcam.results.tables import rows_of_frame

WHO_IS_WHO = read_labels(Path(__file__).with_name("who_is_who.json"))
RENDERED_SEEDS, RENDERED_S, RENDERED_HZ = range(61_000, 61_008), 20, 15


def counts(result: headcam.Result, entries: list[Entry]) -> Counter:
    """A head without a number is a new person in each frame, and a hand without one is wrong."""
    tally, heads, hands, unnamed = Counter(), Counter(), [], count(-1, -1)
    tracks, numbers = motmetrics.MOTAccumulator(auto_id=True), {}
    entries = sorted(entries, key=lambda entry: entry.frame)
    for entry, frame in zip(entries, compare(result, entries, "the labels"), strict=True):
        people = [p or next(unnamed) for p in rows_of_frame(result.parts, entry.frame)["person"]]
        people = np.array(people, int)
        true = np.array([numbers.setdefault(m.person, len(numbers)) for m in entry.marks], int)
        is_head, is_found_head = frame.allowed[:, Part.HEAD], frame.found_parts == Part.HEAD
        hits = frame.hits & (is_found_head[:, None] == is_head)
        scored = ~frame.ignored & np.array([mark.person is not None for mark in entry.marks], bool)
        excused = hits[:, frame.ignored].any(axis=1) & ~hits[:, scored].any(axis=1)
        rows, columns = is_found_head & ~excused, is_head & scored
        distances = np.where(hits, 1 - frame.overlap, np.nan)[rows][:, columns]
        tracks.update(true[columns], people[rows], distances.T)
        best_first = np.where(frame.overlap == frame.overlap.max(0, initial=0), hits, False)
        for mark, row in largest_matching(best_first & scored).items():
            if is_head[mark]:
                heads[people[row], true[mark]] += 1
            elif frame.found_parts[row] >= Part.PARTNER_LEFT:
                hands.append((people[row], true[mark]))
    figures = motmetrics.metrics.create().compute(
        tracks, metrics=["idtp", "num_objects", "num_predictions", "num_detections"]
    )
    tally.update(figures.iloc[0].astype(int).to_dict())
    mostly = {number: true for (number, true), _ in reversed(heads.most_common())}
    tally.update(
        people=len({true for _, true in heads}),
        numbers=headcam.list_people(result).height,
        heads=heads.total(),
        joined=sum(n for (number, true), n in heads.items() if mostly[number] != true),
        hands=len(hands),
        hands_right=sum(mostly.get(number) == true for number, true in hands),
        hands_unknown=sum(number < 0 for number, _ in hands),
    )
    return tally


def idf1(tally: Counter, matches: str = "idtp") -> float:
    return 2 * tally[matches] / (tally["num_objects"] + tally["num_predictions"])


def report(name: str, clips: Iterable[tuple[Path, list[Entry]]]) -> float:
    print_header(
        *(name, "Heads", "IDF1", "With perfect numbers", "Under another's number"),
        *("People", "Numbers", "Hands", "To the right person", "To no one"),
    )
    tallies = {clip.stem: counts(analysed(clip), entries) for clip, entries in clips}
    tallies["All"] = sum(tallies.values(), Counter())
    for clip, t in tallies.items():
        hands = [t[key] / t["hands"] for key in ("hands_right", "hands_unknown") if t["hands"]]
        heads = idf1(t), idf1(t, "num_detections"), t["joined"] / t["heads"]
        print_row(clip, t["num_objects"], *heads, t["people"], t["numbers"], t["hands"], *hands)
    return idf1(tallies["All"])


def report_egolife(data: Path) -> float:
    files = sorted({entry.file for entry in WHO_IS_WHO})
    return report(
        "EgoLife", [(data / "clips" / f, [e for e in WHO_IS_WHO if e.file == f]) for f in files]
    )


def rendered_groups(folder: Path, seeds: range) -> Iterable[tuple[Path, list[Entry]]]:
    folder.mkdir(parents=True, exist_ok=True)
    for seed in seeds:
        clip = folder / f"{seed}.mp4"
        if not clip.with_suffix(".json").exists():
            from headcam.training.render.bodies import load_bodies
            from headcam.training.render.group import GroupScene
            from headcam.training.render.output import write_clip

            scene = GroupScene(load_bodies(folder / "bodies.npz"), np.random.default_rng(seed))
            write_clip(clip, scene, RENDERED_S, RENDERED_HZ)
        yield clip, read_labels(clip.with_suffix(".json"))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--rendered", type=Path, help="a folder to render in (training extra)")
    arguments = parser.parse_args()
    report_egolife(arguments.data)
    if arguments.rendered:
        report("Rendered groups", rendered_groups(arguments.rendered, RENDERED_SEEDS))


if __name__ == "__main__":
    main()
