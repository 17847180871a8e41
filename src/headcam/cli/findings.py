"""The commands that turn results into measures, and into other programs' files."""

from enum import StrEnum
from pathlib import Path
from typing import Annotated, Any

import typer

import headcam
from headcam.cli.common import ResultFolder, ResultFolders, Source, say


class ExportFormat(StrEnum):
    CSV = "csv"
    ELAN = "elan"
    DATAVYU = "datavyu"
    BORIS = "boris"
    CVAT = "cvat"
    COCO = "coco"
    MOT = "mot"
    VIA = "via"
    REPORT = "report"


def _seconds(text: str) -> Any:
    return typer.Option(metavar="SECONDS", help=text)


def measure(
    results: ResultFolders,
    intervals: Annotated[
        Path | None, typer.Option(metavar="TABLE", help="The start, end and name of conditions.")
    ] = None,
    exclude: Annotated[
        Path | None, typer.Option(metavar="TABLE", help="The start and end of what to leave out.")
    ] = None,
    exclude_motionless: Annotated[
        bool | None,
        typer.Option("--exclude-motionless/--keep-motionless", help="When the camera lay still."),
    ] = None,
    join_gap: Annotated[float | None, _seconds("Join bouts this near; at first 0.5.")] = None,
    min_bout: Annotated[float | None, _seconds("Drop shorter bouts; at first 0.")] = None,
    facing: Annotated[
        float | None, typer.Option(metavar="DEG", help="What counts as facing; at first 30.")
    ] = None,
    gaze_margin: Annotated[
        float | None, typer.Option(metavar="DEG", help="Gaze this near counts; at first 1.")
    ] = None,
    gaze_offset: Annotated[float | None, _seconds("Added to gaze's times; at first 0.")] = None,
    look_gap: Annotated[float | None, _seconds("Join looks this near; at first 0.2.")] = None,
    min_look: Annotated[float | None, _seconds("Drop shorter looks; at first 0.1.")] = None,
    reset: Annotated[bool, typer.Option("--reset", help="First undo all earlier choices.")] = False,
) -> None:
    """Write the measures and the report again by new rules, with no new analysis."""
    from headcam.measures.combining import result_folders
    from headcam.measures.measuring import check_recordings
    from headcam.outputs.terminal import summary

    given = {
        "exclude_motionless": exclude_motionless,
        "join_gap_s": join_gap,
        "min_bout_s": min_bout,
        "facing_deg": facing,
        "gaze_margin_deg": gaze_margin,
        "gaze_offset_s": gaze_offset,
        "look_gap_s": look_gap,
        "min_look_s": min_look,
    }
    changes = {name: value for name, value in given.items() if value is not None}
    folders = result_folders(results)
    check_recordings(folders, intervals, exclude)
    for folder in folders:
        result = headcam.measure(folder, intervals, exclude, reset=reset, **changes)
        result.save(folder)
        say(f"{folder}\n{summary(result)}")


def combine(
    results: ResultFolders,
    out: Annotated[Path, typer.Option("--out", "-o", help="A CSV file.")] = Path("combined.csv"),
    table: Annotated[
        Path | None, typer.Option(help="Your own columns, with a row for each `recording`.")
    ] = None,
) -> None:
    """Write one table of the measures of many recordings."""
    from headcam.measures.combining import write_combined

    combined = write_combined(results, table, out)
    say(f"Wrote {out}, with {combined['recording'].n_unique():,} recordings")


def export(
    result: ResultFolder,
    to: Annotated[
        list[ExportFormat], typer.Option(case_sensitive=False, help="The format; may be repeated.")
    ],
    out: Annotated[
        Path | None, typer.Option("--out", "-o", help="A file or a folder; by default RESULT.")
    ] = None,
    pictures: Annotated[bool, typer.Option("--pictures", help="Put frames in the report.")] = False,
    source: Source = None,
) -> None:
    """Write a result in another program's format."""
    if len(to) > 1 and out and out.suffix and not out.is_dir():
        raise headcam.HeadcamError(f"{out} is one file. Give a folder for several formats.")
    loaded = headcam.load(result)
    for form in to:
        for file in headcam.export(
            loaded, form.value, out or result, pictures=pictures, source=source
        ):
            say(f"{'Kept the earlier file as' if '.before-' in file.name else 'Wrote'} {file}")
