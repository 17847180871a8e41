"""Boxes as VIA tracks, which `movement` reads."""

import polars as pl

from headcam.outputs.exports.common import CLASSES, picture_names, tracked_boxes
from headcam.outputs.exports.csv import csv_bytes
from headcam.results.storage import Result


def via(result: Result) -> bytes:
    boxes = tracked_boxes(result)
    row, name = pl.int_range(pl.len()), pl.Series(CLASSES).gather(boxes["class"])
    frame = boxes["frame"]
    first, end = frame.search_sorted(frame, "left"), frame.search_sorted(frame, "right")
    shape = pl.struct("width", "height", name=pl.lit("rect"), x="x1", y="y1")
    who = pl.col("person_name").fill_null("")
    region = pl.struct("track", who, confidence="probability", part=pl.lit(name))
    return csv_bytes(
        boxes.select(
            filename=picture_names(result, frame),
            file_size=pl.col("class") * 0,
            file_attributes=pl.struct("frame").struct.json_encode(),
            region_count=end - first,
            region_id=row - first,
            region_shape_attributes=shape.struct.json_encode(),
            region_attributes=region.struct.json_encode(),
        )
    )
