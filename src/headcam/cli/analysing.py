"""The commands that find hands and heads, show them, and name their people."""

from pathlib import Path
from tempfile import TemporaryFile
from typing import Annotated

import typer

import headcam
from headcam.cli.common import Method, ResultFolder, Source, noting_failure, progress_bar, say
from headcam.errors import HeadcamError
from headcam.files import writing_to
from headcam.recording.inputs import OVERLAY_STEM, Recording


def analyze(
    inputs: Annotated[
        list[Path],
        typer.Argument(help="Videos, eye trackers' folders, images, or folders of them."),
    ],
    out: Annotated[
        Path, typer.Option("--out", "-o", help="Each recording gets a folder in here.")
    ] = Path("headcam-results"),
    rate: Annotated[
        float | None, typer.Option(metavar="HZ", help="Frames per second; all if not given.")
    ] = None,
    start: Annotated[float, typer.Option(metavar="SECONDS", help="Begin at this time.")] = 0.0,
    end: Annotated[
        float | None, typer.Option(metavar="SECONDS", help="Stop before this time.")
    ] = None,
    rotate: Annotated[
        int, typer.Option(metavar="DEG", help="Turn clockwise by 90, 180 or 270 degrees.")
    ] = 0,
    fov: Annotated[
        float | None, typer.Option(metavar="DEG", help="The lens's view across the frame's width.")
    ] = None,
    method: Annotated[
        Method | None, typer.Option(case_sensitive=False, help="`classic` is the papers' own.")
    ] = None,
    profile: Annotated[
        Path | None, typer.Option(metavar="DIR", help="What `headcam adapt` learned.")
    ] = None,
    gaze: Annotated[
        Path | None, typer.Option(metavar="TABLE", help="Gaze for one plain video.")
    ] = None,
) -> None:
    """Write tables of every hand and head, the measures, and a report."""
    from headcam.methods import method_of
    from headcam.outputs.terminal import summary
    from headcam.results.storage import free_folder, with_stored_rules

    settings = headcam.Settings(
        rate_hz=rate,
        start_s=start,
        end_s=end,
        rotate_deg=rotate,
        fov_deg=fov,
        method=method and method.value,
        profile=profile,
        gaze=gaze,
    )
    method_of(settings)  # a bad profile is one fault, not one for each recording
    failures: list[HeadcamError] = []
    recordings: dict[Path, Recording] = {}
    for path in inputs:
        with noting_failure(failures):
            for recording in headcam.find_recordings(path):
                recordings.setdefault(recording.path, recording)
    if gaze and len(recordings) > 1:
        raise HeadcamError(
            "--gaze is for one video. Put each table beside its own, as NAME_gaze.csv."
        )
    if recordings:
        with writing_to(out):  # better to learn of it now than after the analysis
            out.mkdir(parents=True, exist_ok=True)
            TemporaryFile(dir=out).close()
    for recording in recordings.values():
        with noting_failure(failures):
            with progress_bar(recording.name) as on_progress:
                result = headcam.analyze(recording, settings, on_progress)
            folder = free_folder(out / recording.name, result)
            result = with_stored_rules(result, folder)
            result.save(folder)
            say(f"{recording.path.name} -> {folder}\n{summary(result)}")
    if failures:
        if len(inputs) > 1 or len(recordings) > 1:
            say(f"{len(failures)} could not be analysed; see the errors above.", err=True)
        raise typer.Exit(1)


def render(
    result: ResultFolder,
    out: Annotated[
        Path | None,
        typer.Option(
            "--out", "-o", help="An MP4 file, or a folder for stills; by default in RESULT."
        ),
    ] = None,
    source: Source = None,
    blur_heads: Annotated[
        bool, typer.Option("--blur-heads", help="Hide heads and names, and drop the sound.")
    ] = False,
    keep_sound: Annotated[
        bool, typer.Option("--keep-sound", help="Keep the sound despite --blur-heads.")
    ] = False,
) -> None:
    """Draw boxes, names and head directions on the recording."""
    loaded = headcam.load(result)
    is_video = loaded.run["input"]["kind"] == "video"
    out = out or result / (f"{OVERLAY_STEM}.mp4" if is_video else OVERLAY_STEM)
    with progress_bar(out.name) as on_progress:
        headcam.render(
            loaded, out, source, on_progress, blur_heads=blur_heads, keep_sound=keep_sound
        )
    say(f"Wrote {out}")
    if blur_heads:
        say("A head can be missed, so look through it before you share it.")


def people(
    result: ResultFolder,
    name: Annotated[
        list[str] | None, typer.Option(metavar="N=NAME", help="Name a person, as in 1=Mother.")
    ] = None,
    merge: Annotated[
        list[str] | None, typer.Option(metavar="N,N", help="Numbers that are one person.")
    ] = None,
    names_table: Annotated[
        Path | None, typer.Option("--names", metavar="TABLE", help="Each person and their name.")
    ] = None,
    reset: Annotated[bool, typer.Option("--reset", help="Undo all names and merges.")] = False,
) -> None:
    """List, name and merge the people of a result."""
    from headcam.measures.measuring import names_of
    from headcam.measures.own_tables import read_names
    from headcam.outputs.terminal import people_table

    loaded = headcam.load(result)
    if name or merge or names_table or reset:
        try:
            names = {(int(number), text) for number, text in (n.split("=", 1) for n in name or [])}
            groups = [list(map(int, group.split(","))) for group in merge or []]
        except ValueError as error:
            raise HeadcamError(
                "Give each name as in --name 1=Mother, and each merge as in --merge 1,3."
            ) from error
        if names_table:
            typed, same = read_names(names_table, names_of(loaded, result))
            names, groups = names | set(typed.items()), groups + same
        if len(dict(names)) < len(names):
            raise HeadcamError("One number has two names. Give each person one.")
        loaded = headcam.edit_people(loaded, dict(names), groups, reset)
        loaded.save(result)
    say(people_table(loaded))
