"""Tables as people type and save them: any separator, decimal commas, titles and empty rows."""

import csv
import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import islice
from pathlib import Path
from typing import TextIO

import numpy as np
import polars as pl

from headcam.boxes import Floats
from headcam.errors import HeadcamError

MAX_FILE_BYTES = 4_000_000_000
MAX_TITLE_LINES, MAX_LINE_LENGTH, ROWS_PER_PIECE = 30, 100_000, 50_000
SEPARATORS = ",;\t|"
SECONDS_PER_UNIT = {"s": 1, "ms": 1e-3, "us": 1e-6, "ns": 1e-9, "min": 60, "h": 3600}
UNIT_WORDS = {
    **dict.fromkeys(["s", "sec", "secs", "second", "seconds"], "s"),
    **dict.fromkeys(["ms", "msec", "milliseconds"], "ms"),
    **dict.fromkeys(["min", "mins", "minutes"], "min"),
    **dict.fromkeys(["us", "\N{MICRO SIGN}s", "\N{GREEK SMALL LETTER MU}s", "microseconds"], "us"),
    **{"ns": "ns", "hours": "h", "px": "px", "pixels": "px"},
}
TRUE_WORDS, FALSE_WORDS = ("1", "yes", "y", "true", "t", "x"), ("0", "no", "n", "false", "f")
MISSING_WORDS = ("", "na", "nan", "n/a", "#n/a", "null", "none", ".", "-")
LINE = " line"  # no heading starts with a space
_CLOCK = r"^(\d+):([0-5]?\d):([0-5]?\d(?:[.,]\d+)?)$"
_GROUPED = r"^[+-]?[1-9]\d{0,2}[.,]\d{3}$"

# For each column that we know, the headings that it may have, best first.
Headings = Mapping[str, Sequence[str]]


@dataclass(frozen=True, eq=False)
class TypedTable:
    path: Path
    cells: pl.DataFrame  # as text, with `LINE`
    heading_of: dict[str, str]  # each known column's, in plain words and without its unit
    unit_of: dict[str, str]
    separator: str

    def __contains__(self, column: str) -> bool:
        return column in self.heading_of

    def fault(self, rows: pl.Series | np.ndarray, column: str, problem: str) -> None:
        """Raises an error for the first of `rows` that is true, if any is."""
        for line, cell in self.cells.filter(rows).select(LINE, column).head(1).iter_rows():
            heading = self.heading_of.get(column, column)
            raise HeadcamError(f"{self.path}, line {line}: {heading} is {cell[:40]!r}. {problem}")

    def texts(self, column: str) -> list[str]:
        self.fault(self.cells[column] == "", column, "Fill it in.")
        return self.cells[column].str.replace_all(r"\s+", " ").to_list()

    def numbers(self, column: str, may_lack: bool = False) -> Floats:
        """NaN stands for an empty cell, if that is allowed."""
        return self._numbers(column, self.cells[column], may_lack, "Give a number.")

    def seconds(self, column: str, may_lack: bool = False) -> Floats:
        """From h:mm:ss, or from numbers in the heading's unit, which is seconds if it has none."""
        cells, advice = self.cells[column], "Give seconds, or h:mm:ss."
        two_fields = cells.str.contains(r"^\d+:\d+([.,]\d+)?$")
        self.fault(two_fields, column, f"That could be minutes or hours. {advice}")
        is_clock = cells.str.contains(_CLOCK)
        numbers = self._numbers(column, cells.set(is_clock, "0"), may_lack, advice)
        numbers = numbers * SECONDS_PER_UNIT.get(self.unit_of.get(column, "s"), 1)
        fields = cells.filter(is_clock).str.replace(",", ".").str.extract_groups(_CLOCK)
        numbers[is_clock] = fields.struct.unnest().cast(pl.Float64).to_numpy() @ [3600, 60, 1]
        return numbers

    def flags(self, column: str) -> Floats:
        """1 for yes, 0 for no, and NaN for an empty cell."""
        words = self.cells[column].str.to_lowercase().str.replace(r"^([01])[.,]0+$", "$1")
        known = words.is_in([*TRUE_WORDS, *FALSE_WORDS, *MISSING_WORDS, "?"])
        self.fault(~known, column, "Give yes or no, or 1 or 0.")
        return np.select([words.is_in(TRUE_WORDS), words.is_in(FALSE_WORDS)], [1, 0], np.nan)

    def _numbers(self, column: str, cells: pl.Series, may_lack: bool, advice: str) -> Floats:
        numbers = cells.str.replace(",", ".", literal=True).cast(pl.Float64, strict=False)
        is_missing = cells.str.to_lowercase().is_in(MISSING_WORDS) & may_lack
        self.fault(~numbers.is_finite().fill_null(False) & ~is_missing, column, advice)
        for mark, other in (",.", ".,"):
            grouped = cells.str.contains(_GROUPED) & cells.str.contains(mark, literal=True)
            # In 1,250 the comma may group thousands, as may the point in 1.250 beside 3,5 or ";".
            is_usual = mark == ("," if self.separator == ";" else ".")
            if (
                grouped.any()
                and not self._is_decimal(mark)
                and (self._is_decimal(other) or not is_usual)
            ):
                remedy = "End decimals with another 0, and put no mark between thousands."
                self.fault(grouped, column, f"That could be decimals or thousands. {remedy}")
        return numbers.fill_null(np.nan).to_numpy(writable=True)

    def _is_decimal(self, mark: str) -> bool:
        """Whether some number can only be read with that as its decimal mark."""
        known = pl.exclude(LINE)
        is_sure = known.str.contains(rf"^[+-]?\d*[{mark}]\d+$") & ~known.str.contains(_GROUPED)
        return bool(self.cells.select(pl.any_horizontal(is_sure).any()).item())


