"""The commands that check results against a lab's own coding, and learn from it."""

import json
from contextlib import suppress
from dataclasses import asdict
from pathlib import Path
from tempfile import TemporaryFile
from typing import Annotated

import typer

import headcam
from headcam.cli.common import Method, ResultFolders, Source, noting_failure, progress_bar, say
from headcam.errors import HeadcamError
from headcam.files import writing_to


def label(
    results: ResultFolders,
    out: Annotated[
        Path | None,
        typer.Option(
            "--out", "-o", help="The label file; blind.json or corrected.json if not given."
        ),
    ] = None,
    correct: Annotated[
        bool, typer.Option("--correct", help="Correct doubtful frames, for `adapt`; not blind.")
    ] = False,
    frames: Annotated[int | None, typer.Option(help="How many; 100, or 30 to correct.")] = None,
    seed: Annotated[
        int | None, typer.Option(min=0, help="The same seed draws the same frames; 0 if not given.")
    ] = None,
    coder: Annotated[str | None, typer.Option(help="Your name or initials.")] = None,
    port: Annotated[int, typer.Option(help="Any free one if not given.", show_default=False)] = 0,
    browser: Annotated[bool, typer.Option(help="Open the page.")] = True,
    source: Source = None,
) -> None:
    """Code sampled frames, and name people, on a page that stays on this computer."""
    import webbrowser
    from threading import Thread

    from headcam.labelling.session import labelling

    out = out or Path("corrected.json" if correct else "blind.json")
    with labelling(
        results,
        out,
        correct=correct,
        frames=frames,
        seed=seed,
        coder=coder,
        port=port,
        source=source,
    ) as (address, server, sheet):
        say(f"{address}\nOpen that address. Every change is saved in {out}. Ctrl+C stops.")
        if browser:
            Thread(target=webbrowser.open, args=[address], daemon=True).start()
        with suppress(KeyboardInterrupt):
            server.serve_forever()
    finished = sum(item.is_finished for item in sheet.items)
    when_done = f"Give {out} to `headcam {'adapt' if correct else 'evaluate'}`"
    advice = when_done if sheet.is_finished else "Run this again to go on"
    say(f"{finished:,} of {len(sheet.items):,} frames are finished. {advice}.")


def evaluate(
    result: Annotated[
        Path, typer.Argument(help="A result, a folder of results, or another coder's file.")
    ],
    labels: Annotated[
        Path, typer.Argument(help="Our labels, CVAT, COCO, ELAN, Datavyu, BORIS or a table.")
    ],
    blind: Annotated[
        bool, typer.Option("--blind", help="It is a random sample, coded without predictions.")
    ] = False,
    code: Annotated[
        list[str] | None, typer.Option(metavar="NAME=MEASURE", help="What a name of yours means.")
    ] = None,
    report: Annotated[bool, typer.Option(help="Put the figures in each result's report.")] = True,
    as_json: Annotated[bool, typer.Option("--json", help="Print JSON for a program.")] = False,
) -> None:
    """Score a result, or a second coder, against a person's coding."""
    from headcam.agreement.evaluating import evaluation
    from headcam.outputs.terminal import score_table

    if not all("=" in each for each in code or []):
        raise HeadcamError("Give each code as in --code 'Mum face=face'.")
    codes = {name: what.strip() for name, _, what in (each.rpartition("=") for each in code or [])}
    found = evaluation(result, labels, blind, codes)
    say(json.dumps(asdict(found.scores), indent=2) if as_json else score_table(found.scores))
    # Figures from corrected frames are biased, so they never take the place of blind ones.
    if report and found.compared and not found.coding.saw_predictions:
        from headcam.agreement.keeping import keep

        for each, folder in found.compared:
            with noting_failure([]):  # the figures stand, even if a folder cannot be written
                keep(found, each, folder or result)


def adapt(
    labels: Annotated[list[Path], typer.Argument(help="Label files.")],
    out: Annotated[Path, typer.Option("--out", "-o", help="A folder for the profile.")],
    method: Annotated[Method, typer.Option(case_sensitive=False)] = Method.NEURAL,
    arms: Annotated[
        bool | None,
        typer.Option(
            "--arms/--no-arms", help="Classic: use sleeves. By default the labels decide."
        ),
    ] = None,
) -> None:
    """Learn your own footage from some labelled frames, for `analyze --profile`."""
    from headcam.outputs.terminal import adaptation_table
    from headcam.profiles import profile_file

    file = profile_file(out)
    with writing_to(file):  # now, and not after minutes of learning
        nearest = next(each for each in file.absolute().parents if each.exists())
        if not nearest.is_dir():
            raise HeadcamError(f"{nearest} is a file. Name a folder for the profile with --out.")
        TemporaryFile(dir=nearest).close()
        if file.exists():
            say(f"This will replace {file}. To keep it, press Ctrl+C now.", err=True)
    say("Learning. This can take a few minutes.", err=True)
    with progress_bar(out) as on_progress:
        adaptation = headcam.adapt(labels, method.value, arms, on_progress=on_progress)
    adaptation.save(file.parent)
    say(f"{adaptation_table(adaptation)}\nWrote {file}")
    if adaptation.is_better:
        say(f"To use it, give `headcam analyze` --profile {file.parent}")
