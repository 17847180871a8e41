"""Boxes as CVAT's XML, version 1.1: tracks for a video, and images for stills."""

from collections.abc import Iterator
from xml.sax.saxutils import escape, quoteattr

import polars as pl

from headcam.outputs.exports.common import (
    CLASSES,
    pieces,
    tracked_boxes,
    usable_frames,
    without_controls,
)
from headcam.results.storage import Result

CORNERS = pl.format('xtl="{}" ytl="{}" xbr="{}" ybr="{}" occluded="0"', "x1", "y1", "x2", "y2")
ATTRIBUTE = (
    "<attribute><name>person</name><mutable>False</mutable><input_type>text</input_type>"
    "<default_value></default_value><values></values></attribute>"
)


def cvat(result: Result) -> Iterator[bytes]:
    is_video, count = result.findings.is_video, result.frames["frame"][-1] + 1
    boxes = tracked_boxes(result)
    who = pl.coalesce("person_name", pl.col("person").cast(pl.String), pl.lit(""))
    people = boxes.select(who).to_series()
    tags = {
        name: f'<attribute name="person">{escape(without_controls(name))}</attribute>'
        for name in people.unique()
    }
    boxes = boxes["frame", "track", "x1", "y1", "x2", "y2"].with_columns(
        label=pl.Series(CLASSES).gather(boxes["class"]),
        attributes=people.replace(tags),
    )
    labels = "".join(
        f"<label><name>{c}</name><attributes>{ATTRIBUTE}</attributes></label>" for c in CLASSES
    )
    width, height = result.frames["width", "height"].drop_nulls().row(0)
    yield (
        '<?xml version="1.0" encoding="utf-8"?>\n<annotations>\n<version>1.1</version>\n'
        f"<meta><task><name>{escape(without_controls(result.name))}</name><size>{count}</size>"
        f"<mode>{'interpolation' if is_video else 'annotation'}</mode>"
        f"<start_frame>0</start_frame><stop_frame>{count - 1}</stop_frame><labels>{labels}</labels>"
        f"<original_size><width>{width}</width><height>{height}</height></original_size>"
        "</task></meta>\n"
    ).encode()
    body = _tracks(boxes, count) if is_video else [_images(boxes, usable_frames(result))]
    yield from map(str.encode, body)
    yield b"</annotations>\n"


def _tracks(boxes: pl.DataFrame, frame_count: int) -> Iterator[str]:
    boxes = boxes.sort("track", maintain_order=True)
    is_first, is_last = (pl.col("track").ne_missing(pl.col("track").shift(n)) for n in (1, -1))
    following = pl.col("frame") + 1
    # Without a box that is "outside", the one before would carry on.
    leaves = (is_last | (pl.col("frame").shift(-1) != following)) & (following < frame_count)
    box = '<box frame="{}" outside="{}" keyframe="1" {}>{}</box>\n'
    lines = (
        pl.when("is_first").then(pl.format('<track id="{}" label="{}">\n', "track", "label")),
        pl.format(box, "frame", 0, "corners", "attributes"),
        pl.when("leaves").then(pl.format(box, following, 1, "corners", "attributes")),
        pl.when("is_last").then(pl.lit("</track>\n")),
    )
    text = pl.concat_str(lines, ignore_nulls=True).str.join()
    for piece in pieces(boxes.with_columns(is_first=is_first, is_last=is_last, leaves=leaves)):
        yield piece.with_columns(corners=CORNERS).select(text).item()


def _images(boxes: pl.DataFrame, frames: pl.DataFrame) -> str:
    box = pl.format('<box label="{}" {}>{}</box>\n', "label", CORNERS, "attributes")
    inside = dict(boxes.group_by("frame").agg(box.str.join()).iter_rows())
    return "".join(
        f'<image id="{frame}" name={quoteattr(without_controls(source))} width="{width}" '
        f'height="{height}">\n{inside.get(frame, "")}</image>\n'
        for frame, source, width, height in frames["frame", "source", "width", "height"].iter_rows()
    )
