"""Tables 1 and 2 of the paper on hands, on our data."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from tempfile import TemporaryDirectory

import cv2
import numpy as np
from common import analysed, compare, print_header, print_row

import headcam
from headcam.boxes import centres
from headcam.classic import baselines
from headcam.classic.faces import find_heads
from headcam.classic.likelihoods import PICTURE_SIZE, ClassicModel, dense_evidence
from headcam.labelling.classic_fit import learn_classic
from headcam.labelling.pictures import Example, examples
from headcam.parts import HANDS, Part
from headcam.profiles import DEFAULT_CLASSIC_FOLDER, Profile, load_profile
from headcam.results.labels import Entry, read_labels
from headcam.results.matching import Comparison, compare_answer, comparison
from headcam.results.scores import score
from headcam.workers import worker_pool

LEARNING_FRAMES, LAB_SEEDS, LAB_S, LAB_STRIDE = 20, range(71_000, 71_005), 20, 5
HEADS = read_labels(Path(__file__).with_name("egohands_heads.json"))
FULL, UNLINKED, FACES = "Full model: `--method classic`", "Likelihood and absolute priors", "VJ"
PAIRED = "And pairwise priors"
BASELINES = ("Always out of view", "Random", "Random on skin", "Skin clusters", UNLINKED)
TABLE_ORDER = [
    Part.WEARER_RIGHT,
    Part.WEARER_LEFT,
    Part.PARTNER_RIGHT,
    Part.PARTNER_LEFT,
    Part.HEAD,
]
# Accuracy, perfect frames and disambiguation error, in percent.
PAPERS_LAB = {
    "Random": "17.0, 0.1, 95.1",
    "Random on skin": "27.3, 4.3, 72.0",
    "Skin clusters": "58.1, 14.4, 36.0",
    UNLINKED: "59.1, 9.2, 44.5",
    FULL: "68.4, 19.1, 32.7",
}
PAPERS_GLASS = {"Skin clusters": "39.2, 0.0, 65.4", FULL: "50.7, 9.0, 35.6"}
PAPERS_TABLE_1 = {
    "Paper, lab": (68.4, 70.7, 61.2, 63.6, 64.5, 82.1, 72.4, 19.1, 32.7),
    "Paper, Google Glass": (50.7, 54.3, 18.7, 73.3, 49.3, 57.7, 40.3, 9.0, 35.6),
}

ByMethod = dict[str, list[Comparison]]


@dataclass(frozen=True, eq=False)
class Case:
    """One person's footage: frames to learn from, and others to score."""

    name: str
    taught: list[Example]
    scored: list[Example]
    recording: Path


def pictures(labels: Path, entries: Sequence[Entry]) -> list[Example]:
    return list(examples(labels, entries, PICTURE_SIZE.for_picture))


def with_heads(labels: Path) -> list[Entry]:
    heads = {(entry.file, entry.frame): entry.heads for entry in HEADS}
    return [
        entry.model_copy(
            update={"heads": heads.get((entry.file, entry.frame), heads.get((entry.file, None)))}
        )
        for entry in read_labels(labels)
    ]


def split(name: str, labels: Path, entries: list[Entry], recording: Path, stride: int = 1) -> Case:
    order = np.random.default_rng(0).permutation(len(entries))
    taught, scored = np.sort(order[:LEARNING_FRAMES]), np.sort(order[LEARNING_FRAMES:])[::stride]
    return Case(
        name, *(pictures(labels, [entries[i] for i in own]) for own in (taught, scored)), recording
    )


def egohands_cases(data: Path) -> list[Case]:
    labels, by_video = data / "egohands/val.json", defaultdict(list)
    for entry in with_heads(labels):
        by_video[entry.video].append(entry)
    return [
        split(f"`{name}`", labels, own, labels.with_suffix("")) for name, own in by_video.items()
    ]


def cards_case(data: Path) -> Case:
    """Too few of its frames are labelled to spare any, so it learns from stills of both games."""
    labels = data / "clips/egohands_cards.json"
    taught = [example for case in egohands_cases(data) for example in case.taught[::2]]
    return Case("Cards", taught, pictures(labels, with_heads(labels)), labels.with_suffix(".avi"))


def lab_videos(work: Path) -> list[Path]:
    for seed in LAB_SEEDS:
        if not (work / f"{seed}.json").exists():
            from headcam.training.render.output import write_lab_clip

            write_lab_clip(work / f"{seed}.mp4", work / "bodies.npz", seed, LAB_S)
    return [work / f"{seed}.mp4" for seed in LAB_SEEDS]


def lab_cases(work: Path) -> list[Case]:
    labels = {video: video.with_suffix(".json") for video in lab_videos(work)}
    return [
        split(f"Rendered lab {i}", path, read_labels(path), video, LAB_STRIDE)
        for i, (video, path) in enumerate(labels.items(), start=1)
    ]


