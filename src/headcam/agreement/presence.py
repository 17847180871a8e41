"""What a coding says is in view, as columns of yes, no and null for "cannot tell"."""

import re
from collections.abc import Collection, Mapping, Sequence
from functools import lru_cache

import numpy as np
import polars as pl

from headcam.errors import HeadcamError
from headcam.measures.findings import UNSEEN, Findings
from headcam.measures.own_tables import folded
from headcam.measures.rules import WHOLE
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
FILLER_WORDS = {"s", "any", "a", "is", "has", "in", "on", "view", "visible", "present", "default"}
# Besides a measure, a name can stand for what was coded at all, for what was not, or for no.
CODED, NO = "coded", "no"
MEANINGS = (*STATES, CODED, UNSEEN, NO)
# Coding programs round times to a millisecond, so a frame is looked up this long after its start.
ROUNDING_S = 0.0005 + TOLERANCE_S


class Names:
    """What the columns, tiers, values and labels of a coding stand for."""

    def __init__(self, own: Mapping[str, str]) -> None:
        self._own = {_key(name): what.strip().lower() for name, what in own.items()}
        if unknown := set(self._own.values()) - set(MEANINGS):
            raise HeadcamError(
                f"There is no measure {min(unknown)!r}. Choose from {', '.join(MEANINGS)}."
            )
        self._usual = {_words(what): what for what in (*STATES, CODED, UNSEEN)}
        self._usual |= {_words(f"partner {what}"): what for what in ("head", "face")}
        self._usual |= {_words(name): UNSEEN for name in ("cannot tell", "can't tell", "unsure")}

    def own(self, name: str) -> str | None:
        return self._own.get(_key(name))

    def meaning(self, name: str) -> str | None:
        return self.own(name) or self._usual.get(_words(name))


def _key(name: str) -> str:
    return " ".join(folded(name).split())


@lru_cache(1024)
def _words(name: str) -> tuple[str, ...]:
    """In any order, letter case and number: "Wearer's hands" is `wearer_hand`."""
    words = re.findall(r"[^\W_]+", re.sub(r"(?<=[a-z])(?=[A-Z])", " ", name).casefold())
    singular = (word.removesuffix("s") for word in words if word not in FILLER_WORDS)
    return tuple(sorted(SYNONYMS.get(word, word) for word in singular))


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


def of_frames(findings: Findings) -> pl.DataFrame:
    """What a result says of each of its frames. Gaze is null where it could not be judged."""
    at_s = findings.coverage.steps.start_s + TOLERANCE_S
    return _at(findings, findings.spans, findings.measured, at_s)


def of_bouts(findings: Findings, measures: Collection[str]) -> pl.DataFrame:
    """The same by its bouts and looks, as these would be read from a file with those tiers."""
    bouts = findings.bouts.filter(condition=WHOLE)
    bouts = bouts.with_columns((pl.col("start_s", "end_s") * 1000).round() / 1000)
    known = [w for w in findings.measured if findings.has_looks or not STATES[w].is_gaze]
    at_s = findings.coverage.steps.start_s + ROUNDING_S
    return completed(_at(findings, bouts, [what for what in known if what in measures], at_s))


def _at(
    findings: Findings, spans: pl.DataFrame, measures: Sequence[str], at_s: np.ndarray
) -> pl.DataFrame:
    columns = []
    for what in measures:
        own = spans.filter(pl.col("person").is_null(), what=what)["start_s", "end_s"].to_numpy()
        column = pl.Series(what, Windows.covering(own).holds(at_s))
        if STATES[what].is_gaze:
            column = column.set(pl.Series(~findings.judged_gaze.holds(at_s)), None)
        columns.append(column)
    return pl.DataFrame(columns)
