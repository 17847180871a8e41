"""A result's tables as CSV."""

from pathlib import Path

import polars as pl

from headcam.files import StrPath, replacing
from headcam.results.storage import Result


def export_csv(result: Result, path: StrPath) -> list[Path]:
    """Writes `parts.csv` and `frames.csv` in a folder, or `NAME.csv` and `NAME_frames.csv`."""
    path = Path(path)
    files = [path / "parts.csv", path / "frames.csv"]
    if path.suffix.lower() == ".csv":
        files = [path, path.with_stem(f"{path.stem}_frames")]
    tables = [(result.parts, "person_name"), (result.frames, "source")]
    for (table, text), file in zip(tables, files, strict=True):
        # A spreadsheet would run a name such as "=cmd.mp4" as a formula.
        table = table.with_columns(pl.col(text).str.replace(r"^(\s*[=+\-@]|[\t\r])", "'$1"))
        # Excel needs the byte-order mark to read other scripts; other programs prefer none.
        has_other_scripts = table[text].str.contains(r"[^\x00-\x7f]").any()
        with replacing(file) as unfinished, unfinished.open("wb") as stream:
            table.write_csv(stream, include_bom=has_other_scripts)
    return files
