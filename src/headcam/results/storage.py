"""A result, and the folder that holds it."""

import io
import json
from contextlib import ExitStack
from dataclasses import dataclass
from itertools import count
from pathlib import Path
from typing import Any

import polars as pl

from headcam.errors import HeadcamError
from headcam.files import StrPath, replacing, writing_to
from headcam.results.tables import ADDED_COLUMNS, FRAME_SCHEMA, PART_SCHEMA

FORMAT_VERSION = 1
RUN_FILE, FRAMES_FILE, PARTS_FILE = "run.json", "frames.parquet", "parts.parquet"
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


@dataclass(frozen=True, eq=False)
class Result:
    """What was found in one recording."""

    frames: pl.DataFrame
    """A row for each analysed frame, also when it shows nothing or could not be used."""
    parts: pl.DataFrame
    """A row for each hand and head, in the order of the frames."""
    run: dict[str, Any]
    """The input, settings, versions and timings."""

    def save(self, folder: StrPath) -> None:
        """Writes into `folder`, replacing an earlier result only if it is of the same recording."""
        folder = Path(folder)
        if not _may_hold(folder, self):
            raise HeadcamError(
                f"{folder} holds the result of another recording, or people who were named or "
                "merged since. Load it again, or choose a new folder."
            )
        # `run.json` marks a finished result: it goes first, and comes back last.
        with ExitStack() as stack:
            run, frames, parts = (
                stack.enter_context(replacing(folder / name))
                for name in (RUN_FILE, FRAMES_FILE, PARTS_FILE)
            )
            run.write_text(json.dumps(self.run, indent=2) + "\n", encoding="utf-8")
            for table, path in ((self.frames, frames), (self.parts, parts)):
                content = io.BytesIO()
                table.write_parquet(content)
                path.write_bytes(content.getbuffer())
            (folder / RUN_FILE).unlink(missing_ok=True)


def load(folder: StrPath) -> Result:
    """Reads back what `headcam analyze` or `Result.save` wrote."""
    folder = Path(folder)
    try:
        run = json.loads((folder / RUN_FILE).read_bytes())
        if run["format_version"] > FORMAT_VERSION:
            raise HeadcamError(
                f"{folder} has the newer result format {run['format_version']}. Upgrade headcam."
            )
        missing = {"path", "kind", "fingerprint"} - run["input"].keys() | {"settings"} - run.keys()
        edits_of(run)  # fails if they are damaged
        # From bytes, since Polars would take brackets in a path for a pattern.
        frames, parts = (
            pl.read_parquet((folder / name).read_bytes()) for name in (FRAMES_FILE, PARTS_FILE)
        )
        parts = parts.with_columns(
            pl.lit(None, dtype).alias(name)
            for name, dtype in ADDED_COLUMNS.items()
            if name not in parts
        )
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
    return Result(frames, parts.sort("frame", maintain_order=True), run)


def as_result(result: Result | StrPath) -> Result:
    return result if isinstance(result, Result) else load(result)


def free_folder(wanted: Path, result: Result) -> Path:
    """`wanted`, or that name with a number if it holds what must not be lost."""
    with writing_to(wanted):
        names = (wanted.with_name(f"{wanted.name}-{n}") if n > 1 else wanted for n in count(1))
        return next(folder for folder in names if _may_hold(folder, result))


def _may_hold(folder: Path, result: Result) -> bool:
    if not (folder / RUN_FILE).exists():
        return not folder.is_file()
    try:
        stored = json.loads((folder / RUN_FILE).read_bytes())
        # A user's names belong to one analysis's numbers, so only later edits may replace them.
        old, new = edits_of(stored), edits_of(result.run)
        is_later = new.revision > old.revision or new == old
        is_kept = not (old.names or old.merged) or (
            is_later and stored["timings"] == result.run["timings"]
        )
        return bool(stored["input"] == result.run["input"]) and is_kept
    except (OSError, ValueError, LookupError, TypeError, AttributeError):
        return False
