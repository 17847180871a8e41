"""Results and scores as text for a terminal."""

from typing import TYPE_CHECKING

import numpy as np

from headcam.parts import Part
from headcam.recording.frame import Status
from headcam.results.naming import list_people
from headcam.results.storage import Result
from headcam.results.tables import part_numbers

if TYPE_CHECKING:
    from headcam.labelling.adapt import Adaptation
    from headcam.results.scores import Scores


def summary(result: Result) -> str:
    statuses = dict(result.frames["status"].value_counts().sort("status").iter_rows())
    usable = statuses.pop(Status.OK.value)
    lost = "".join(f", {count:,} {status.replace('_', ' ')}" for status, count in statuses.items())
    lines = [f"  Frames: {usable:,} usable{lost}. Share of the usable ones with:"]
    numbers, frames = part_numbers(result.parts), result.parts["frame"].to_numpy()
    for part in Part:
        name = f"{part.owner}'s {part.column_value.replace('_', ' ')}"
        lines.append(f"    {name:<22}{len(np.unique(frames[numbers == part])) / usable:>5.0%}")
    if result.run["input"]["kind"] == "video":
        lines.append(f"  People told apart: {list_people(result).height:,}")
    if Status.CUT_SHORT in statuses:
        lines.append(
            "  The file ends earlier than it says it should. Check that it was copied in full."
        )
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
        lines.append(f"Labelled, but not a usable frame of this result: {scores.frames_left_out:,}")
    lines.append("")
    for name in ("accuracy", "perfect_frames", "disambiguation_error"):
        lines.append(f"{name.replace('_', ' '):<26}{_cell(getattr(scores, name), '.1%')}")
    headings = ("labelled", "reported", "precision", "recall", "F1", "AP50")
    lines += ["", " " * 26 + "".join(heading.rjust(10) for heading in headings)]
    for name in ("any_hand", "hand_with_owner_and_side", "head"):
        row = getattr(scores, name)
        counts = "".join(_cell(count, ",") for count in (row.labelled, row.reported))
        shares = "".join(_cell(x, ".3f") for x in (row.precision, row.recall, row.f1, row.ap50))
        lines.append(f"{name.replace('_', ' '):<26}{counts}{shares}")
    return "\n".join(lines)


def adaptation_table(adaptation: "Adaptation") -> str:
    both = adaptation.before, adaptation.after
    rows = {
        "accuracy": [scores.accuracy for scores in both],
        "F1, owner and side": [scores.hand_with_owner_and_side.f1 for scores in both],
        "F1, heads": [scores.head.f1 for scores in both],
    }
    lines = [f"{f'On {both[0].frames} frames set aside in turn':<34}{'shipped':>10}{'adapted':>10}"]
    lines += [f"{name:<34}" + "".join(_cell(x, ".3f") for x in row) for name, row in rows.items()]
    if not adaptation.is_better:
        lines.append("The profile is not better. Analyse without it, or label more frames.")
    return "\n".join(lines)


def _cell(value: float | None, form: str) -> str:
    return ("-" if value is None else format(value, form)).rjust(10)
