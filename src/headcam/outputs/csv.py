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
    # A spreadsheet would run a file name such as "=cmd.mp4" as a formula.
    frames = result.frames.with_columns(
        pl.col("source").str.replace(r"^(\s*[=+\-@]|[\t\r])", "'$1")
    )
    for table, file in zip((result.parts, frames), files, strict=True):
        # Excel needs the byte-order mark to read other scripts; other programs prefer none.
        has_other_scripts = (
            "source" in table and table["source"].str.contains(r"[^\x00-\x7f]").any()
        )
        with replacing(file) as unfinished, unfinished.open("wb") as stream:
            table.write_csv(stream, include_bom=has_other_scripts)
    return files
