"""Head pose on sets and people that the network never saw. Exits with 1 below a floor."""

import argparse
import json
import sys
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
from common import analysed, print_header, print_row
from scipy.io import loadmat
from scipy.spatial.transform import Rotation

from headcam.angles import rotations, wrapped_deg
from headcam.boxes import overlaps
from headcam.results.labels import read_labels
from headcam.results.tables import ANGLE_COLUMNS, BOX_COLUMNS, FACE_COLUMNS, rows_of_frame
from headcam.scene.pose import YAW_CLASSES, class_numbers
from headcam.training.classic import CLASS_OF_NOMINAL
from headcam.training.heads import public
from headcam.training.heads.fitted import face_meshes
from headcam.training.pictures import source_file
from headcam.training.sources import OWN_LABELS

POINTING_FLOORS = (0.63, 0.85)
MIN_OVERLAP = 0.1
COLUMNS = [*ANGLE_COLUMNS, "face_visible", *FACE_COLUMNS]


def heads_at(files: list[Path], boxes: np.ndarray) -> np.ndarray:
    """`COLUMNS` of the head that the command finds on each box, or NaN."""
    number_of = {file: i for i, file in enumerate(dict.fromkeys(files))}
    with TemporaryDirectory() as folder:
        for file, number in number_of.items():
            (Path(folder) / f"{number:05}{file.suffix}").symlink_to(file.resolve())
        heads = analysed(Path(folder)).parts.filter(part="head")
    values = np.full((len(files), len(COLUMNS)), np.nan)
    for i, (file, box) in enumerate(zip(files, boxes, strict=True)):
        rows = rows_of_frame(heads, number_of[file])
        overlap = overlaps(rows[BOX_COLUMNS].to_numpy(), box[None])
        if overlap.max(initial=0) > MIN_OVERLAP:
            values[i] = rows[COLUMNS].cast(float).to_numpy()[overlap.argmax()]
    return values


def aflw2000(sets: Path) -> None:
    folder = sets / "Head-Pose-Estimation/AFLW2000"
    files = np.array(sorted(folder.glob("*.jpg")))
    labels = [loadmat(file.with_suffix(".mat")) for file in files]
    truth = np.degrees([label["Pose_Para"][0, :3] for label in labels])
    points = np.array([label["pt3d_68"][:2] for label in labels])
    usual = np.abs(truth).max(axis=1) <= 99
    files, truth, points = files[usual], truth[usual], points[usual]

    found = heads_at(list(files), np.hstack([points.min(axis=2), points.max(axis=2)]))
    with TemporaryDirectory() as kept:
        names, _, turns = face_meshes(folder, Path(kept) / "mesh.npz", sets, border_share=0)
    turn_of = dict(zip(names, turns, strict=True))
    theirs = np.array([turn_of.get(file.name, np.full((3, 3), np.nan)) for file in files])

    def errors(turns: np.ndarray) -> np.ndarray:
        known, angles = np.isfinite(turns[:, 0, 0]), np.full(truth.shape, np.nan)
        angles[known] = Rotation.from_matrix(turns[known]).as_euler("XYZ", degrees=True)
        # Past 90 degrees of yaw the same turn has other angles, and the labels use those.
        other = (angles * [1, -1, 1] + 180) * [-1, 1, 1]
        both = np.abs(wrapped_deg(np.stack([angles * [-1, 1, 1], other]) - truth))
        return np.where((both[1].sum(axis=1) < both[0].sum(axis=1))[:, None], both[1], both[0])

    ours, peers = errors(rotations(found[:, :3])), errors(theirs)
    both, profile = np.isfinite(ours + peers)[:, 0], np.abs(truth[:, 1]) > 60
    print_header(
        *(f"AFLW2000, {len(files):,} faces", "Answered", "Yaw", "Pitch", "Roll", "Mean"),
        *("Mean where both answer", "Yaw beyond 60"),
    )
    for name, error in (("headcam", ours), ("MediaPipe", peers)):
        means = [*np.nanmean(error, axis=0)[[1, 0, 2]], np.nanmean(error), error[both].mean()]
        means.append(np.nanmean(error[profile, 1]))
        print_row(name, np.isfinite(error[:, 0]).mean(), *(f"{mean:.2f}" for mean in means))


