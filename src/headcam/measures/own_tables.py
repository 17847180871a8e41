"""The tables that a lab keeps about its recordings: intervals, names and its own columns."""

import os
from collections import Counter
from collections.abc import Iterable, Sequence
from pathlib import Path, PurePath, PureWindowsPath
from unicodedata import normalize

import numpy as np
import polars as pl

from headcam.errors import HeadcamError
from headcam.files import StrPath
from headcam.measures.rules import EXCLUDE, WHOLE
from headcam.recording.inputs import VIDEO_SUFFIXES
from headcam.typed import LINE, Headings, TypedTable, read_typed

RECORDING = {"recording": ["recording", "video", "file", "filename", "file name", "source"]}
TIMES = {
    "start": ["start", "start time", "onset", "begin", "begin time", "from"],
    "end": ["end", "end time", "offset", "stop", "stop time", "to"],
}
CONDITION = {"condition": ["condition", "name", "label", "interval", "phase"]}
NAMES = {"person": ["person", "number"], "name": ["name", "person name"]}
EXCLUDING_WORDS = (EXCLUDE, "excluded")
MAX_INTERVALS, MAX_CONDITIONS = 100_000, 1000

# A file, or rows that hold its needed columns in order.
Table = StrPath | Iterable[Sequence[object]]


def folded(name: str) -> str:
    return normalize("NFC", name).casefold()


def ways_to_name(paths: Iterable[PurePath]) -> set[str]:
    """Every ending of these paths, as `name_key` gives it."""
    return {name_key("/".join(path.parts[i:])) for path in paths for i in range(len(path.parts))}


def name_key(typed: str) -> str:
    path = PureWindowsPath(folded(typed.strip()))
    return (path.with_suffix("") if path.suffix in VIDEO_SUFFIXES else path).as_posix().strip("/")


def read_intervals(
    given: Table, names: set[str], length_s: float
) -> list[tuple[float, float, str]]:
    """Those of the recording that has these `names`."""
    table = _typed(given, "intervals", TIMES | CONDITION)
    if not (conditions := table.texts("condition")) and isinstance(given, str | os.PathLike):
        raise HeadcamError(f"{table.path} has headings but no intervals. Add some.")
    spelling = {folded(name): name for name in reversed(conditions)}
    table.fault(
        np.array([folded(name) == WHOLE for name in conditions], bool),
        "condition",
        "That name stands for the whole recording. Choose another.",
    )
    if len(spelling) > MAX_CONDITIONS:
        raise HeadcamError(f"{table.path} has over {MAX_CONDITIONS:,} conditions. Use fewer names.")
    spelling |= dict.fromkeys(EXCLUDING_WORDS, EXCLUDE)
    own = _own_times(table, names, length_s)
    return [(start_s, end_s, spelling[folded(conditions[row])]) for row, start_s, end_s in own]


def read_exclusions(given: Table, names: set[str], length_s: float) -> list[tuple[float, float]]:
    table = _typed(given, "exclude", TIMES)
    return [
        (start_s, end_s) for _, start_s, end_s in _own_times(table, names, length_s, may_lack=True)
    ]


def read_names(path: Path, names: set[str]) -> tuple[dict[int, str], list[list[int]]]:
    """Each person's name, and the groups of numbers that share one and so are one person."""
    table = read_typed(path, NAMES, RECORDING)
    numbers = table.numbers("person")
    table.fault((numbers % 1 > 0) | (numbers < 1) | (numbers > 1e9), "person", "Give their number.")
    groups: dict[str, list[int]] = {}
    name_of: dict[int, str] = {}
    for row in _own_rows(table, names):
        number, name = int(numbers[row]), " ".join(table.cells["name"][row].split())
        if name:
            group = groups.setdefault(folded(name), [])
            name = name_of[group[0]] if group else name
            if name_of.setdefault(number, name) != name:
                is_row = table.cells[LINE] == table.cells[LINE][row]
                table.fault(is_row, "name", f"Person {number} has another name above. Keep one.")
            group.append(number)
    return name_of, [group for group in groups.values() if len(set(group)) > 1]


def check_unambiguous(path: Path, names: list[set[str]]) -> None:
    """With several recordings, each row of a table of times must fit exactly one."""
    table = read_typed(path, TIMES, RECORDING)
    if len(names) > 1 and "recording" in table:
        fits = Counter(name for own in names for name in own)
        counts = np.array([fits[name_key(typed)] for typed in table.texts("recording")])
        table.fault(counts > 1, "recording", "That fits several results. Add its folder's name.")
        table.fault(counts == 0, "recording", "That fits none of the results. Correct it.")


def _typed(given: Table, argument: str, needed: Headings) -> TypedTable:
    """Rows become a typed table too, so that they meet the same checks."""
    if isinstance(given, str | os.PathLike):
        return read_typed(Path(given), needed, RECORDING)
    rows: list[list[object]] = []
    for line, row in enumerate(given if isinstance(given, Iterable) else [given], 1):
        if not isinstance(row, tuple | list | np.ndarray) or len(row) != len(needed):
            raise HeadcamError(
                f"Give {argument} as a table's path, or as rows of ({', '.join(needed)})."
            )
        rows.append([line, *("" if cell is None else str(cell).strip() for cell in row)])
    cells = pl.DataFrame(rows, {LINE: pl.Int64} | dict.fromkeys(needed, pl.String), orient="row")
    return TypedTable(Path(argument), cells, {name: name for name in needed}, {}, ",")


def _own_rows(table: TypedTable, names: set[str], may_lack: bool = False) -> list[int]:
    if "recording" not in table:
        return list(range(table.cells.height))
    typed = table.texts("recording")
    rows = [row for row, name in enumerate(typed) if name_key(name) in names]
    if typed and not rows and not may_lack:
        raise HeadcamError(
            f"No row of {table.path} is for the recording {min(names, key=len)!r}; "
            f"its first is for {typed[0]!r}. Add rows, or correct the name."
        )
    return rows


def _own_times(
    table: TypedTable, names: set[str], length_s: float, may_lack: bool = False
) -> list[tuple[int, float, float]]:
    if table.cells.height > MAX_INTERVALS:
        raise HeadcamError(f"{table.path} has over {MAX_INTERVALS:,} intervals. Split it.")
    start_s, end_s = table.seconds("start"), table.seconds("end")
    table.fault(start_s < 0, "start", "Give the time from the video's first frame.")
    table.fault(end_s < start_s, "end", "That is before its start. Correct it.")
    rows = _own_rows(table, names, may_lack)
    is_late = pl.int_range(len(start_s), eager=True).is_in(rows).to_numpy() & (start_s >= length_s)
    advice = "Give times from its first frame, in seconds or with the unit in the heading."
    table.fault(is_late, "start", f"The recording ends at {length_s:.1f} s. {advice}")
    return [(row, float(start_s[row]), float(end_s[row])) for row in rows]
