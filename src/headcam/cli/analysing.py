"""The commands that find hands and heads, show them, and name their people."""

import json
from contextlib import ExitStack, closing, suppress
from pathlib import Path
from typing import Annotated

import typer

import headcam
from headcam.cli.common import Method, ResultFolder, Source, progress_bar, say
from headcam.errors import HeadcamError

Rotate = Annotated[
    int, typer.Option(metavar="DEG", help="Turn clockwise by 90, 180 or 270 degrees.")
]
Fov = Annotated[
    float | None, typer.Option(metavar="DEG", help="The lens's view across the frame's width.")
]
ProfileFolder = Annotated[
    Path | None, typer.Option(metavar="DIR", help="What `headcam adapt` learned.")
]
Device = Annotated[str, typer.Option(help="cpu, cuda, coreml, directml, or auto for any GPU.")]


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
    rotate: Rotate = 0,
    fov: Fov = None,
    method: Annotated[
        Method | None, typer.Option(case_sensitive=False, help="`classic` is the papers' own.")
    ] = None,
    profile: ProfileFolder = None,
    gaze: Annotated[
        Path | None, typer.Option(metavar="TABLE", help="Gaze for one plain video.")
    ] = None,
    device: Device = "cpu",
    force: Annotated[bool, typer.Option("--force", help="Analyse again what is done.")] = False,
    workers: Annotated[
        int | None, typer.Option(help="Processes; one for every four cores if not given.")
    ] = None,
    scheduler: Annotated[
        str | None, typer.Option(metavar="ADDRESS", help="Run on this Dask cluster.")
    ] = None,
) -> None:
    """Write tables of every hand and head, the measures, and a report."""
    from headcam.outputs.terminal import outcome_line, outcome_table

    settings = headcam.Settings(
        rate_hz=rate,
        start_s=start,
        end_s=end,
        rotate_deg=rotate,
        fov_deg=fov,
        method=method and method.value,
        profile=profile,
        gaze=gaze,
        device=device.lower(),
    )
    outcomes = headcam.analyze_all(
        inputs,
        out,
        settings,
        force=force,
        workers=workers,
        scheduler=scheduler,
        on_outcome=lambda outcome: say(outcome_line(outcome), err=outcome.state == "failed"),
        progress_for=progress_bar,
    )
    has_failed = any(outcome.state == "failed" for outcome in outcomes)
    if len(outcomes) > 1:
        say(outcome_table(outcomes), err=has_failed)
    if has_failed:
        raise typer.Exit(1)


def live(
    source: Annotated[
        str, typer.Argument(help="A camera's number, a stream's address, or a file to play.")
    ],
    show: Annotated[bool, typer.Option("--preview", help="Show it on a local page.")] = False,
    rotate: Rotate = 0,
    fov: Fov = None,
    profile: ProfileFolder = None,
    device: Device = "cpu",
) -> None:
    """Print a line of JSON for each frame as it comes. Ctrl+C stops."""
    settings = headcam.Settings(
        rotate_deg=rotate, fov_deg=fov, profile=profile, device=device.lower()
    )
    frames = headcam.live(int(source) if source.isdecimal() else source, settings)
    answered = dropped = 0
    with ExitStack() as stack:
        stack.enter_context(suppress(KeyboardInterrupt))
        stack.enter_context(closing(frames))
        if show:
            from headcam.realtime.preview import preview

            address, draw = stack.enter_context(preview())
            say(f"Open {address}", err=True)
        for frame in frames:
            say(json.dumps(frame.as_dict()))
            answered, dropped = answered + 1, dropped + frame.dropped
            if show:
                draw(frame)
    say(f"{answered:,} frames answered, {dropped:,} dropped.", err=True)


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
    from headcam.recording.inputs import OVERLAY_STEM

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
