"""A result's time, cut into what could be seen, conditions, spans and bouts."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from itertools import groupby
from typing import Any

import numpy as np
import polars as pl

from headcam.measures.coverage import Coverage
from headcam.measures.gaze import MAX_FRAME_AGE_S, Target, sample_steps
from headcam.measures.rules import EXCLUDE, WHOLE, Rules
from headcam.measures.spans import TOLERANCE_S, Windows, joined
from headcam.measures.states import STATES, frame_spans, gaze_spans
from headcam.recording.lens import Lens

BOUT_COLUMNS = [
    *("what", "owner", "person", "person_name", "part", "condition"),
    *("start_s", "end_s", "duration_s", "cut"),
]
MOTIONLESS, UNSEEN = "motionless", "could_not_see"
IS_GAZE = pl.col("what").str.starts_with("gaze")


@dataclass(frozen=True, eq=False)
class Findings:
    frames: pl.DataFrame
    all_parts: pl.DataFrame
    gaze: pl.DataFrame | None
    rules: Rules
    lens: Lens

    @property
    def is_video(self) -> bool:
        return not self.frames["time_s"].has_nulls()

    @cached_property
    def coverage(self) -> Coverage:
        return Coverage.of(self.frames, self.rules)

    @cached_property
    def parts(self) -> pl.DataFrame:
        """With the `row` of each one's frame. In stills no one is followed."""
        row = np.searchsorted(self.frames["frame"].to_numpy(), self.all_parts["frame"].to_numpy())
        return self.all_parts.with_columns(row=row, person=pl.when(self.is_video).then("person"))

    @cached_property
    def names(self) -> dict[int, str | None]:
        return dict(
            self.parts["person", "person_name"]
            .drop_nulls("person")
            .unique()
            .sort("person")
            .iter_rows()
        )

    @cached_property
    def conditions(self) -> dict[str, Windows]:
        """All of each one's time, whether it could be seen or not."""
        by_name = sorted(self.rules.intervals, key=lambda interval: interval[2])
        named = {
            name: Windows.covering((start_s, end_s) for start_s, end_s, _ in own)
            & self.coverage.whole
            for name, own in groupby(by_name, key=lambda interval: interval[2])
        }
        return {WHOLE: self.coverage.whole} | {
            name: named[name] for *_, name in self.rules.intervals if name != EXCLUDE
        }

    @cached_property
    def measured(self) -> list[str]:
        """The states that this result has the means to tell."""
        has_pose = not self.parts.filter(part="head").height or self.has_pose
        return [
            what
            for what, state in STATES.items()
            if (has_pose or not state.needs_pose) and (self.gaze is not None or not state.is_gaze)
        ]

    @property
    def has_pose(self) -> bool:
        return self.parts["yaw_deg"].null_count() < self.parts.height

    @cached_property
    def has_looks(self) -> bool:
        """Whether frames are near enough together to follow gaze from one to the next."""
        return bool(np.median(self.frames["duration_s"].to_numpy()) <= 2 * MAX_FRAME_AGE_S + 0.01)

    @cached_property
    def judged_gaze(self) -> Windows:
        """When gaze was valid, in the picture, and near an analysed frame."""
        if self.gaze is None:
            return Windows.covering([])
        unjudged = self.gaze["target"].is_in([Target.INVALID.value, Target.UNSEEN.value])
        return sample_steps(self.gaze).windows(~unjudged.to_numpy()) & self.coverage.usable

    @cached_property
    def spans(self) -> pl.DataFrame:
        steps, facing_deg = self.coverage.steps, self.rules.facing_deg
        tables = list(frame_spans(self.frames, self.parts, steps, self.lens, facing_deg))
        tables += [] if self.gaze is None else gaze_spans(self.gaze)
        return pl.concat(tables, rechunk=True).filter(pl.col("what").is_in(self.measured))

    def bouts_in(self, usable: Windows) -> pl.DataFrame:
        rules, pieces = self.rules, usable.inside(self.spans)
        bouts = joined(
            pieces if self.has_looks else pieces.filter(~IS_GAZE),
            pl.when(IS_GAZE).then(rules.look_gap_s).otherwise(rules.join_gap_s),
            pl.when(IS_GAZE).then(rules.min_look_s).otherwise(rules.min_bout_s),
        )
        window = bouts["window"].to_numpy()
        cut = (pl.col("start_s") < usable.start_s[window] + TOLERANCE_S) | (
            pl.col("end_s") > usable.end_s[window] - TOLERANCE_S
        )
        return bouts.with_columns(cut=cut).drop("window")

    @cached_property
    def bouts(self) -> pl.DataFrame:
        coverage = self.coverage
        tables = [
            self.bouts_in(coverage.usable & windows).with_columns(condition=pl.lit(name))
            for name, windows in self.conditions.items()
        ]
        for what, own in (
            (UNSEEN, coverage.whole - coverage.usable),
            (MOTIONLESS, coverage.motionless),
        ):
            times = pl.DataFrame(
                {"start_s": own.start_s, "end_s": own.end_s, "duration_s": own.end_s - own.start_s}
            )
            tables.append(times.with_columns(what=pl.lit(what), condition=pl.lit(WHOLE)))
        table = self.described(pl.concat(tables, how="diagonal"))[BOUT_COLUMNS]
        return table.with_columns(pl.col(pl.Float64).round(6)).filter(self.is_video)

    def described(self, table: pl.DataFrame) -> pl.DataFrame:
        """With the owner and part of each `what`, and each person's name."""

        def text(column: str, values: Mapping[Any, str | None]) -> pl.Expr:
            return pl.col(column).replace_strict(values, default=None, return_dtype=pl.String)

        return table.with_columns(
            owner=text("what", {what: state.owner for what, state in STATES.items()}),
            part=text("what", {what: state.part for what, state in STATES.items()}),
            person_name=text("person", {n: name for n, name in self.names.items() if name}),
        )
