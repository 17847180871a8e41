"""A table of gaze: a lab's own, or one that Pupil Labs' programs export."""

from pathlib import Path

import numpy as np

from headcam.boxes import Floats
from headcam.errors import HeadcamError
from headcam.recording.trackers.samples import MIN_CONFIDENCE, Samples
from headcam.typed import TypedTable, read_typed

NEEDED = {
    "time": ["time", "timestamp", "gaze timestamp", "t", "seconds"],
    **{
        axis: [axis, f"gaze {axis}", f"norm {axis}", f"{axis} norm", f"norm pos {axis}"]
        for axis in "xy"
    },
}
OPTIONAL = {
    "valid": ["valid", "worn"],
    "confidence": ["confidence"],
    "blink": ["blink id"],
    "frame": ["frame", "frame idx", "frame index", "world index"],
}
CORE_HEADINGS = {"world index", "gaze timestamp"}
DAY_S = 86_400
# With no unit stated, times are taken for seconds only if samples lie this far apart.
STEPS_S = (0.00049, 0.9)


def read_gaze_table(path: Path, shares_clock: bool = False) -> Samples:
    """Time 0 is the first frame, unless it numbers frames or `shares_clock` with a tracker's."""
    table = read_typed(path, NEEDED, OPTIONAL)
    places = np.column_stack([table.numbers(axis, may_lack=True) for axis in "xy"])
    valid = np.isfinite(places.sum(axis=1))
    for column in ("valid", "confidence"):
        if column in table and (is_empty := table.cells[column] == "").all():
            table.fault(is_empty, column, "So is its whole column. Fill it in, or remove it.")
    if "valid" in table:
        valid &= table.flags("valid") == 1
    if "confidence" in table:
        valid &= table.numbers("confidence", may_lack=True) >= MIN_CONFIDENCE
    if "blink" in table:
        valid &= np.isnan(table.numbers("blink", may_lack=True))
    in_pixels = "norm" not in table.heading_of["x"]
    if in_pixels == ("norm" in table.heading_of["y"]):
        raise HeadcamError(f"{path} has pixels on one axis only. Give x and y in the same unit.")
    if (
        in_pixels
        and "x" not in table.unit_of
        and valid.any()
        and np.median(np.abs(places[valid])) < 2
    ):
        raise HeadcamError(
            f"The places in {path} look like shares of the frame, not pixels. "
            "If they are, from the top left, call the columns norm_x and norm_y."
        )
    is_from_core = shares_clock or not CORE_HEADINGS.isdisjoint(table.heading_of.values())
    if is_from_core and table.heading_of["y"] == "norm pos y":
        places[:, 1] = 1 - places[:, 1]  # Pupil Core counts from the bottom
    frames = (
        table.numbers("frame", may_lack=True) if "frame" in table and not shares_clock else None
    )
    clock_s = _clock_s(table, frames)
    if frames is None and not shares_clock:
        advice = "Count from the video's first frame, add a frame column, or name the whole folder."
        table.fault(clock_s > DAY_S, "time", f"That is over a day into the video. {advice}")
    return Samples(path, clock_s, places, valid, in_pixels, frames)


def _clock_s(table: TypedTable, frames: Floats | None) -> Floats:
    clock = table.seconds("time")
    if len(clock) < 2:
        return clock
    step = np.median(np.diff(np.sort(clock)))
    if frames is not None and "time" not in table.unit_of and np.isfinite(frames).any():
        # Frames tell the unit, since no video's rate is a thousand times another's.
        per_frame = float(np.ptp(clock)) / max(float(np.nanmax(frames) - np.nanmin(frames)), 1)
        unit = 1000.0 ** np.round(np.log10(max(30 * per_frame, 1)) / 3)
        clock, step = clock / unit, step / unit
    if not step:
        raise HeadcamError(
            f"Most times in {table.path} equal the one before. If a spreadsheet rounded them, "
            "use the original file."
        )
    if "time" not in table.unit_of and not STEPS_S[0] < step < STEPS_S[1]:
        raise HeadcamError(
            f"The times in {table.path} are {step:g} apart, which is unlikely in seconds. "
            "Put the unit in the heading, as in time_s or time_ms."
        )
    return clock