def read_typed(
    path: Path, needed: Headings, optional: Headings | None = None, keep_others: bool = False
) -> TypedTable:
    """Known columns get our names. Others, if kept, have their headings in lower case."""
    try:
        if path.stat().st_size > MAX_FILE_BYTES:
            raise HeadcamError(f"{path} is over 4 GB, the limit for a table. Split it.")
        with path.open(encoding="utf-8-sig", newline="") as file:
            separator, line, headings = _heading_row(path, file, needed)
            places = _places(path, line, headings, {**needed, **(optional or {})})
            kept = places | (_others(path, line, headings, places) if keep_others else {})
            rows = _rows(path, file, separator, line, len(headings), list(kept.values()))
            schema = {LINE: pl.Int64} | dict.fromkeys(kept, pl.String)
            pieces = [pl.DataFrame(schema=schema)]
            while piece := list(islice(rows, ROWS_PER_PIECE)):
                pieces.append(pl.DataFrame(piece, schema, orient="row"))
    except OSError as error:
        raise HeadcamError(f"Cannot open {path}: {error.strerror}. Check the path.") from error
    except UnicodeDecodeError as error:
        raise HeadcamError(f"{path} is not text in UTF-8. Save it as CSV UTF-8.") from error
    cells = pl.concat(pieces, rechunk=True).with_columns(
        pl.col(pl.String).str.strip_chars_end("\0").str.strip_chars()  # fixed-width exports pad
    )
    words = {name: _plain(headings[place]) for name, place in places.items()}
    return TypedTable(
        path,
        cells,
        {name: heading for name, (heading, _) in words.items()},
        {name: unit for name, (_, unit) in words.items() if unit},
        separator,
    )


def _plain(heading: str) -> tuple[str, str]:
    """A heading's words, and its unit."""
    words = re.findall(r"[^\W_]+", re.sub(r"(?i)[(\[]h+:mm:ss[)\]]", "", heading).lower())
    if len(words) > 1 and words[-1] in UNIT_WORDS:
        return " ".join(words[:-1]), UNIT_WORDS[words[-1]]
    return " ".join(words), ""


def _heading_row(path: Path, file: TextIO, needed: Headings) -> tuple[str, int, list[str]]:
    lacking, options = list(needed), []
    for line in range(1, MAX_TITLE_LINES + 1):
        text = file.readline(MAX_LINE_LENGTH)
        for separator in SEPARATORS:
            headings = next(csv.reader([text], delimiter=separator, skipinitialspace=True), [])
            words = {_plain(heading)[0] for heading in headings}
            missing = [name for name in needed if words.isdisjoint(needed[name])]
            lacking = min(lacking, missing, key=len)
            if not missing:
                options.append((separator, line, headings))
        if options:
            return max(options, key=lambda option: len(option[2]))
    raise HeadcamError(
        f"{path} has no row of headings with {' and '.join(map(repr, lacking))}. "
        f"It needs the columns {', '.join(needed)}."
    )


def _places(path: Path, line: int, headings: list[str], known: Headings) -> dict[str, int]:
    words, places = [_plain(heading)[0] for heading in headings], {}
    for name, choices in known.items():
        if word := next((choice for choice in choices if choice in words), None):
            if words.count(word) > 1:
                raise HeadcamError(f"{path}, line {line}: two columns are {word!r}. Rename one.")
            places[name] = words.index(word)
    return places


def _others(path: Path, line: int, headings: list[str], known: dict[str, int]) -> dict[str, int]:
    places: dict[str, int] = {}
    for place, name in enumerate(heading.strip().lower() for heading in headings):
        if name and place not in known.values():
            if name in places or name in known:
                raise HeadcamError(f"{path}, line {line}: two columns are {name!r}. Rename one.")
            places[name] = place
    return places


def _rows(
    path: Path, file: TextIO, separator: str, heading_line: int, width: int, places: list[int]
) -> Iterator[list[object]]:
    reader, line = csv.reader(file, delimiter=separator, skipinitialspace=True), heading_line + 1
    try:
        for row in reader:
            if len(row) != width:
                if "".join(row[width:]).strip():
                    raise csv.Error("it has more cells than there are headings")
                row += [""] * (width - len(row))
            if "".join(row).strip():
                if reader.line_num + heading_line > line and not _closes_quotes(row):
                    raise csv.Error("a quotation mark is not closed")
                yield [line, *map(row.__getitem__, places)]
            line = heading_line + reader.line_num + 1
    except csv.Error as error:
        raise HeadcamError(
            f"{path}, line {line}: {error}. "
            f"Put quotation marks round a cell with {separator!r} in it."
        ) from error


def _closes_quotes(row: list[str]) -> bool:
    """A cell whose quotation is left open swallows the rows after it, with their separators."""
    return not any(re.search(rf"[\r\n].*[{SEPARATORS}].*[{SEPARATORS}]|[\r\n]$", c) for c in row)
