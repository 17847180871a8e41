"""Results and scores as text for a terminal."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import asdict
from typing import TYPE_CHECKING

import polars as pl

from headcam.measures.rules import WHOLE
from headcam.measures.states import STATES
from headcam.outputs.prose import warnings, with_interval
from headcam.recording.frame import Status
from headcam.results.naming import list_people
from headcam.results.storage import Result

if TYPE_CHECKING:
    from headcam.corpus.running import Outcome
    from headcam.labelling.adapt import Adaptation
    from headcam.results.scores import Scores

SHOWN = ["wearer_left_hand", "wearer_right_hand", "partner_hand", "head", "face", "gaze_on_head"]


def summary(result: Result) -> str:
    statuses = dict(result.frames["status"].value_counts().sort("status").iter_rows())
    usable = statuses.pop(Status.OK.value, 0)
    lost = "".join(f", {count:,} {status.replace('_', ' ')}" for status, count in statuses.items())
    lines = [f"  Frames: {usable:,} ok{lost}. Share of what could be seen with:"]
    whole = result.summary.filter(pl.col("person").is_null(), condition=WHOLE)
    values = dict(whole["measure", "value"].iter_rows())
    for what in (what for what in SHOWN if what in result.findings.measured):
        lines.append(f"    {STATES[what].label.lower():<26}{_cell(values[f'{what}_share'], '.0%')}")
    if result.findings.is_video:
        lines.append(f"  People told apart: {list_people(result).height:,}")
    if device := result.run.get("timings", {}).get("device"):
        lines.append(f"  Device: {device}")
    return "\n".join([*lines, *(f"  {warning}" for warning in warnings(result))])


def outcome_line(outcome: "Outcome") -> str:
    if outcome.state == "failed":
        return f"Error: {outcome.message}"
    done = " (done before)" if outcome.state == "skipped" else f"\n{outcome.message}"
    return f"{outcome.path.name} -> {outcome.folder}{done}"


def outcome_table(outcomes: Sequence["Outcome"]) -> str:
    counts = Counter(outcome.state for outcome in outcomes)
    lines = ["", ", ".join(f"{counts[s]:,} {s}" for s in ("analysed", "skipped", "failed")) + "."]
    failed = [
        ("Failed", "Why"),
        *((str(o.path), o.message) for o in outcomes if o.state == "failed"),
    ]
    width = max(len(path) for path, _ in failed)
    for path, why in failed if counts["failed"] else []:
        lines.append(f"{path:<{width}}  {why.replace(path, 'It', why.startswith(path))}")
    return "\n".join(lines)


def people_table(result: Result) -> str:
    def cells(*values: object) -> str:
        texts = (f"{v:.1f}" if isinstance(v, float) else "-" if v is None else v for v in values)
        return "".join(f"{text:>13}" for text in texts)

    lines = [
        f"{cells(person, *rest)}  {name or ''}".rstrip()
        for person, name, *rest in list_people(result).iter_rows()
    ]
    heading = cells("person", "frames", "first frame", "first s", "last s") + "  name"
    if not lines and "lens" not in result.run:
        return "This result was made before people were told apart. Analyse the recording again."
    return "\n".join([heading, *lines]) if lines else "This result has no numbered people."


def score_table(scores: "Scores") -> str:
    lines = [f"Frames scored: {scores.frames:,}"]
    if scores.frames_left_out:
        lines.append(f'Left out (such as "cannot tell", or adapted on): {scores.frames_left_out:,}')
    if scores.accuracy is not None or scores.any_hand.labelled:
        lines += _box_lines(scores)
    return "\n".join([*lines, *_agreement_lines(scores), *_share_lines(scores), "", *scores.notes])


def _agreement_lines(scores: "Scores") -> list[str]:
    headings = "".join(name.rjust(20) for name in ("precision", "recall", "F1", "kappa"))
    lines = ["", f"{'in view':<22}{'frames':>7}{headings}"]
    for each in map(asdict, scores.measures):
        figures = (with_interval(each[name]) for name in ("precision", "recall", "f1", "kappa"))
        cells = "".join(f" {figure:>19}" for figure in figures)
        lines.append(f"{each['measure']:<22}{each['frames']:>7,}{cells}")
    return lines if scores.measures else []


def _share_lines(scores: "Scores") -> list[str]:
    lines = [
        f"{each.measure:<22}{_cell(each.model_share, '.1%')}"
        + with_interval(asdict(each.corrected_share), ".1%").rjust(26)
        for each in scores.measures
        if each.corrected_share
    ]
    return ["", f"{'share of time':<22}{'model':>10}{'corrected':>26}", *lines] if lines else []


def _box_lines(scores: "Scores") -> list[str]:
    lines = [""]
    for name in ("accuracy", "perfect_frames", "disambiguation_error"):
        lines.append(f"{name.replace('_', ' '):<26}{_cell(getattr(scores, name), '.1%')}")
    headings = ("labelled", "reported", "precision", "recall", "F1", "AP50")
    lines += ["", " " * 26 + "".join(heading.rjust(10) for heading in headings)]
    for name in ("any_hand", "hand_with_owner_and_side", "head"):
        row = getattr(scores, name)
        counts = "".join(_cell(count, ",") for count in (row.labelled, row.reported))
        shares = "".join(_cell(x, ".3f") for x in (row.precision, row.recall, row.f1, row.ap50))
        lines.append(f"{name.replace('_', ' '):<26}{counts}{shares}")
    return lines


def adaptation_table(adaptation: "Adaptation") -> str:
    both = adaptation.before, adaptation.after
    rows = {
        "accuracy": [scores.accuracy for scores in both],
        "F1, owner and side": [scores.hand_with_owner_and_side.f1 for scores in both],
        "F1, heads": [scores.head.f1 for scores in both],
    }
    lines = [f"{f'On {both[0].frames} frames set aside in turn':<34}{'shipped':>10}{'adapted':>10}"]
    lines += [f"{name:<34}" + "".join(_cell(x, ".3f") for x in row) for name, row in rows.items()]
    lines.append(f"{'false and missed parts':<34}" + "".join(_cell(s.errors, ",") for s in both))
    if not adaptation.is_better:
        kept = (
            "so it changes nothing: keep the results that you have"
            if adaptation.profile.method == "neural"
            else "so check the labels"
        )
        lines.append(f"The profile is not clearly better, {kept}. More frames may help.")
    return "\n".join([*lines, *adaptation.notes])


def _cell(value: float | None, form: str) -> str:
    return ("-" if value is None else format(value, form)).rjust(10)