def at_points(points: np.ndarray, entry: Entry) -> Comparison:
    parts = np.flatnonzero(np.isfinite(points[:, 0]))
    return comparison(
        entry, np.tile(points[parts] * (entry.width, entry.height), 2), parts, 0 * parts
    )


def by_baselines(seed: int, example: Example, model: ClassicModel) -> dict[str, Comparison]:
    heads_px, _ = find_heads(cv2.cvtColor(example.rgb, cv2.COLOR_RGB2GRAY))
    evidence, rng = dense_evidence(example.rgb, heads_px, model), np.random.default_rng(seed)
    faces = baselines.always_out()
    if len(heads_px):
        faces[Part.HEAD] = centres(heads_px[0]) / example.rgb.shape[1::-1]
    answers = (
        baselines.always_out(),
        baselines.at_random(rng),
        baselines.at_random_on_skin(evidence, rng),
        baselines.skin_clusters(evidence, model),
        faces,
    )
    frames = [at_points(points, example.entry) for points in answers]
    for pairs in (False, True):
        frames.append(
            compare_answer(baselines.without_links(evidence, model, seed, pairs), example.entry)
        )
    return dict(zip([*BASELINES[:-1], FACES, UNLINKED, PAIRED], frames, strict=True))


def by_method(case: Case, arms: bool, with_variants: bool) -> ByMethod:
    usual_sizes = load_profile(DEFAULT_CLASSIC_FOLDER).model.part_sizes
    model, entries = learn_classic(case.taught, usual_sizes, arms), [e.entry for e in case.scored]

    def by_command(*options: object) -> list[Comparison]:
        return compare(analysed(case.recording, *options), entries, case.name)

    def with_profile(model: ClassicModel) -> list[Comparison]:
        with TemporaryDirectory() as folder:
            Profile(model, []).save(folder)
            return by_command("--method", "classic", "--profile", folder)

    with worker_pool() as pool:
        rows = list(pool.map(lambda pair: by_baselines(*pair, model), enumerate(case.scored)))
    found = {name: [row[name] for row in rows] for name in rows[0]}
    found[FULL] = with_profile(model)
    if with_variants:
        other = learn_classic(case.taught, usual_sizes, not arms)
        found[f"The same {'without' if arms else 'with'} arms"] = with_profile(other)
        found["The same with the shipped profile"] = by_command("--method", "classic")
        found["Default method"] = by_command()
    return found


def scored(frames: Sequence[Comparison], parts: Sequence[Part] = tuple(Part)) -> headcam.Scores:
    counted = np.isin(range(len(Part)), parts)
    return score([replace(f, labelled=f.labelled & counted) for f in frames], len(frames))


def percent(*shares: float | None) -> list[str]:
    return [f"{100 * share:.1f}" for share in shares]


def tables(sets: dict[str, tuple[list[Case], bool]], with_variants: bool) -> dict[str, ByMethod]:
    """`sets` holds each set's cases, and whether arms are used in it."""
    found = {
        c.name: by_method(c, arms, with_variants) for cases, arms in sets.values() for c in cases
    }
    pooled = {
        name: {m: [f for case in cases for f in found[case.name][m]] for m in found[cases[0].name]}
        for name, (cases, _) in sets.items()
    }
    print_header(
        *("Full model", "Accuracy", "Wearer's right", "Wearer's left", "Partner's right"),
        *(
            "Partner's left",
            "Head",
            "Head by Viola-Jones",
            "Perfect frames",
            "Disambiguation error",
        ),
    )
    for name, own in (found | pooled).items():
        s, parts = scored(own[FULL]), [scored(own[FULL], [part]).accuracy for part in TABLE_ORDER]
        faces = scored(own[FACES], [Part.HEAD]).accuracy
        print_row(
            name, *percent(s.accuracy, *parts, faces, s.perfect_frames, s.disambiguation_error)
        )
    for name, figures in PAPERS_TABLE_1.items():
        print_row(name, *map(str, figures))

    print_header(
        *("Set", "Method", "Accuracy", "Perfect frames", "Disambiguation error"),
        *("Accuracy, hands only", "Paper's three"),
    )
    for name, own in pooled.items():
        papers = PAPERS_LAB if sets[name][1] else PAPERS_GLASS
        for i, method in enumerate(method for method in own if method != FACES):
            s, hands = scored(own[method]), scored(own[method], HANDS)
            figures = percent(s.accuracy, s.perfect_frames, s.disambiguation_error, hands.accuracy)
            print_row(
                "" if i else f"{name}, {s.frames} frames", method, *figures, papers.get(method)
            )
    return pooled
