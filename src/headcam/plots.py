"""The report's plots, as Matplotlib figures. Each takes a result or its folder."""

import io

import numpy as np
import polars as pl
from cv2 import GaussianBlur
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import FuncFormatter, MaxNLocator, MultipleLocator

from headcam.boxes import Floats, centres
from headcam.errors import HeadcamError
from headcam.files import StrPath
from headcam.measures.findings import Findings
from headcam.measures.spans import Windows
from headcam.measures.states import STATES
from headcam.measures.summary import boxes_of
from headcam.results.storage import Result, as_result

__all__ = ["head_direction", "position_maps", "timeline"]

WIDTH_IN, LABELS_IN, BINS, MAP_CELLS = 9.0, 2.3, 700, 32
MAX_PEOPLE, MAX_DIRECTIONS, MAX_CONDITIONS, MAX_LABEL_LENGTH = 8, 4, 12, 20
TICKS_S = [1, 2, 5, 10, 30, 60, 120, 300, 600, 1800, 3600, 7200, 21_600, 86_400]
WEARER, PARTNER, HEAD, GAZE, UNSEEN = "#0072b2", "#d55e00", "#009e73", "#cc79a7", "#d9d9d9"
OVERALL_ROWS = ["wearer_left_hand", "wearer_right_hand", "partner_hand", "head", "face"]
GAZE_ROWS = ["gaze_on_head", "gaze_on_partner_hand", "gaze_on_wearer_hand"]
PERSON_ROWS = {
    "head": "head",
    "facing_wearer": "facing the wearer",
    "partner_left_hand": "left hand",
    "partner_right_hand": "right hand",
    "gaze_on_head": "gaze on their head",
}
MAPS = {"face": "Faces", "wearer_hand": "The wearer's hands", "partner_hand": "Partners' hands"}


class _Plot(Figure):
    def _repr_png_(self) -> bytes:
        """A notebook shows a plain `Figure` only once pyplot has drawn one of its own."""
        content = io.BytesIO()
        self.savefig(content, format="png")
        return content.getvalue()


def timeline(
    result: Result | StrPath, start_s: float | None = None, end_s: float | None = None
) -> Figure:
    """A row for each part and person. A bar's height is its share of that moment."""
    findings = as_result(result).findings
    edges_s, usable = _edges_s(findings, start_s, end_s), findings.coverage.usable

    def row(what: str, person: int | None, label: str) -> tuple[str, str, Windows]:
        own = findings.spans.filter(pl.col("person").eq_missing(person), what=what)
        colour = {"wearer": WEARER, "partner": PARTNER}[STATES[what].owner or "partner"]
        colour = GAZE if STATES[what].is_gaze else colour if "hand" in what else HEAD
        return label, colour, Windows.covering(own["start_s", "end_s"].to_numpy()) & usable

    rows = [
        row(w, None, STATES[w].label) for w in OVERALL_ROWS + GAZE_ROWS if w in findings.measured
    ]
    for person, name in _most_seen(findings, MAX_PEOPLE).items():
        rows += [
            row(w, person, f"{name}: {text}")
            for w, text in PERSON_ROWS.items()
            if w in findings.measured
        ]
    conditions = list(findings.conditions.items())[1 : MAX_CONDITIONS + 1]
    rows += [(f"Condition {_short(name)}", "#555555", windows) for name, windows in conditions]
    if findings.coverage.motionless.total_s:
        rows.append(("Camera motionless", "#e69f00", findings.coverage.motionless))

    figure, (axes,) = _over_time(findings, edges_s, 1, 0.22 * len(rows))
    for number, (label, colour, windows) in enumerate(rows):
        _bars(axes, edges_s, _shares(windows, edges_s), -number - 0.9, 0.8, colour)
        _label(axes, label, -(number + 0.5) / len(rows) + 1)
    _bars(axes, edges_s, 1 - _shares(usable, edges_s), -len(rows), len(rows), UNSEEN, zorder=0)
    axes.set(ylim=(-len(rows), 0), yticks=[])
    return figure


def head_direction(
    result: Result | StrPath, start_s: float | None = None, end_s: float | None = None
) -> Figure:
    """Yaw and pitch of the most seen partners. The band is what counts as facing the wearer."""
    findings = as_result(result).findings
    edges_s, people = _edges_s(findings, start_s, end_s), _most_seen(findings, MAX_DIRECTIONS)
    figure, panels = _over_time(findings, edges_s, max(len(people), 1), 1.1)
    heads = findings.parts.filter(pl.col("yaw_deg").is_not_null())
    heads = heads.filter(findings.coverage.usable.holds(heads["time_s"].to_numpy() + 1e-4))
    middles_s, limit_deg = (edges_s[1:] + edges_s[:-1]) / 2, findings.rules.facing_deg
    for axes, (person, name) in zip(panels, people.items(), strict=False):
        own = heads.filter(person=person)
        for angle, colour in (("pitch", "#e69f00"), ("yaw", WEARER)):
            turns = np.exp(1j * np.radians(own[f"{angle}_deg"].to_numpy()))
            sums, _ = np.histogram(own["time_s"].to_numpy(), edges_s, weights=np.nan_to_num(turns))
            seen = sums != 0
            axes.plot(
                middles_s[seen], np.degrees(np.angle(sums[seen])), ".", c=colour, ms=2, label=angle
            )
        axes.axhspan(-limit_deg, limit_deg, color=HEAD, alpha=0.12, linewidth=0)
        _bars(
            axes,
            edges_s,
            1 - _shares(findings.coverage.usable, edges_s),
            -180,
            360,
            UNSEEN,
            zorder=0,
        )
        axes.set(ylim=(-180, 180), yticks=[-90, 0, 90])
        _label(axes, f"{name}, degrees", 0.5, gap=0.06)
    if people:
        panels[0].legend(loc="upper right", ncols=2, fontsize=8, markerscale=4, borderpad=0.2)
    return figure


