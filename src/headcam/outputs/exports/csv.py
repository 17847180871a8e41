"""Tables as CSV that spreadsheets and R both read rightly."""

import io
from pathlib import Path

import polars as pl

from headcam.files import StrPath, write_bytes
from headcam.results.storage import Result

_FORMULA = r"^(\s*[=+\-@]|[\t\r])"


def export_csv(result: Result, path: StrPath) -> list[Path]:
    """Writes `parts.csv`, `frames.csv` and any `gaze_targets.csv` in a folder.

    If `path` is `NAME.csv`, they are that, `NAME_frames.csv` and `NAME_gaze_targets.csv`.
    """
    path, files = Path(path), []
    for name, table in (("parts", result.parts), ("frames", result.frames), ("gaze", result.gaze)):
        # A tracker's own table may be called gaze.csv.
        file = path / f"{'gaze_targets' if name == 'gaze' else name}.csv"
        if path.suffix.lower() == ".csv":
            file = path if name == "parts" else path.with_stem(f"{path.stem}_{file.stem}")
        if table is not None:
            write_bytes(file, csv_bytes(table))
            files.append(file)
    return files


def csv_bytes(table: pl.DataFrame) -> bytes:
    # A spreadsheet would run a name such as "=cmd.mp4" as a formula.
    texts = [column for column in table.iter_columns() if column.dtype == pl.String]
    headings = pl.Series(table.columns)
    every = pl.concat([headings, *(column.unique().drop_nulls().alias("") for column in texts)])
    if every.str.contains(_FORMULA).any():
        table = table.with_columns(pl.col(pl.String).str.replace(_FORMULA, "'$1"))
        table.columns = headings.str.replace(_FORMULA, "'$1").to_list()
    content = io.BytesIO()
    # Excel needs the byte-order mark to read other scripts; other programs prefer none.
    table.write_csv(content, include_bom=every.str.contains(r"[^\x00-\x7f]").any())
    return content.getvalue()
