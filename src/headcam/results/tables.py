"""The tables of a result."""

import numpy as np
import polars as pl

from headcam.boxes import sizes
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
    tracks, poses = people.tracks, people.poses
    frame = frames.filter(status=Status.OK.value).drop("source", "status")[tracks.frame]
    frame_px = np.tile(frame["width", "height"].to_numpy(), 2)
    boxes_px = tracks.boxes * frame_px
    faces_px = np.tile(boxes_px[:, :2], 2) + np.tile(sizes(boxes_px), 2) * poses.face_box.clip(0, 1)
    person = pl.Series(people.person).replace(NOBODY, None)

    def rounded(names: list[str], values: np.ndarray) -> dict[str, np.ndarray]:
        return dict(zip(names, values.round(1).T, strict=True))

    columns = {
        "frame": frame["frame"],
        "time_s": frame["time_s"],
        "owner": pl.Series([p.owner for p in Part]).gather(tracks.part),
        "person": person,
        "part": pl.Series([p.column_value for p in Part]).gather(tracks.part),
        **rounded(BOX_COLUMNS, boxes_px),
        "probability": tracks.probability.round(3),
        "detector_log_odds": tracks.log_odds.round(2),
        "face_visible": poses.face_visible,
        **rounded(FACE_COLUMNS, faces_px),
        **rounded(ANGLE_COLUMNS, poses.angles_deg),
        "yaw_class": poses.yaw_class,
        "pose_error_deg": poses.error_deg.round(1),
        "person_name": None,
        "tracked_person": person,
    }
    return pl.DataFrame(columns, nan_to_null=True).cast(PART_SCHEMA)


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
