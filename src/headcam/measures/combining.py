"""One table of measures for a whole study."""

import os
from collections.abc import Iterable, Iterator
from pathlib import Path

import polars as pl

from headcam.errors import HeadcamError
from headcam.files import StrPath, printable, write_bytes, writing_to
from headcam.measures.measuring import names_of
from headcam.measures.own_tables import RECORDING, name_key
from headcam.measures.summary import SUMMARY_COLUMNS
from headcam.outputs.exports.csv import csv_bytes
from headcam.results.storage import RUN_FILE, Result, as_result
from headcam.typed import LINE, MISSING_WORDS, TypedTable, read_typed

Results = Result | StrPath | Iterable[Result | StrPath]


def combine(results: Results, table: StrPath | None = None) -> pl.DataFrame:
    """The summaries of results, or of all below some folders, after a `recording` column.

    `table` has a row for each recording, and its other columns are joined on.
    """
    own = read_typed(Path(table), RECORDING, keep_others=True) if table else None
    columns = _own_columns(own) if own else None
    summaries, used = [], dict[int, str]()
    for name, result, folder in each_result(results):
        extra: dict[str, pl.Expr] = {"recording": pl.lit(name)}
        if own and columns is not None:
            row = _row_of(own, name, names_of(result, folder), used)
            extra |= {c.name: pl.lit(c[row], c.dtype) for c in columns.iter_columns()}
        summaries.append(result.summary.with_columns(**extra).select(*extra, *SUMMARY_COLUMNS))
    if not summaries:
        raise HeadcamError("There is no result to combine. Name some.")
    return pl.concat(summaries)


def write_combined(results: Results, table: Path | None, out: Path) -> pl.DataFrame:
    """It replaces only an earlier combined table, never a user's own."""
    with writing_to(out):
        if out.is_file() and out.stat().st_size:
            with out.open("rb") as file:
                if (
                    not file.readline(100_000).rstrip().endswith(SUMMARY_COLUMNS[-1].encode())
                    or out.with_name(RUN_FILE).exists()
                ):
                    raise HeadcamError(f"{out} holds something else. Choose another name.")
    combined = combine(results, table)
    write_bytes(out, csv_bytes(combined))
    return combined


def result_folders(paths: Iterable[StrPath]) -> list[Path]:
    """Each finished result at or below these paths, once."""
    found: dict[Path, Path] = {}
    for path in map(Path, paths):
        if not (runs := sorted(path.rglob(RUN_FILE))):
            raise HeadcamError(f"{path} holds no finished result. Run `headcam analyze` first.")
        found |= {run.resolve(): run.parent for run in runs}
    return list(found.values())


def each_result(results: Results) -> Iterator[tuple[str, Result, Path | None]]:
    """Named by as much of the end of their paths as tells them apart."""
    given = [results] if isinstance(results, Result | str | os.PathLike) else list(results)
    items = [each for each in given if isinstance(each, Result)]
    folders = result_folders(each for each in given if not isinstance(each, Result))
    paths = [Path(each.run["input"]["path"]).with_suffix("") for each in items]
    paths += [Path(os.path.abspath(folder)) for folder in folders]  # noqa: PTH100
    if len(set(paths)) < len(paths):
        raise HeadcamError("Two results are of one recording. Save them, and give their folders.")
    root = os.path.commonpath([path.parent for path in paths] or [Path()])
    sources: list[Result | Path] = [*items, *folders]
    for path, each in zip(paths, sources, strict=True):
        folder = None if isinstance(each, Result) else each
        yield printable(path.relative_to(root).as_posix()), as_result(each), folder


def _own_columns(table: TypedTable) -> pl.DataFrame:
    """Numbers become numbers, whatever their decimal mark. Codes such as 007 stay text."""
    cells = table.cells.drop(LINE, "recording")
    if taken := sorted(set(cells.columns) & set(SUMMARY_COLUMNS)):
        raise HeadcamError(
            f"{table.path} has a column {taken[0]!r}, as the measures do. Rename it."
        )
    columns = []
    for column in cells.iter_columns():
        filled = column.filter(~column.str.to_lowercase().is_in(MISSING_WORDS))
        if filled.str.contains(r"^-?(0|[1-9]\d{0,14})([.,]\d+)?([eE][+-]\d+)?$").all() and len(
            filled
        ):
            numbers = pl.Series(
                column.name, table.numbers(column.name, may_lack=True), nan_to_null=True
            )
            columns.append(
                numbers if filled.str.contains("[.,eE]").any() else numbers.cast(pl.Int64)
            )
        else:
            columns.append(column.replace("", None))
    return pl.DataFrame(columns)


def _row_of(table: TypedTable, name: str, names: set[str], used: dict[int, str]) -> int:
    keys = [name_key(typed) for typed in table.texts("recording")]
    rows = [row for row, key in enumerate(keys) if key == name_key(name)]
    rows = rows or [row for row, key in enumerate(keys) if key in names]
    lines = " and ".join(str(line) for line in table.cells[LINE].gather(rows))
    if not rows:
        raise HeadcamError(f"{table.path} has no row for the recording {name!r}. Add one.")
    if len(rows) > 1:
        raise HeadcamError(f"{table.path}, lines {lines}: these are all for {name!r}. Keep one.")
    if (other := used.setdefault(rows[0], name)) != name:
        raise HeadcamError(
            f"{table.path}, line {lines}: that fits both {other!r} and {name!r}. "
            "Give each a row, under that full name."
        )
    return rows[0]
