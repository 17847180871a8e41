"""A result, and the folder that holds it."""

import io
import json
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import count
from pathlib import Path
from typing import Any

import polars as pl

from headcam.errors import HeadcamError
from headcam.files import StrPath, finish_writing, printable, write_together, writing_to
from headcam.measures.findings import Findings
from headcam.measures.gaze import with_targets
from headcam.measures.rules import RULES_KEY, Rules
from headcam.measures.summary import summary
from headcam.recording.lens import ASSUMED_FOV_DEG, Lens
from headcam.results.tables import (
    ADDED_COLUMNS,
    ADDED_FRAME_COLUMNS,
    FRAME_SCHEMA,
    GAZE_SCHEMA,
    PART_SCHEMA,
    with_durations,
)

FORMAT_VERSION = 1
RUN_FILE, FRAMES_FILE, PARTS_FILE = "run.json", "frames.parquet", "parts.parquet"
GAZE_FILE = "gaze.parquet"
AGREEMENT_KEY = "agreement"  # in `run`, once a user has evaluated it
EDITS_KEY = "people"  # in `run`, once a user has named or merged any


@dataclass(frozen=True)
class Edits:
    """A user's names and merges, by the numbers that the analysis gave."""

    names: dict[int, str]
    merged: dict[int, int]
    revision: int


def edits_of(run: dict[str, Any]) -> Edits:
    stored = run.get(EDITS_KEY) or {"names": {}, "merged": {}, "revision": 0}
    return Edits(
        {int(person): str(name) for person, name in stored["names"].items()},
        {int(number): int(person) for number, person in stored["merged"].items()},
        int(stored["revision"]),
    )


@dataclass(frozen=True, eq=False, repr=False)
class Result:
    """What was found in one recording."""

    frames: pl.DataFrame
    """A row for each analysed frame, also when it shows nothing or could not be used."""
    parts: pl.DataFrame
    """A row for each hand and head, in the order of the frames."""
    run: dict[str, Any]
    """The input, settings, versions and timings."""
    gaze: pl.DataFrame | None = None
    """A row for each gaze sample, if the recording has any."""

    @property
    def rules(self) -> Rules:
        return Rules.of(self.run)

    @property
    def name(self) -> str:
        return printable(Path(self.run["input"]["path"]).name)

    @cached_property
    def findings(self) -> Findings:
        return Findings(self.frames, self.parts, self.gaze, self.rules, Lens.from_fov(self.fov_deg))

    @property
    def fov_deg(self) -> float:
        return float(self.run.get("lens", {}).get("fov_deg", ASSUMED_FOV_DEG))

    @cached_property
    def summary(self) -> pl.DataFrame:
        """A row for each measure."""
        return summary(self.findings)

    @property
    def bouts(self) -> pl.DataFrame:
        """A row for each bout and look."""
        return self.findings.bouts

    def with_gaze_targets(self) -> "Result":
        """A copy in which what gaze is on agrees with the people and the rules."""
        if self.gaze is None:
            return self
        return replace(
            self, gaze=with_targets(self.gaze, self.frames, self.parts, self.rules, self.fov_deg)
        )

    def __repr__(self) -> str:
        return (
            f"<Result of {self.name!r}: {self.frames.height:,} frames, {self.parts.height:,} parts>"
        )

    def _repr_html_(self) -> str:
        from headcam.outputs.report import notebook_html

        return notebook_html(self)

    def save(self, folder: StrPath) -> None:
        """Writes into `folder`, replacing an earlier result only if it is of the same recording."""
        folder = Path(folder)
        if not _may_hold(folder, self):
            raise HeadcamError(
                f"{folder} holds the result of another recording, or people who were named or "
                "merged since. Load it again, or choose a new folder."
            )
        from headcam.outputs.report import readable_files

        result = with_stored_rules(self, folder)
        tables = {FRAMES_FILE: result.frames, PARTS_FILE: result.parts, GAZE_FILE: result.gaze}
        contents = {name: _parquet(table) for name, table in tables.items() if table is not None}
        run = (json.dumps(result.run, indent=2) + "\n").encode()
        # `run.json` marks a finished result, so it comes last.
        write_together(folder, contents | readable_files(result) | {RUN_FILE: run})
        if result.gaze is None:
            with writing_to(folder):
                (folder / GAZE_FILE).unlink(missing_ok=True)