def pointing(data: Path) -> tuple[float, float]:
    entries = json.loads((data / "pointing04/labels.json").read_bytes())
    entries = [entry for entry in entries if entry["person"] in public.POINTING_HELD_OUT]
    marks = [entry["heads"][0] for entry in entries]
    files = [data / "pointing04/images" / entry["file"] for entry in entries]
    yaw_deg = heads_at(files, np.array([mark["face_box"] for mark in marks]))[:, 0]
    truth = np.array([mark["yaw_deg"] for mark in marks])
    nominal, real = np.transpose(list(public.POINTING_YAW_DEG.items()))
    answer = np.sign(yaw_deg) * nominal[np.abs(np.abs(yaw_deg)[:, None] - real).argmin(axis=1)]

    def five(angles: np.ndarray) -> np.ndarray:
        return np.sign(angles) * [CLASS_OF_NOMINAL.get(abs(angle), np.nan) for angle in angles]

    def shares(nominal_deg: np.ndarray) -> tuple[float, float]:
        return np.mean(nominal_deg == truth), np.mean(five(nominal_deg) == five(truth))

    # This sees the labels. It shows how much of the error is each sitting's own way of turning.
    sittings = np.array([10 * entry["person"] + entry["series"] for entry in entries])
    fitted, terms = np.full(len(truth), np.nan), yaw_deg[:, None] ** [0, 1, 3]
    for own in (np.isfinite(yaw_deg) & (sittings == sitting) for sitting in set(sittings)):
        fitted[own] = terms[own] @ np.linalg.lstsq(terms[own], truth[own])[0]

    print_header(f"Pointing'04, {len(truth)} images", "13 classes", "5 classes")
    print_row("Nearest nominal angle", *shares(answer))
    as_it_is = np.mean(YAW_CLASSES[class_numbers(yaw_deg)] == five(truth))
    print_row("`yaw_class` as it is", None, as_it_is)
    print_row("Fitted to each sitting's labels", *shares(15 * np.round(fitted.clip(-90, 90) / 15)))
    return shares(answer)


def full_circle(roots: list[Path]) -> None:
    entries = [e for e in read_labels(OWN_LABELS / "directions.json") if public.is_held_out(e.file)]
    marks = [(source_file(entry, roots), mark) for entry in entries for mark in entry.heads]
    found = heads_at([file for file, _ in marks], np.array([mark.box for _, mark in marks]))
    yaw_deg, is_face = np.transpose([(mark.yaw_deg, mark.face_visible) for _, mark in marks])
    error = np.abs(wrapped_deg(found[:, 0] - yaw_deg))
    print_header("Yaw by eye", "Heads found", "Median error", "Within 45", "`face_visible` agrees")
    for low, high in ((0, 60), (60, 120), (120, 181), (0, 181)):
        own = (low <= abs(yaw_deg)) & (abs(yaw_deg) < high) & np.isfinite(error)
        agrees = np.mean(found[own, 3] == is_face[own])
        median = f"{np.median(error[own]):.0f}"
        print_row(f"{low} to {min(high, 180)}", own.sum(), median, np.mean(error[own] < 45), agrees)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--sets", type=Path, help="the larger sets, for AFLW2000 and photographs")
    arguments = parser.parse_args()
    shares = pointing(arguments.data)
    if arguments.sets:
        full_circle([arguments.data, arguments.sets])
        aflw2000(arguments.sets)
    if np.less(shares, POINTING_FLOORS).any():
        sys.exit("Below the floor: Pointing'04")


if __name__ == "__main__":
    main()
