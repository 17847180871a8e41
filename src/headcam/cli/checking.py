"""The commands that check results against a lab's own coding, and learn from it."""

import json
from dataclasses import asdict
from pathlib import Path
from typing import Annotated

import typer

import headcam
from headcam.cli.common import Method, ResultFolder, say


def evaluate(
    result: ResultFolder,
    labels: Annotated[Path, typer.Argument(help="A JSON label file.")],
    as_json: Annotated[bool, typer.Option("--json", help="Print JSON for a program.")] = False,
) -> None:
    """Score a result against labelled frames."""
    from headcam.outputs.terminal import score_table

    scores = headcam.evaluate(result, labels)
    say(json.dumps(asdict(scores), indent=2) if as_json else score_table(scores))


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
    say(f"Wrote {out}\n{adaptation_table(adaptation)}")
