"""The numbers for a paper, one to a row. docs/measures.md defines each."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
import polars as pl

from headcam.boxes import Floats, areas, centres
from headcam.measures.findings import Findings
from headcam.measures.spans import KEYS, Integral, Windows
from headcam.measures.states import OF_A_PART, STATES
from headcam.results.tables import BOX_COLUMNS, FACE_COLUMNS

SUMMARY_COLUMNS = [
    *("measure", "owner", "person", "person_name", "part", "condition", "value", "unit"),
    *("denominator", "denominator_name", "usable_s", "usable_frames"),
]
ROW_SCHEMA = pl.Schema(
    {
        "measure": pl.String,
        "what": pl.String,
        "person": pl.Int32,
        "value": pl.Float64,
        "unit": pl.String,
        "denominator": pl.Float64,
        "denominator_name": pl.String,
    }
)
SIZED = ("face", "head", "wearer_hand", "partner_hand")
# A number of heads counts towards the most at once if it is reached for this long in all.
MIN_TOGETHER_S = 1.0

Row = tuple[str, str | None, int | None, float | None, str, float | None, str | None]


@dataclass(frozen=True, eq=False)
class _Totals:
    """Sums over each frame's parts of one kind, integrated over time."""

    count: Integral
    size: Integral
    off_centre: Integral


def summary(findings: Findings) -> pl.DataFrame:
    steps, totals = findings.coverage.steps, {what: _totals(findings, what) for what in SIZED}
    heads = np.bincount(findings.parts.filter(part="head")["row"], minlength=findings.frames.height)
    at_least = [steps.integral(heads >= count) for count in range(1, heads.max() + 1)]
    tables = []
    for condition, windows in findings.conditions.items():
        usable = findings.coverage.usable & windows
        rows = [
            *_coverage(findings, windows),
            *_states(findings, condition, usable),
            *_people(findings, usable, totals["head"].count, at_least),
            *_places(findings, usable, totals),
        ]
        first, end = (
            np.searchsorted(steps.end_s, usable.start_s + 1e-4),
            np.searchsorted(steps.start_s, usable.end_s - 1e-4),
        )
        tables.append(
            pl.DataFrame(rows, ROW_SCHEMA, orient="row").with_columns(
                condition=pl.lit(condition),
                usable_s=pl.lit(usable.total_s if findings.is_video else None, pl.Float64),
                usable_frames=pl.lit(
                    int((end - first).sum() - (first[1:] < end[:-1]).sum()), pl.Int64
                ),
            )
        )
    table = findings.described(pl.concat(tables))[SUMMARY_COLUMNS]
    return table.with_columns(pl.col(pl.Float64).round(6))


def _ratio(amount: float, of: float) -> float | None:
    return amount / of if of > 0 else None


def _unit(findings: Findings) -> str:
    return "s" if findings.is_video else "frames"


def _coverage(findings: Findings, windows: Windows) -> Iterator[Row]:
    coverage, unit, whole = findings.coverage, _unit(findings), windows.total_s
    amount, of = "time" if findings.is_video else "frames", f"recorded {unit}"
    usable = (coverage.usable & windows).total_s
    yield f"recorded_{amount}", None, None, whole, unit, None, None
    yield f"usable_{amount}", None, None, usable, unit, whole, of
    yield "usable_share", None, None, _ratio(usable, whole), "share", whole, of
    for cause, lost in coverage.lost.items():
        yield f"{cause}_{amount}", None, None, (lost & windows).total_s, unit, whole, of
    if findings.frames["camera_shift_x"].count():
        still = (coverage.motionless & coverage.usable & windows).total_s
        yield "motionless_time", None, None, still, unit, usable, "usable s"
    if findings.gaze is not None:
        judged = (findings.judged_gaze & windows).total_s
        yield "gaze_judged_time", None, None, judged, unit, usable, "usable s"
        yield "gaze_judged_share", None, None, _ratio(judged, usable), "share", usable, "usable s"


