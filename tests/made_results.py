"""Results made by hand, for testing what reads them."""

import polars as pl

from headcam import Result
from headcam.results.tables import BOX_COLUMNS, FACE_COLUMNS, FRAME_SCHEMA, PART_SCHEMA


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


def timed_result(*frames):
    """Each frame is its start, its duration, and its status or its parts with any other columns."""
    parts, rows = [], []
    for i, (time_s, duration_s, seen) in enumerate(frames):
        status = seen if isinstance(seen, str) else "ok"
        rows.append((i, time_s, "a.mp4", 1000, 1000, status, duration_s, None, None))
        for part, box, *others in seen if status == "ok" else []:
            row = {"frame": i, "time_s": time_s, "owner": part.owner, "part": part.column_value}
            row |= dict(zip(BOX_COLUMNS, box, strict=True)) | {
                "probability": 0.9,
                "detector_log_odds": 2,
            }
            row |= others[0] if others else {}
            if "yaw_deg" in row:
                row["face_visible"] = abs(row["yaw_deg"]) < 100
                row |= dict(zip(FACE_COLUMNS, box, strict=True)) if row["face_visible"] else {}
            parts.append(row | {"tracked_person": row.get("person")})
    frames = pl.DataFrame(rows, FRAME_SCHEMA, orient="row")
    return Result(frames, pl.DataFrame(parts, PART_SCHEMA), made_result([[]]).run)


def gaze_result(result, places, rate_hz):
    """A place is None where gaze is invalid."""
    rows = [(i / rate_hz, *(place or (None, None)), bool(place)) for i, place in enumerate(places)]
    schema = {"time_s": pl.Float64, "x": pl.Float64, "y": pl.Float64, "valid": pl.Boolean}
    gaze, run = (
        pl.DataFrame(rows, schema, orient="row"),
        result.run | {"gaze": {"file": "gaze.csv"}},
    )
    return Result(result.frames, result.parts, run, gaze).with_gaze_targets()
