"""The tables of a result."""

from collections.abc import Iterator

import numpy as np
import polars as pl

from headcam.parts import Part
from headcam.recording.frame import Frame, Status
from headcam.scene.evidence import Shift
from headcam.scene.owners import NOBODY
from headcam.scene.people import People

BOX_COLUMNS = ["x1", "y1", "x2", "y2"]
FACE_COLUMNS = [f"face_{corner}" for corner in BOX_COLUMNS]
ANGLE_COLUMNS = ["yaw_deg", "pitch_deg", "roll_deg"]
# Results made before version 0.3 lack these.
ADDED_COLUMNS = {"pose_error_deg": pl.Float64, "person_name": pl.String, "tracked_person": pl.Int32}
# And those made before 0.4 lack these.
ADDED_FRAME_COLUMNS = dict.fromkeys(["duration_s", "camera_shift_x", "camera_shift_y"], pl.Float64)
FRAME_SCHEMA = pl.Schema(
    {
        "frame": pl.Int64,
        "time_s": pl.Float64,
        "source": pl.String,
        "width": pl.Int32,
        "height": pl.Int32,
        "status": pl.String,
        **ADDED_FRAME_COLUMNS,
    }
)
PART_SCHEMA = pl.Schema(
    {
        "frame": pl.Int64,
        "time_s": pl.Float64,
        "owner": pl.String,
        "person": pl.Int32,
        "part": pl.String,
        **dict.fromkeys([*BOX_COLUMNS, "probability", "detector_log_odds"], pl.Float64),
        "face_visible": pl.Boolean,
        **dict.fromkeys([*FACE_COLUMNS, *ANGLE_COLUMNS], pl.Float64),
        "yaw_class": pl.Int32,
        **ADDED_COLUMNS,
    }
)
GAZE_SCHEMA = pl.Schema(
    {
        "time_s": pl.Float64,
        "frame": pl.Int64,
        "x": pl.Float64,
        "y": pl.Float64,
        "valid": pl.Boolean,
        "target": pl.String,
        "owner": pl.String,
        "person": pl.Int32,
        "part": pl.String,
        "person_name": pl.String,
        "on_face": pl.Boolean,
        "facing_wearer": pl.Boolean,
    }
)
# Which video each frame is of, and its number in that. Only aligning gaze needs them.
IN_FILE_COLUMNS = {"video": pl.Int32, "in_video": pl.Int64}


class FrameTable:
    """Collects frames, without their pictures."""

    def __init__(self) -> None:
        self._rows: list[tuple[object, ...]] = []

    def add(self, frame: Frame, shift: Shift | None) -> None:
        about = frame.source, frame.width, frame.height, frame.status.value, frame.duration_s
        moved = [round(share, 6) for share in shift.mean] if shift else (None, None)
        self._rows.append((frame.index, frame.time_s, *about, *moved, *frame.in_file))

    def finished(self) -> pl.DataFrame:
        return pl.DataFrame(self._rows, {**FRAME_SCHEMA, **IN_FILE_COLUMNS}, orient="row")


def parts_table(frames: pl.DataFrame, people: People) -> pl.DataFrame:
    columns = _part_columns(frames.filter(status=Status.OK.value), people)
    return pl.DataFrame(
        [
            pl.Series(name, values, nan_to_null=True).cast(PART_SCHEMA[name])
            for name, values in columns
        ]
    ).select(PART_SCHEMA.names())


def _part_columns(
    seen: pl.DataFrame, people: People
) -> Iterator[tuple[str, np.ndarray | pl.Series]]:
    """One at a time, since hours of video have millions of rows."""
    tracks, poses = people.tracks, people.poses
    for name in ("frame", "time_s"):
        yield name, seen[name].gather(tracks.frame)
    for axis, side in enumerate(("width", "height")):
        side_px = seen[side].to_numpy()[tracks.frame]
        low_px, high_px = (tracks.boxes[:, corner] * side_px for corner in (axis, axis + 2))
        for corner, edge_px in ((axis, low_px), (axis + 2, high_px)):
            face_px = low_px + (high_px - low_px) * poses.face_box[:, corner].clip(0, 1)
            yield BOX_COLUMNS[corner], edge_px.round(1)
            yield FACE_COLUMNS[corner], face_px.round(1)
    for name, angle_deg in zip(ANGLE_COLUMNS, poses.angles_deg.T, strict=True):
        yield name, angle_deg.round(1)
    person = pl.Series(people.person, dtype=pl.Int32).replace(NOBODY, None)
    yield from (("person", person), ("tracked_person", person))
    yield "person_name", pl.repeat(None, len(person), dtype=pl.String, eager=True)
    yield "owner", pl.Series([part.owner for part in Part]).gather(tracks.part)
    yield "part", pl.Series([part.column_value for part in Part]).gather(tracks.part)
    yield "probability", tracks.probability.round(3)
    yield "detector_log_odds", tracks.log_odds.round(2)
    yield from (("face_visible", poses.face_visible), ("yaw_class", poses.yaw_class))
    yield "pose_error_deg", poses.error_deg.round(1)


def with_durations(frames: pl.DataFrame) -> pl.DataFrame:
    """For a result that stored none. A step far longer than its frames account for holds a gap."""
    step_s, skipped = (pl.col(name).diff().shift(-1) for name in ("time_s", "frame"))
    expected_s = (step_s / skipped).median() * skipped.fill_null(skipped.median())
    is_whole = step_s <= pl.max_horizontal(expected_s + 0.5, 2.5 * expected_s)
    duration_s = pl.when(is_whole).then(step_s).otherwise(expected_s.fill_null(1 / 30))
    return frames.with_columns(duration_s=pl.when(pl.col("time_s").is_not_null()).then(duration_s))


def part_numbers(parts: pl.DataFrame) -> np.ndarray:
    """The `Part` of each row of a parts table."""
    numbers = {f"{part.owner} {part.column_value}": int(part) for part in Part}
    names = parts["owner"] + " " + parts["part"]
    return names.replace_strict(numbers, return_dtype=pl.Int64).to_numpy()


def rows_of_frame(parts: pl.DataFrame, frame: int) -> pl.DataFrame:
    """`parts` must be in the order of its frames."""
    first, end = np.searchsorted(parts["frame"].to_numpy(), [frame, frame + 1]).tolist()
    return parts.slice(first, end - first)