def _states(findings: Findings, condition: str, usable: Windows) -> Iterator[Row]:
    length = pl.col("end_s") - pl.col("start_s")
    times = usable.inside(findings.spans).group_by(KEYS).agg(length.sum())
    time_of = {(what, person): time_s for what, person, time_s in times.iter_rows()}
    bouts = findings.bouts.filter(condition=condition).group_by(KEYS)
    bouts_of = {
        (w, p): own for w, p, *own in bouts.agg(pl.len(), pl.mean("duration_s")).iter_rows()
    }
    seen = {person for _, person in time_of}
    people = [person for person, name in findings.names.items() if name or person in seen]
    usable_s, judged_s = usable.total_s, (findings.judged_gaze & usable).total_s
    for person in (None, *people):
        for what in findings.measured:
            state, time_s = STATES[what], time_of.get((what, person), 0.0)
            if person and not state.by_person:
                continue
            base_s, base = (
                (judged_s, "judged gaze s")
                if state.is_gaze
                else (usable_s, f"usable {_unit(findings)}")
            )
            rows = [("share", _ratio(time_s, base_s), "share", base_s, base)]
            if what == "facing_wearer":
                head_s = time_of.get(("head", person), 0.0)
                rows.append(
                    (
                        "share_of_head",
                        _ratio(time_s, head_s),
                        "share",
                        head_s,
                        f"{_unit(findings)} with the head",
                    )
                )
            if findings.is_video:
                rows.append(
                    (
                        "dwell" if state.is_gaze else "time",
                        time_s if base_s else None,
                        "s",
                        base_s,
                        base,
                    )
                )
            if findings.is_video and (findings.has_looks or not state.is_gaze):
                count, mean_s = bouts_of.get((what, person), (0, None))
                bout = "look" if state.is_gaze else "bout"
                rows += [
                    (f"{bout}_count", count if base_s else None, f"{bout}s", base_s, base),
                    (f"{bout}_mean_length", mean_s, "s", count, f"{bout}s"),
                    (f"{bout}_rate", _ratio(3600 * count, base_s), "per hour", base_s, base),
                ]
            yield from ((f"{what}_{row[0]}", what, person, *row[1:]) for row in rows)


def _people(
    findings: Findings, usable: Windows, heads: Integral, at_least: list[Integral]
) -> Iterator[Row]:
    usable_s, base = usable.total_s, f"usable {_unit(findings)}"
    most = sum(count.over(usable) >= min(MIN_TOGETHER_S, usable_s / 2) - 1e-6 for count in at_least)
    values = {
        "people_in_view_mean": _ratio(heads.over(usable), usable_s),
        "people_at_once_max": most,
    }
    if findings.is_video:
        numbers = usable.inside(findings.spans.filter(what="head"))["person"]
        values["people_told_apart"] = numbers.drop_nulls().n_unique()
    for name, value in values.items():
        yield name, "head", None, value if usable_s else None, "people", usable_s, base


def _places(findings: Findings, usable: Windows, totals: dict[str, _Totals]) -> Iterator[Row]:
    for what in (what for what in SIZED if what in findings.measured):
        count, of = totals[what].count.over(usable), f"{_unit(findings)} in view, summed over parts"
        count = count if count > 1e-6 else 0
        size, off_centre = (
            _ratio(t.over(usable), count) for t in (totals[what].size, totals[what].off_centre)
        )
        yield f"{what}_size_mean", what, None, size, "share of the frame's area", count, of
        yield (
            f"{what}_off_centre_mean",
            what,
            None,
            off_centre,
            "share of half the diagonal",
            count,
            of,
        )


def boxes_of(findings: Findings, what: str) -> tuple[np.ndarray, Floats, Floats]:
    """Of each part of one of the `SIZED` kinds: its frame's row, its box, and its frame's size."""
    own = findings.parts.filter(OF_A_PART[what])
    rows = own["row"].to_numpy()
    boxes_px = own[FACE_COLUMNS if what == "face" else BOX_COLUMNS].to_numpy()
    return rows, boxes_px, findings.frames["width", "height"][rows].to_numpy()


def _totals(findings: Findings, what: str) -> _Totals:
    rows, boxes_px, frame_px = boxes_of(findings, what)
    off_centre = np.hypot(*(2 * centres(boxes_px) - frame_px).T) / np.hypot(*frame_px.T)
    sums = (
        np.bincount(rows, np.nan_to_num(values), findings.frames.height).astype(float)
        for values in (np.ones(len(rows)), areas(boxes_px) / frame_px.prod(axis=1), off_centre)
    )
    return _Totals(*map(findings.coverage.steps.integral, sums))
