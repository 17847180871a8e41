"""The `headcam` command: arguments and messages only."""

import atexit
import gc
import signal
import sys
from typing import Annotated

import typer

import headcam
from headcam.cli import analysing, checking, findings
from headcam.cli.common import noting_failure, say
from headcam.workers import SWITCH_INTERVAL_S

app = typer.Typer(
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)
for command in (
    *(analysing.analyze, analysing.live, analysing.render, analysing.people),
    *(findings.measure, findings.combine, findings.export),
    *(checking.label, checking.evaluate, checking.adapt),
):
    app.command()(command)


def _show_version(wanted: bool) -> None:
    if wanted:
        say(headcam.__version__)
        raise typer.Exit


@app.callback()
def options(
    version: Annotated[
        bool, typer.Option("--version", callback=_show_version, help="Show the version.")
    ] = False,
) -> None:
    """Find the hands and heads in head-camera video, and say whose they are."""


def main() -> None:
    # Ending by an exception removes half-written files and restores the terminal.
    signal.signal(signal.SIGTERM, lambda number, _: sys.exit(128 + number))
    sys.setswitchinterval(SWITCH_INTERVAL_S)
    atexit.register(gc.freeze)  # collecting every library's objects at exit takes time
    gc.set_threshold(50_000)  # so does collecting while they load
    with noting_failure([]):
        app()
    sys.exit(1)
