"""The `headcam` command: arguments and messages only."""

import atexit
import gc
import json
import signal
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import asdict
from enum import StrEnum
from pathlib import Path
from tempfile import TemporaryFile
from typing import Annotated

import typer
from rich.console import Console
from rich.progress import BarColumn, Progress, TaskProgressColumn, TextColumn, TimeRemainingColumn

import headcam
from headcam.errors import HeadcamError
from headcam.files import printable, writing_to
from headcam.recording.inputs import OVERLAY_STEM, Recording

app = typer.Typer(no_args_is_help=True, add_completion=False, pretty_exceptions_enable=False)

ResultFolder = Annotated[Path, typer.Argument(help="One recording's folder of results.")]


class ExportFormat(StrEnum):
    CSV = "csv"


class Method(StrEnum):
    NEURAL = "neural"
    CLASSIC = "classic"


def _show_version(wanted: bool) -> None:
    if wanted:
        _say(headcam.__version__)
        raise typer.Exit


@app.callback()
def options(
    version: Annotated[
        bool, typer.Option("--version", callback=_show_version, help="Show the version.")
    ] = False,
) -> None:
    """Find the hands and heads in head-camera video, and say whose they are."""


@app.command()
def analyze(
    inputs: Annotated[list[Path], typer.Argument(help="Videos, images, or folders of them.")],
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
) -> None:
    """Write tables of every hand and head."""
    from headcam.methods import method_of
    from headcam.outputs.terminal import summary
    from headcam.results.storage import free_folder

    settings = headcam.Settings(
        rate_hz=rate,
        start_s=start,
        end_s=end,
        rotate_deg=rotate,
        fov_deg=fov,
        method=method and method.value,
        profile=profile,
    )
    method_of(settings)  # a bad profile is one fault, not one for each recording
    failures: list[HeadcamError] = []
    recordings: dict[Path, Recording] = {}
    for path in inputs:
        with _noting_failure(failures):
            for recording in headcam.find_recordings(path):
                recordings.setdefault(recording.path, recording)
    if recordings:
        with writing_to(out):  # better to learn of it now than after the analysis
            out.mkdir(parents=True, exist_ok=True)
            TemporaryFile(dir=out).close()
    for recording in recordings.values():
        with _noting_failure(failures):
            with _progress_bar(recording.name) as on_progress:
                result = headcam.analyze(recording, settings, on_progress)
            folder = free_folder(out / recording.name, result)
            result.save(folder)
            _say(f"{recording.path.name} -> {folder}\n{summary(result)}")
    if failures:
        if len(inputs) > 1 or len(recordings) > 1:
            _say(f"{len(failures)} could not be analysed; see the errors above.", err=True)
        raise typer.Exit(1)


@app.command()
def render(
    result: ResultFolder,
    out: Annotated[
        Path | None,
        typer.Option(
            "--out", "-o", help="An MP4 file, or a folder for stills; by default in RESULT."
        ),
    ] = None,
    source: Annotated[Path | None, typer.Option(help="The recording, if it has moved.")] = None,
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
    with _progress_bar(out.name) as on_progress:
        headcam.render(
            loaded, out, source, on_progress, blur_heads=blur_heads, keep_sound=keep_sound
        )
    _say(f"Wrote {out}")
    if blur_heads:
        _say("A head can be missed, so look through it before you share it.")


@app.command()
def people(
    result: ResultFolder,
    name: Annotated[
        list[str] | None, typer.Option(metavar="N=NAME", help="Name a person, as in 1=Mother.")
    ] = None,
    merge: Annotated[
        list[str] | None, typer.Option(metavar="N,N", help="Numbers that are one person.")
    ] = None,
    reset: Annotated[bool, typer.Option("--reset", help="Undo all names and merges.")] = False,
) -> None:
    """List, name and merge the people of a result."""
    from headcam.outputs.terminal import people_table

    loaded = headcam.load(result)
    if name or merge or reset:
        try:
            names = {(int(number), text) for number, text in (n.split("=", 1) for n in name or [])}
            groups = [list(map(int, group.split(","))) for group in merge or []]
        except ValueError as error:
            raise HeadcamError(
                "Give each name as in --name 1=Mother, and each merge as in --merge 1,3."
            ) from error
        if len(dict(names)) < len(names):
            raise HeadcamError("One number has two names. Give each person one.")
        loaded = headcam.edit_people(loaded, dict(names), groups, reset)
        loaded.save(result)
    _say(people_table(loaded))


@app.command()
def export(
    result: ResultFolder,
    to: Annotated[ExportFormat, typer.Option(case_sensitive=False, help="The format.")],
    out: Annotated[
        Path | None, typer.Option("--out", "-o", help="A folder or NAME.csv; by default RESULT.")
    ] = None,
) -> None:
    """Write the tables in another format."""
    for file in headcam.export_csv(headcam.load(result), out or result):
        _say(f"Wrote {file}")


@app.command()
def evaluate(
    result: ResultFolder,
    labels: Annotated[Path, typer.Argument(help="A JSON label file.")],
    as_json: Annotated[bool, typer.Option("--json", help="Print JSON for a program.")] = False,
) -> None:
    """Score a result against labelled frames."""
    from headcam.outputs.terminal import score_table

    scores = headcam.evaluate(result, labels)
    _say(json.dumps(asdict(scores), indent=2) if as_json else score_table(scores))


@app.command()
def adapt(
    labels: Annotated[Path, typer.Argument(help="A JSON label file.")],
    out: Annotated[Path, typer.Option("--out", "-o", help="A folder for the profile.")],
    method: Annotated[Method, typer.Option(case_sensitive=False)] = Method.CLASSIC,
    arms: Annotated[
        bool | None,
        typer.Option(
            "--arms/--no-arms", help="Classic: use sleeves. By default the labels decide."
        ),
    ] = None,
) -> None:
    """Learn your own footage from some labelled frames, for `analyze --profile`."""
    from headcam.outputs.terminal import adaptation_table

    adaptation = headcam.adapt(labels, method.value, arms)
    adaptation.save(out)
    _say(f"Wrote {out}\n{adaptation_table(adaptation)}")


def main() -> None:
    # Ending by an exception removes half-written files and restores the terminal.
    signal.signal(signal.SIGTERM, lambda number, _: sys.exit(128 + number))
    # A thread back from native code should not wait long for one that runs Python.
    sys.setswitchinterval(0.0003)
    atexit.register(gc.freeze)  # collecting every library's objects at exit takes time
    gc.set_threshold(50_000)  # so does collecting while they load
    with _noting_failure([]):
        app()
    sys.exit(1)


def _say(text: str, err: bool = False) -> None:
    encoding = (sys.stderr if err else sys.stdout).encoding
    typer.echo(text.encode(encoding, "backslashreplace").decode(encoding), err=err)


@contextmanager
def _noting_failure(failures: list[HeadcamError]) -> Iterator[None]:
    try:
        yield
    except HeadcamError as error:
        _say(f"Error: {error}", err=True)
        failures.append(error)


@contextmanager
def _progress_bar(name: object) -> Iterator[Callable[[float | None], None]]:
    console = Console(stderr=True)
    title = TextColumn("{task.description}", markup=False)
    columns = title, BarColumn(), TaskProgressColumn(), TimeRemainingColumn()
    with Progress(
        *columns,
        console=console,
        transient=True,
        disable=not console.is_terminal,
        refresh_per_second=4,
    ) as bar:
        task = bar.add_task(printable(name), total=None)
        yield lambda share: None if share is None else bar.update(task, total=1, completed=share)