def position_maps(result: Result | StrPath) -> Figure:
    """Where in the view the centres of faces and hands fall, weighted by usable time."""
    findings = as_result(result).findings
    steps, usable = findings.coverage.steps, findings.coverage.usable
    weights_s = usable.time_before(steps.end_s) - usable.time_before(steps.start_s)
    width, height = findings.frames["width", "height"].drop_nulls().row(0)
    figure = _Plot(figsize=(WIDTH_IN, 0.35 + 0.31 * WIDTH_IN * np.clip(height / width, 0.3, 1.5)))
    top = 1 - 0.3 / figure.get_figheight()
    for number, (what, title) in enumerate(MAPS.items()):
        axes = figure.add_axes((0.01 + number / 3, 0.02, 0.31, top - 0.02), xticks=[], yticks=[])
        rows, boxes_px, frame_px = boxes_of(findings, what)
        x, y = (centres(boxes_px) / frame_px).T
        seconds, *_ = np.histogram2d(y, x, MAP_CELLS, [(0, 1), (0, 1)], weights=weights_s[rows])
        if seconds.any():
            smooth, line = GaussianBlur(seconds, (0, 0), 1.0), np.linspace(0, 1, MAP_CELLS)
            levels = [0.02, 0.1, 0.25, 0.5, 0.75, 1.0]
            axes.contourf(line, line, smooth / smooth.max(), levels, cmap="viridis_r")
        else:
            told = what in findings.measured and usable.total_s
            axes.text(
                0.5, 0.5, "none seen" if told else "could not tell", ha="center", color="grey"
            )
        axes.set(xlim=(0, 1), ylim=(1, 0))
        axes.set_title(title, fontsize=9, y=1)
    return figure


def _most_seen(findings: Findings, most: int) -> dict[int, str]:
    heads = findings.parts.filter(part="head")["person"].drop_nulls().value_counts()
    chosen = heads.sort("count", "person", descending=[True, False])["person"][:most].sort()
    return {n: _short(findings.names[n] or f"Person {n}") for n in chosen}


def _short(name: str) -> str:
    return name if len(name) <= MAX_LABEL_LENGTH else f"{name[: MAX_LABEL_LENGTH - 1]}…"


def _edges_s(findings: Findings, start_s: float | None, end_s: float | None) -> Floats:
    steps = findings.coverage.steps
    start_s = steps.start_s[0] if start_s is None else start_s
    end_s = max(steps.end_s[-1], start_s + 1e-3) if end_s is None else end_s
    if not -np.inf < start_s < end_s < np.inf:
        raise HeadcamError(f"A plot cannot run from {start_s} to {end_s}. Give a later end.")
    return np.linspace(start_s, end_s, BINS + 1)


def _shares(windows: Windows, edges_s: Floats) -> Floats:
    return (np.diff(windows.time_before(edges_s)) / np.diff(edges_s)).round(2)


def _bars(
    axes: Axes,
    edges_s: Floats,
    shares: Floats,
    base: float,
    height: float,
    colour: str,
    zorder: int = 1,
) -> None:
    changes = np.flatnonzero(np.diff(shares, prepend=-1))
    tops = base + height * shares[np.append(changes, -1)]
    axes.fill_between(
        edges_s[np.append(changes, -1)],
        base,
        tops,
        step="post",
        color=colour,
        linewidth=0,
        zorder=zorder,
    )


def _label(axes: Axes, text: str, height_share: float, gap: float = 0.008) -> None:
    """A name such as $x$ stays text."""
    where = {"transform": axes.transAxes, "ha": "right", "va": "center"}
    axes.text(-gap, height_share, text, fontsize=8, parse_math=False, **where)  # type: ignore[arg-type]


def _over_time(
    findings: Findings, edges_s: Floats, count: int, height_in: float
) -> tuple[Figure, list[Axes]]:
    total_in, left = count * height_in + 0.55, LABELS_IN / WIDTH_IN
    figure = _Plot(figsize=(WIDTH_IN, total_in))
    margins = {"left": left, "right": 0.975, "bottom": 0.5 / total_in, "top": 1 - 0.05 / total_in}
    panels = list(
        figure.subplots(count, squeeze=False, gridspec_kw=margins | {"hspace": 0.08})[:, 0]
    )
    for axes in panels:
        axes.set(xlim=edges_s[[0, -1]], xticks=[])
        axes.tick_params(labelsize=8)
    axis, span_s = panels[-1].xaxis, edges_s[-1] - edges_s[0]
    step_s = next((step for step in TICKS_S if span_s / step <= 8), None)
    if findings.is_video and step_s and span_s > 2:
        axis.set_major_locator(MultipleLocator(step_s))
        axis.set_major_formatter(FuncFormatter(lambda time_s, _: clock(time_s)))
    else:
        axis.set_major_locator(MaxNLocator(8, integer=not findings.is_video))
    panels[-1].set_xlabel("Time" if findings.is_video else "Still", fontsize=8)
    return figure, panels


def clock(time_s: float) -> str:
    seconds = round(time_s)
    return f"{seconds // 3600}:{seconds // 60 % 60:02}:{seconds % 60:02}"
