"""What a coding says is in view, as columns of yes, no and null for "cannot tell"."""

import re
from collections.abc import Mapping, Sequence

import numpy as np
import polars as pl

from headcam.errors import HeadcamError
from headcam.measures.findings import Findings
from headcam.measures.spans import TOLERANCE_S, Windows
from headcam.measures.states import STATES, TOGETHER
from headcam.parts import HANDS, Part
from headcam.results.labels import Entry, Mark

WL, WR, PL, PR, HEAD = Part
PARTS_OF = {
    "head": {HEAD},
    "hand": set(HANDS),
    "wearer_hand": {WL, WR},
    "partner_hand": {PL, PR},
    **{f"{part.owner}_{part.column_value}": {part} for part in HANDS},
}
EITHER = {
    "wearer_hand": ("wearer_left_hand", "wearer_right_hand"),
    "partner_hand": ("partner_left_hand", "partner_right_hand"),
    "hand": ("wearer_hand", "partner_hand"),
}
SYNONYMS = {"own": "wearer", "my": "wearer", "other": "partner", "your": "partner"}
FILLER_WORDS = {"s", "any", "a", "is", "has", "in", "view", "visible", "present"}
CODED = "coded"  # a tier that says which stretches were coded at all


def measure_named(name: str, own_names: Mapping[str, str]) -> str | None:
    """The measure that a column, tier or label stands for. `own_names` are the user's word."""
    for own, measure in own_names.items():
        if measure not in (*STATES, CODED):
            raise HeadcamError(f"There is no measure {measure!r}. Choose from {', '.join(STATES)}.")
        if own.strip().casefold() == name.strip().casefold():
            return measure
    known = {_words(what): what for what in (*STATES, CODED)}
    known |= {_words(f"partner {what}"): what for what in ("head", "face")}
    return known.get(_words(name))


def _words(name: str) -> tuple[str, ...]:
    words = (w for w in re.findall(r"[^\W_]+", name.casefold()) if w not in FILLER_WORDS)
    return tuple(
        sorted(SYNONYMS.get(word.removesuffix("s"), word.removesuffix("s")) for word in words)
    )


def completed(presence: pl.DataFrame) -> pl.DataFrame:
    """With every measure that follows from those that were coded."""
    for rules, combine in ((EITHER, pl.any_horizontal), (TOGETHER, pl.all_horizontal)):
        for what, sources in rules.items():
            if what not in presence and set(sources) <= set(presence.columns):
                presence = presence.with_columns(combine(sources).alias(what))
    return presence


def of_entries(entries: Sequence[Entry]) -> pl.DataFrame:
    heads = [head for entry in entries for head in entry.heads or [] if not head.ignore]
    has_faces = all(head.face_visible is not None for head in heads)
    columns = {
        what: [_seen(e.heads if HEAD in parts else e.hands, parts) for e in entries]
        for what, parts in PARTS_OF.items()
    }
    columns["two_heads"] = [_seen(entry.heads, {HEAD}, least=2) for entry in entries]
    if has_faces:
        faces = (e.heads and [h for h in e.heads if h.face_visible is not False] for e in entries)
        columns["face"] = [_seen(own, {HEAD}) for own in faces]
    return pl.DataFrame(columns, dict.fromkeys(columns, pl.Boolean))


def _seen(marks: Sequence[Mark] | None, parts: set[Part], least: int = 1) -> bool | None:
    if marks is None:
        return None
    if sum(not mark.ignore and parts.issuperset(mark.parts) for mark in marks) >= least:
        return True
    return None if sum(not parts.isdisjoint(mark.parts) for mark in marks) >= least else False


def of_result(findings: Findings, rows: np.ndarray) -> pl.DataFrame:
    """In those rows of its frames. Gaze is null where it could not be judged."""
    at_s, spans = findings.coverage.steps.start_s[rows] + TOLERANCE_S, findings.spans
    columns = []
    for what in findings.measured:
        own = spans.filter(pl.col("person").is_null(), what=what)["start_s", "end_s"].to_numpy()
        column = pl.Series(what, Windows.covering(own).holds(at_s))
        if STATES[what].is_gaze:
            column = column.scatter(np.flatnonzero(~findings.judged_gaze.holds(at_s)), None)
        columns.append(column)
    return pl.DataFrame(columns)
