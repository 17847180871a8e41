"""A result for a person to read: the report, and its short form for a notebook."""

import io
import re
from base64 import b64encode
from functools import cache
from typing import Any
from warnings import catch_warnings

import polars as pl
from jinja2 import Environment, PackageLoader, StrictUndefined
from markupsafe import Markup
from matplotlib import rc_context
from matplotlib.figure import Figure

from headcam import plots
from headcam.files import StrPath
from headcam.measures.rules import WHOLE
from headcam.measures.states import STATES
from headcam.outputs.exports.csv import csv_bytes
from headcam.outputs.prose import agreement_of, methods, warnings, with_interval
from headcam.results.storage import Result

MAX_PEOPLE, MAX_CONDITIONS, MAX_WARNINGS = 30, 50, 20
BY_CONDITION = ["face", "head", "wearer_hand", "partner_hand", "facing_wearer", "gaze_on_head"]
BY_PERSON = ["head", "face", "partner_hand", "facing_wearer", "floor", "gaze_on_head"]


def readable_files(result: Result) -> dict[str, bytes]:
    """Those of a result's folder that are made from its tables."""
    return {
        "summary.csv": csv_bytes(result.summary),
        "bouts.csv": csv_bytes(result.bouts),
        "report.html": report_html(result).encode(),
    }


def report_html(result: Result, pictures: bool = False, source: StrPath | None = None) -> str:
    findings, jpegs = result.findings, []
    if pictures:
        from headcam.outputs.overlay import sample_pictures

        jpegs = [b64encode(jpeg).decode() for jpeg in sample_pictures(result, source)]
    heads = result.summary.filter(
        pl.col("person").is_not_null(), measure="head_share", condition=WHOLE
    )
    has_directions = findings.names and findings.has_pose
    return _template("report.html").render(
        **_common(result),
        maps=_svg(plots.position_maps(result)),
        directions=_svg(plots.head_direction(result)) if has_directions else None,
        people=heads.top_k(MAX_PEOPLE, by="value")["person"].sort().to_list(),
        names=findings.names,
        conditions=list(findings.conditions)[1 : MAX_CONDITIONS + 1],
        condition_count=len(findings.conditions) - 1,
        by_person=[what for what in BY_PERSON if what in findings.measured],
        by_condition=[what for what in BY_CONDITION if what in findings.measured],
        methods=methods(result),
        agreement=agreement_of(result),
        with_interval=with_interval,
        pictures=jpegs,
        run=result.run,
    )


def notebook_html(result: Result) -> str:
    return _template("notebook.html").render(**_common(result))


def _common(result: Result) -> dict[str, Any]:
    rows = result.summary["measure", "person", "condition", "value"].iter_rows()
    values = {(measure, person, condition): value for measure, person, condition, value in rows}

    def value(measure: str, form: str, person: int | None = None, condition: str = WHOLE) -> str:
        number = values.get((measure, person, condition))
        return "\N{EN DASH}" if number is None else format(number, form)

    return {
        "name": result.name,
        "is_video": result.findings.is_video,
        "frames": result.frames.height,
        "value": value,
        "states": {what: STATES[what] for what in result.findings.measured},
        "warnings": list(warnings(result))[:MAX_WARNINGS],
        "timeline": _svg(plots.timeline(result)),
    }


@cache
def _template(name: str) -> Any:
    loader = PackageLoader("headcam.outputs")
    options = {"autoescape": True, "trim_blocks": True, "undefined": StrictUndefined}
    return Environment(loader=loader, **options).get_template(name)  # type: ignore[arg-type]


def _svg(figure: Figure) -> Markup:
    content = io.StringIO()
    # Text stays text, so the browser draws the letters that Matplotlib's font lacks and warns of.
    with rc_context({"svg.fonttype": "none", "svg.hashsalt": "0"}), catch_warnings(action="ignore"):
        figure.savefig(
            content, format="svg", metadata=dict.fromkeys(["Creator", "Date", "Format", "Type"])
        )
    return Markup(re.sub(r"^.*?(?=<svg)", "", content.getvalue(), count=1, flags=re.DOTALL))
