# /// script
# requires-python = ">=3.11,<3.13"
# dependencies = ["datumaro==1.13.12"]
# ///
"""Prints the class, frame and corners of each box in a CVAT, COCO or MOT file."""

import json
import shutil
import sys
from pathlib import Path

from datumaro import AnnotationType, Dataset


def labelled_boxes(file: Path, kind: str) -> list[list]:
    dataset = Dataset.import_from(str(file), kind)
    labels = dataset.categories()[AnnotationType.label]
    return [
        [labels[box.label].name, int(item.id.removeprefix("frame_")), *map(float, box.points)]
        for item in dataset
        for box in item.annotations
        if not box.attributes.get("outside")
    ]


def mot_boxes(folder: Path) -> list[list]:
    rows = []
    for file in sorted(folder.glob("*.txt")):
        # Datumaro looks for one class in a sequence's own layout.
        (sequence := folder / file.stem).joinpath("gt").mkdir(parents=True)
        shutil.copy(file, sequence / "gt/gt.txt")
        shutil.copy(folder / "seqinfo.ini", sequence)
        rows += [
            [file.stem, int(item.id) - 1, *(float(corner) - 1 for corner in box.points)]
            for item in Dataset.import_from(str(sequence), "mot_seq")
            for box in item.annotations
        ]
    return rows


if __name__ == "__main__":
    file = Path(sys.argv[1])
    kind = {".xml": "cvat", ".json": "coco_instances"}.get(file.suffix)
    if kind == "coco_instances":
        # Datumaro insists on COCO's own folders.
        for name in ("annotations", "images/default"):
            (file.parent / name).mkdir(parents=True)
        file = shutil.copy(file, file.parent / "annotations/instances_default.json")
    print(json.dumps(labelled_boxes(file, kind) if kind else mot_boxes(file.parent)))