def _parquet(table: pl.DataFrame) -> bytes:
    content = io.BytesIO()
    table.write_parquet(content)
    return content.getvalue()


def with_stored_rules(result: Result, folder: Path) -> Result:
    """A user's intervals and exclusions hold for the recording, so a new analysis keeps them."""
    from headcam.measures.measuring import with_rules

    if RULES_KEY in result.run or not (folder / RUN_FILE).exists():
        return result
    stored = json.loads((folder / RUN_FILE).read_bytes())
    return with_rules(result, Rules.of(stored)) if RULES_KEY in stored else result


def load(folder: StrPath) -> Result:
    """Reads back what `headcam analyze` or `Result.save` wrote."""
    folder = Path(folder)
    try:
        finish_writing(folder)
        run = json.loads((folder / RUN_FILE).read_bytes())
        if run["format_version"] > FORMAT_VERSION:
            raise HeadcamError(
                f"{folder} has the newer result format {run['format_version']}. Upgrade headcam."
            )
        missing = {"path", "kind", "fingerprint"} - run["input"].keys() | {"settings"} - run.keys()
        edits_of(run), Rules.of(run)  # these fail if they are damaged
        # From bytes, since Polars would take brackets in a path for a pattern.
        frames, parts = (
            pl.read_parquet((folder / name).read_bytes()) for name in (FRAMES_FILE, PARTS_FILE)
        )
        frames = frames if "duration_s" in frames else with_durations(frames)
        frames, parts = _filled(frames, ADDED_FRAME_COLUMNS), _filled(parts, ADDED_COLUMNS)
        gaze = None
        if run.get("gaze"):
            gaze = pl.read_parquet((folder / GAZE_FILE).read_bytes())
            missing |= set(GAZE_SCHEMA) - set(gaze.columns)
        missing |= set(FRAME_SCHEMA) - set(frames.columns) | set(PART_SCHEMA) - set(parts.columns)
        if missing:
            raise ValueError(f"it lacks {', '.join(sorted(missing))}")
    except (FileNotFoundError, NotADirectoryError) as error:
        raise HeadcamError(
            f"{folder} is not a finished result: it has no {Path(error.filename).name}. "
            "Name one recording's folder inside the output folder, or run `headcam analyze` again."
        ) from error
    except (
        OSError,
        ValueError,
        LookupError,
        TypeError,
        AttributeError,
        pl.exceptions.PolarsError,
    ) as error:
        raise HeadcamError(
            f"The result in {folder} is damaged ({error}). Run `headcam analyze` again."
        ) from error
    return Result(frames, parts.sort("frame", maintain_order=True), run, gaze)


def _filled(table: pl.DataFrame, columns: Mapping[str, type[pl.DataType]]) -> pl.DataFrame:
    return table.with_columns(
        pl.lit(None, t).alias(n) for n, t in columns.items() if n not in table
    )


def as_result(result: Result | StrPath) -> Result:
    return result if isinstance(result, Result) else load(result)


def free_folder(wanted: Path, result: Result) -> Path:
    """`wanted`, or that name with a number if it holds what must not be lost."""
    with writing_to(wanted):
        return next(folder for folder in numbered_folders(wanted) if _may_hold(folder, result))


def numbered_folders(wanted: Path) -> Iterator[Path]:
    return (wanted.with_name(f"{wanted.name}-{n}") if n > 1 else wanted for n in count(1))


def _may_hold(folder: Path, result: Result) -> bool:
    finish_writing(folder)
    if not (folder / RUN_FILE).exists():
        return not folder.is_file()
    try:
        stored = json.loads((folder / RUN_FILE).read_bytes())
        # A user's names belong to one analysis's numbers, so only later edits may replace them.
        old, new = edits_of(stored), edits_of(result.run)
        Rules.of(stored)  # fails if they are damaged
        is_later = new.revision > old.revision or new == old
        is_kept = not (old.names or old.merged) or (
            is_later and stored["timings"] == result.run["timings"]
        )
        return bool(stored["input"] == result.run["input"]) and is_kept
    except (OSError, ValueError, LookupError, TypeError, AttributeError, HeadcamError):
        return False
