"""Boxes in MOTChallenge's format, a file for each class, since its tools score only one."""

import polars as pl

from headcam.outputs.exports.common import CLASSES, frame_rate_hz, tracked_boxes, without_controls
from headcam.results.storage import Result


def mot(result: Result) -> dict[str, bytes]:
    # Frames and pixels count from 1.
    rows = tracked_boxes(result).select(
        *(pl.col("frame") + 1, "track", (pl.col("x1", "y1") + 1).round(1), "width", "height"),
        *("probability", "class"),
        **dict.fromkeys("xyz", pl.col("class") * 0 - 1),
    )
    files = {
        f"{name}.txt": rows.filter(pl.col("class") == number)
        .drop("class")
        .write_csv(include_header=False)
        for number, name in enumerate(CLASSES)
    }
    last, rate_hz = result.frames["frame"][-1], round(frame_rate_hz(result)) or 1
    width, height = result.frames["width", "height"].drop_nulls().row(0)
    name = without_controls(result.name).replace("%", "%%")
    files["seqinfo.ini"] = (
        f"[Sequence]\nname={name}\nimDir=img1\nframeRate={rate_hz}\n"
        f"seqLength={last + 1}\nimWidth={width}\nimHeight={height}\nimExt=.jpg\n"
    )
    return {file: text.encode() for file, text in files.items()}
