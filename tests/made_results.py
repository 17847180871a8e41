"""Results made by hand, for testing what reads them."""

import polars as pl

from headcam import Result
from headcam.results.tables import FRAME_SCHEMA, PART_SCHEMA


def made_result(parts_by_frame, source="a.mp4", statuses=None):
    """Each part is its `Part`, its box and its probability, in frames of 1000 by 1000."""
    frames = [
        (i, i / 30, source, 1000, 1000, statuses[i] if statuses else "ok", 1 / 30, None, None)
        for i in range(len(parts_by_frame))
    ]
    parts = [
        {"frame": i, "time_s": i / 30, "owner": part.owner, "part": part.column_value}
        | dict(zip(["x1", "y1", "x2", "y2"], box, strict=True))
        | {"probability": probability, "detector_log_odds": 0.0}
        for i, parts in enumerate(parts_by_frame)
        for part, box, probability in parts
    ]
    recording = {"path": source, "kind": "video", "fingerprint": "0"}
    return Result(
        pl.DataFrame(frames, FRAME_SCHEMA, orient="row"),
        pl.DataFrame(parts, PART_SCHEMA),
        {"format_version": 1, "settings": {}, "input": recording, "timings": {}},
    )
