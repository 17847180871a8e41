"""A person's coding of some frames or stretches, whichever program it came from."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np
import polars as pl

from headcam.agreement.presence import CODED, completed, measure_named, of_entries
from headcam.errors import HeadcamError
from headcam.measures.spans import TOLERANCE_S, Windows
from headcam.results.labels import Entry
from headcam.typed import FALSE_WORDS

KEY_SCHEMA = pl.Schema(
    {"file": pl.String, "fingerprint": pl.String, "frame": pl.Int64, "time_s": pl.Float64}
)
UNSEEN_NAMES = ("could_not_see", "cannot_tell", "cannot tell")


@dataclass(frozen=True, eq=False, kw_only=True)
class Coding:
    path: Path
    is_blind: bool | None = None  # None if the file does not say
    notes: Sequence[str] = ()


@dataclass(frozen=True, eq=False, kw_only=True)
class FrameCoding(Coding):
    keys: pl.DataFrame  # which frame each row is, as far as it says
    presence: pl.DataFrame
    entries: Sequence[Entry] = ()  # one for each row, if boxes were coded

    @classmethod
    def of(cls, path: Path, entries: Sequence[Entry]) -> "FrameCoding":
        keys = [(entry.file, entry.fingerprint, entry.frame, entry.time_s) for entry in entries]
        table = pl.DataFrame(keys, KEY_SCHEMA, orient="row")
        return cls(path=path, keys=table, presence=completed(of_entries(entries)), entries=entries)


@dataclass(frozen=True, eq=False, kw_only=True)
class TimeCoding(Coding):
    coded: Windows
    tiers: dict[str, Windows] = field(default_factory=dict)

    def at(self, time_s: np.ndarray) -> pl.DataFrame:
        # These programs round times to a millisecond.
        columns = {
            what: own.holds(time_s + 0.0005 + TOLERANCE_S) for what, own in self.tiers.items()
        }
        return completed(pl.DataFrame(columns))


@dataclass(frozen=True)
class Annotation:
    tier: str
    value: str
    start_s: float
    end_s: float


def time_coding(
    path: Path,
    tiers: Sequence[str],
    annotations: Sequence[Annotation],
    own_names: Mapping[str, str],
) -> TimeCoding:
    """A measure is named by a tier, or else by the values in one."""
    measure_of = {
        name: measure_named(name, own_names) for name in {*tiers, *(a.value for a in annotations)}
    }
    spans: dict[str, list[tuple[float, float]]] = {m: [] for t in tiers if (m := measure_of[t])}
    used, unseen, every = {tier for tier in tiers if measure_of[tier]}, [], []
    for each in annotations:
        span = each.start_s, each.end_s
        if each.tier.casefold() in UNSEEN_NAMES:
            used.add(each.tier)
            unseen.append(span)
        elif what := measure_of[each.tier] or measure_of[each.value]:
            used.add(each.tier)
            every.append(span)
            if each.value.strip().casefold() not in (*FALSE_WORDS, "absent", "none"):
                spans.setdefault(what, []).append(span)
    stated = spans.pop(CODED, None)
    if not spans or not every:
        raise no_measure(path, "tier", tiers)
    (first_s, _), (_, last_s) = np.min(every, axis=0), np.max(every, axis=0)
    notes = passed_over([tier for tier in tiers if tier not in used])
    if not stated:
        notes.append(
            f"{path.name} is taken to be coded from {first_s:.1f} to {last_s:.1f} s, its first and "
            f"last annotation. A tier named {CODED!r} can say otherwise."
        )
    coded = Windows.covering(stated or [(first_s, last_s)]) - Windows.covering(unseen)
    windows = {what: Windows.covering(own) for what, own in spans.items()}
    return TimeCoding(path=path, coded=coded, tiers=windows, notes=notes)


def no_measure(path: Path, kind: str, names: Sequence[str]) -> HeadcamError:
    example = next(iter(names), "NAME")
    return HeadcamError(
        f"No {kind} of {path} codes a measure; it has {_listed(names) or 'none'}. "
        f"Say what they are, as in --code {f'{example}=face'!r}."
    )


def passed_over(names: Sequence[str]) -> list[str]:
    return [f"Not a measure, so passed over: {_listed(names)}. --code can name them."] * bool(names)


def _listed(names: Sequence[str]) -> str:
    return ", ".join(map(repr, names[:12])) + " and more" * (len(names) > 12)
