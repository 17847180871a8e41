"""Boxes as VIA tracks, which `movement` reads."""

from collections.abc import Iterator

import polars as pl

from headcam.outputs.exports.common import CLASSES, picture_names, pieces, tracked_boxes
from headcam.outputs.exports.csv import csv_bytes
from headcam.results.storage import Result


def via(result: Result) -> Iterator[bytes]:
    boxes = tracked_boxes(result)
    frame = boxes["frame"]
    first, end = frame.search_sorted(frame, "left"), frame.search_sorted(frame, "right")
    boxes = boxes.with_columns(
        part=pl.Series(CLASSES).gather(boxes["class"]),
        region_count=end - first,
        region_id=pl.int_range(pl.len()) - first,
    )
    shape = pl.struct("width", "height", name=pl.lit("rect"), x="x1", y="y1")
    who = pl.col("person_name").fill_null("")
    region = pl.struct("track", who, confidence="probability", part="part")
    for number, piece in enumerate(pieces(boxes)):
        rows = piece.select(
            filename=picture_names(result, piece["frame"]),
            file_size=pl.col("class") * 0,
            file_attributes=pl.struct("frame").struct.json_encode(),
            region_count="region_count",
            region_id="region_id",
            region_shape_attributes=shape.struct.json_encode(),
            region_attributes=region.struct.json_encode(),
        )
        content = csv_bytes(rows)
        yield content.partition(b"\n")[2] if number else content  # the headings only once
