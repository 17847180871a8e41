"""Boxes as a COCO data set."""

import json
import re
from collections.abc import Iterator

import polars as pl

from headcam.outputs.exports.common import (
    CLASSES,
    picture_names,
    pieces,
    tracked_boxes,
    usable_frames,
)
from headcam.results.storage import Result


def coco(result: Result) -> Iterator[bytes]:
    frames = usable_frames(result)
    images = frames.select(
        *("frame", "time_s", "width", "height"),
        id=pl.col("frame") + 1,
        file_name=picture_names(result, frames["frame"]),
    )
    annotations = tracked_boxes(result).select(
        id=pl.int_range(1, pl.len() + 1),
        image_id=pl.col("frame") + 1,
        category_id=pl.col("class") + 1,
        bbox=pl.concat_list("x1", "y1", "width", "height"),
        area=(pl.col("width") * pl.col("height")).round(1),
        segmentation=pl.lit([], pl.List(pl.Float64)),  # Datumaro warns at each box without it
        iscrowd=pl.col("class") * 0,
        score="probability",
        attributes=pl.struct(track_id="track", person="person", person_name="person_name"),
    )
    about = {
        "info": {"description": result.name},
        "licenses": [],
        "categories": [{"id": i, "name": c, "supercategory": ""} for i, c in enumerate(CLASSES, 1)],
    }
    yield json.dumps(about)[:-1].encode()
    for key, table in (("images", images), ("annotations", annotations)):
        for number, piece in enumerate(pieces(table)):
            yield b"," if number else f', "{key}": ['.encode()
            yield _ascii(piece.write_json()[1:-1])
        yield b"]"
    yield b"}\n"


def _ascii(text: str) -> bytes:
    """pycocotools reads in the system's own character set, so only ASCII is safe."""
    if not text.isascii():
        text = re.sub(r"[^\x00-\x7f]+", lambda found: json.dumps(found[0])[1:-1], text)
    return text.encode()
