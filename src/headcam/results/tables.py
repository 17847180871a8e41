"""The two tables of a result."""

from collections.abc import Sequence

import numpy as np
import polars as pl

from headcam.parts import Part
from headcam.recording.frame import Frame, Status
from headcam.scene.evidence import Answer

BOX_COLUMNS = ["x1", "y1", "x2", "y2"]
FRAME_SCHEMA = pl.Schema(
    {
        "frame": pl.Int64,
        "time_s": pl.Float64,
        "source": pl.String,
        "width": pl.Int32,
        "height": pl.Int32,
        "status": pl.String,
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
        **dict.fromkeys([f"face_{corner}" for corner in BOX_COLUMNS], pl.Float64),
        **dict.fromkeys(["yaw_deg", "pitch_deg", "roll_deg"], pl.Float64),
        "yaw_class": pl.Int32,
    }
)
ROWS_PER_PIECE = 4096


class TableBuilder:
    """Collects frames and, later but in the same order, the answers for the usable ones."""

    def __init__(self) -> None:
        self._frame_rows: list[tuple[object, ...]] = []
        self._frame_pieces: list[pl.DataFrame] = []
        self._part_pieces: list[np.ndarray] = [np.empty((0, 8))]
        self._answered = 0

    def add_frame(self, frame: Frame) -> None:
        self._frame_rows.append(
            (frame.index, frame.time_s, frame.source, frame.width, frame.height, frame.status.value)
        )
        if len(self._frame_rows) == ROWS_PER_PIECE:
            self._store_frame_rows()

    def add_answers(self, answers: Sequence[Answer]) -> None:
        rows = [
            np.column_stack(
                [np.full(len(a.parts), number), a.parts, a.boxes, a.probability, a.log_odds]
            )
            for number, a in enumerate(answers, start=self._answered)
        ]
        self._part_pieces.append(np.concatenate(rows))
        self._answered += len(answers)

    def frames(self) -> pl.DataFrame:
        self._store_frame_rows()
        return pl.concat(self._frame_pieces, rechunk=True)

    def parts(self) -> pl.DataFrame:
        number, part, *box, probability, log_odds = np.concatenate(self._part_pieces).T
        frame = self.frames().filter(status=Status.OK.value)[number.astype(int)]
        sides_px = [frame[side].to_numpy() for side in ("width", "height", "width", "height")]
        known = {
            "frame": frame["frame"],
            "time_s": frame["time_s"],
            "owner": pl.Series([p.owner for p in Part]).gather(part.astype(int)),
            "part": pl.Series([p.column_value for p in Part]).gather(part.astype(int)),
            **{
                name: (share * side_px).round(1)
                for name, share, side_px in zip(BOX_COLUMNS, box, sides_px, strict=True)
            },
            "probability": probability.round(3),
            "detector_log_odds": log_odds.round(2),
        }
        return pl.DataFrame(known).select(
            (pl.col(name) if name in known else pl.lit(None)).cast(dtype).alias(name)
            for name, dtype in PART_SCHEMA.items()
        )

    def _store_frame_rows(self) -> None:
        self._frame_pieces.append(pl.DataFrame(self._frame_rows, FRAME_SCHEMA, orient="row"))
        self._frame_rows = []


def part_numbers(parts: pl.DataFrame) -> np.ndarray:
    """The `Part` of each row of a parts table."""
    numbers = {f"{part.owner} {part.column_value}": int(part) for part in Part}
    names = parts["owner"] + " " + parts["part"]
    return names.replace_strict(numbers, return_dtype=pl.Int64).to_numpy()


def rows_of_frame(parts: pl.DataFrame, frame: int) -> pl.DataFrame:
    """`parts` must be in the order of its frames."""
    first, end = np.searchsorted(parts["frame"].to_numpy(), [frame, frame + 1]).tolist()
    return parts.slice(first, end - first)
