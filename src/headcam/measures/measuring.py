"""Changes the rules by which a result is measured."""

import math
from dataclasses import asdict, replace
from pathlib import Path
from typing import Any

import polars as pl

from headcam.errors import HeadcamError
from headcam.files import StrPath
from headcam.measures.own_tables import (
    Table,
    check_unambiguous,
    read_exclusions,
    read_intervals,
    ways_to_name,
)
from headcam.measures.rules import LIMITS, RULES_KEY, Rules
from headcam.results.storage import Result, as_result


def measure(
    result: Result | StrPath,
    intervals: Table | None = None,
    exclude: Table | None = None,
    *,
    reset: bool = False,
    **changes: Any,
) -> Result:
    """A copy whose `summary`, `bouts` and `gaze` follow new rules. The other rules stay.

    `intervals` and `exclude` are tables, or rows of (start, end, name) and of (start, end).
    `changes` are other fields of `Rules`, such as `facing_deg`.
    """
    names, result = names_of(result), as_result(result)
    exclude = changes.pop("excluded", exclude)  # its name in `Rules`
    if unknown := changes.keys() - {*LIMITS, "exclude_motionless"}:
        raise HeadcamError(f"There is no rule {min(unknown)!r}. See docs/measures.md for them.")
    rules = replace(Rules() if reset else result.rules, **changes)
    if (intervals is not None or exclude is not None) and not result.findings.is_video:
        raise HeadcamError("Stills have no times, so intervals cannot split them. Leave those out.")
    is_whole = result.run["settings"].get("end_s") is None
    length_s = result.findings.coverage.steps.end_s[-1] if is_whole else math.inf
    if exclude is not None:
        rules = replace(rules, excluded=tuple(read_exclusions(exclude, names, length_s)))
    if intervals is not None:
        rules = replace(rules, intervals=tuple(read_intervals(intervals, names, length_s)))
    return with_rules(result, rules)


def check_recordings(folders: list[Path], intervals: Path | None, exclude: Path | None) -> None:
    """Finds every fault in the tables before any of the results is changed."""
    if len(folders) > 1 and (intervals or exclude):
        for folder in folders:
            measure(folder, intervals, exclude)
    names = [names_of(folder) for folder in folders] if intervals or exclude else []
    for table in filter(None, (intervals, exclude)):
        check_unambiguous(table, names)


def with_rules(result: Result, rules: Rules) -> Result:
    stored = asdict(rules) | {
        k: list(map(list, getattr(rules, k))) for k in ("intervals", "excluded")
    }
    later_s, gaze = rules.gaze_offset_s - result.rules.gaze_offset_s, result.gaze
    gaze = None if gaze is None else gaze.with_columns((pl.col("time_s") + later_s).round(6))
    return replace(result, run=result.run | {RULES_KEY: stored}, gaze=gaze).with_gaze_targets()


def names_of(result: Result | StrPath, folder: Path | None = None) -> set[str]:
    """What a user's table may call it: the end of its input's path, or of its own folder's."""
    if not isinstance(result, Result):
        return names_of(as_result(result), Path(result))
    return ways_to_name(
        [Path(result.run["input"]["path"]), *([folder.absolute()] if folder else [])]
    )
