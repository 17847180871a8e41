# /// script
# requires-python = ">=3.11"
# dependencies = ["trackeval==1.3.0"]
# ///
"""Prints the class, frame and corners of each box in the folder of a MOT file."""

import json
import shutil
import sys
from pathlib import Path

from trackeval.datasets import MotChallenge2DBox


def boxes(folder: Path) -> list[list]:
    classes = [file.stem for file in folder.glob("*.txt")]
    # Each class is a sequence, with nothing for its ground truth.
    for name in classes:
        (folder / name / "gt").mkdir(parents=True)
        (folder / name / "gt/gt.txt").touch()
        shutil.copy(folder / "seqinfo.ini", folder / name)
    dataset = MotChallenge2DBox(
        {
            "GT_FOLDER": str(folder),
            "TRACKERS_FOLDER": str(folder.parent),
            "TRACKERS_TO_EVAL": [folder.name],
            "TRACKER_SUB_FOLDER": "",
            "SEQ_INFO": dict.fromkeys(classes),
            "SKIP_SPLIT_FOL": True,
            "PRINT_CONFIG": False,
        }
    )
    rows = []
    for name in classes:
        raw = dataset.get_raw_seq_data(folder.name, name)
        # This also refuses a track that is twice in a frame.
        frames = dataset.get_preprocessed_seq_data(raw, "pedestrian")["tracker_dets"]
        rows += [
            [name, frame, x - 1, y - 1, x - 1 + width, y - 1 + height]
            for frame, found in enumerate(frames)
            for x, y, width, height in found.tolist()
        ]
    return rows


if __name__ == "__main__":
    print(json.dumps(boxes(Path(sys.argv[1]).parent)))
