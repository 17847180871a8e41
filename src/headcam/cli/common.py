"""Arguments and messages that the commands share."""

import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from enum import StrEnum
from pathlib import Path
from typing import Annotated

import typer

from headcam.errors import HeadcamError
from headcam.files import printable

ResultFolder = Annotated[Path, typer.Argument(help="One recording's folder of results.")]
ResultFolders = Annotated[list[Path], typer.Argument(help="Results, or folders that hold some.")]
Source = Annotated[Path | None, typer.Option(help="The recording, if it has moved.")]


class Method(StrEnum):
    NEURAL = "neural"
    CLASSIC = "classic"


def say(text: str, err: bool = False) -> None:
    encoding = (sys.stderr if err else sys.stdout).encoding
    typer.echo(text.encode(encoding, "backslashreplace").decode(encoding), err=err)


@contextmanager
def noting_failure(failures: list[HeadcamError]) -> Iterator[None]:
    try:
        yield
    except HeadcamError as error:
        say(f"Error: {error}", err=True)
        failures.append(error)


@contextmanager
def progress_bar(name: object) -> Iterator[Callable[[float | None], None]]:
    from rich.console import Console
    from rich.progress import (
        BarColumn,
        Progress,
        TaskProgressColumn,
        TextColumn,
        TimeRemainingColumn,
    )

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
