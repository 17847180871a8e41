"""A person's coding of some frames or stretches, whichever program it came from."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
import polars as pl

from headcam.agreement.presence import CODED, NO, ROUNDING_S, Names, completed, of_entries
from headcam.errors import HeadcamError
from headcam.measures.findings import UNSEEN
from headcam.measures.spans import Windows
from headcam.measures.states import STATES
from headcam.results.labels import Entry
from headcam.typed import FALSE_WORDS, MISSING_WORDS, TRUE_WORDS

KEY_SCHEMA = pl.Schema(
    {"file": pl.String, "fingerprint": pl.String, "frame": pl.Int64, "time_s": pl.Float64}
)
NO_WORDS = {*FALSE_WORDS, "absent", "none", "not visible", "not in view"}
UNSURE_WORDS = {*MISSING_WORDS, "?"} - {""}
MAX_NAMES_LISTED = 8
MAX_TIME_S = 1e6


@dataclass(frozen=True, eq=False, kw_only=True)
class Coding:
    path: Path
    saw_predictions: bool = False
    is_random: bool = False  # drawn frame by frame, by `headcam label`
    notes: Sequence[str] = ()


@dataclass(frozen=True, eq=False, kw_only=True)
class FrameCoding(Coding):
    keys: pl.DataFrame  # which frame each row is, as far as it says
    presence: pl.DataFrame
    entries: Sequence[Entry] = ()  # one for each row, if boxes were coded
    names_pictures: bool = False  # its files may be pictures that were taken from a video

    @classmethod
    def of(cls, path: Path, entries: Sequence[Entry]) -> "FrameCoding":
        keys = [(entry.file, entry.fingerprint, entry.frame, entry.time_s) for entry in entries]
        table = pl.DataFrame(keys, KEY_SCHEMA, orient="row", strict=False)
        return cls(path=path, keys=table, presence=completed(of_entries(entries)), entries=entries)

    def in_video(self) -> "FrameCoding":
        """With each picture as the frame that its name gives, as frame_000012.png does."""
        if not self.names_pictures:
            return self
        # Roboflow adds "_png.rf." and a hash.
        number = r"(?:^|\D)(\d{1,9})(?:_[a-z]+\.rf\.\w+)?(?:\.[A-Za-z]+)?\s*$"
        keys = self.keys.with_columns(frame=pl.col("file").str.extract(number).cast(pl.Int64))
        for file in keys.filter(pl.col("frame").is_null())["file"]:
            raise HeadcamError(
                f"{self.path} does not say which frame of the video {file!r} is. End each "
                "picture's name with its frame, from 0, or analyse the pictures themselves."
            )
        file, frame = keys["file", "frame"].row(0)
        return replace(
            self,
            keys=keys.with_columns(file=pl.lit(None, pl.String)),
            names_pictures=False,
            notes=[*self.notes, f"{file!r} is taken to be frame {frame}, from 0, and so on."],
        )


@dataclass(frozen=True, eq=False, kw_only=True)
class TimeCoding(Coding):
    coded: Windows
    yes: dict[str, Windows]
    told: dict[str, Windows]  # when each measure is either so or not

    def at(self, time_s: np.ndarray) -> pl.DataFrame:
        at_s = time_s + ROUNDING_S
        columns = [
            pl.Series(what, yes.holds(at_s)).set(pl.Series(~self.told[what].holds(at_s)), None)
            for what, yes in self.yes.items()
        ]
        return completed(pl.DataFrame(columns))


@dataclass(frozen=True)
class Annotation:
    tier: str
    value: str
    start_s: float
    end_s: float


@dataclass(frozen=True)
class Tiers:
    names: Sequence[str]
    annotations: Sequence[Annotation]
    notes: Sequence[str] = ()


def time_coding(path: Path, tiers: Tiers, names: Names) -> TimeCoding:
    by_meaning: dict[str, dict[bool | None, list[Annotation]]] = {
        what: defaultdict(list) for tier in tiers.names if (what := names.meaning(tier))
    }
    used = {tier for tier in tiers.names if names.meaning(tier)}
    for each in tiers.annotations:
        for what in _meanings(each, names):
            if not -MAX_TIME_S < each.start_s <= each.end_s < MAX_TIME_S:
                raise HeadcamError(
                    f"In {path}, an annotation of {each.tier!r} runs from {each.start_s:g} to "
                    f"{each.end_s:g} s. Give it a start, and an end after that."
                )
            used.add(each.tier)
            own = by_meaning.setdefault(what, defaultdict(list))
            own[_says(what, each.value, names)].append(each)
    measures = {what: own for what, own in by_meaning.items() if what in STATES}
    if not measures:
        raise no_measure(path, "tier", tiers.names)

    notes = [*tiers.notes, *passed_over([tier for tier in tiers.names if tier not in used])]
    stated, unseen = (_windows(by_meaning.get(w, {}).get(True, [])) for w in (CODED, UNSEEN))
    if not stated.total_s:
        stated = _first_to_last(path, [a for own in measures.values() for a in own.values()])
        notes.append(
            f"{path.name} is taken to be coded from {stated.start_s[0]:.1f} to "
            f"{stated.end_s[0]:.1f} s, its first and last annotation. "
            f"A tier named {CODED!r} can say otherwise."
        )
    coded, yes, told = stated - unseen, {}, {}
    for what, own in measures.items():
        yes[what] = _windows(own[True])
        # A coder who marks the noes too has said nothing of the rest.
        marked = _windows(own[True] + own[False]) if own[False] else coded
        told[what] = marked - (_windows(own[None]) - yes[what])
    notes += _guesses(measures, names)
    return TimeCoding(path=path, coded=coded, yes=yes, told=told, notes=notes)


def _meanings(each: Annotation, names: Names) -> set[str]:
    """A value alone counts only on the user's word: a transcript can say "hand" too."""
    of_tier = names.meaning(each.tier)
    if of_tier in (CODED, UNSEEN):
        return {of_tier}
    of_value = names.own(each.value)
    if not (of_tier or of_value):  # as in a tier "gaze" with the value "face"
        of_value = names.meaning(f"{each.tier} {each.value}")
    if of_tier and of_value == UNSEEN:  # that is of this measure alone
        return {of_tier}
    return {what for what in (of_tier, of_value) if what and what != NO}


def _says(what: str, value: str, names: Names) -> bool | None:
    meaning, word = names.meaning(value), value.strip().casefold()
    if meaning == NO or (word in NO_WORDS and not meaning):
        return False
    is_unsure = meaning == UNSEEN or (word in UNSURE_WORDS and not meaning)
    return None if is_unsure and what in STATES else True


def _windows(annotations: Iterable[Annotation]) -> Windows:
    return Windows.covering((each.start_s, each.end_s) for each in annotations)


def _first_to_last(path: Path, groups: Sequence[Sequence[Annotation]]) -> Windows:
    every = _windows(each for group in groups for each in group)
    if not every.total_s:
        raise HeadcamError(f"{path} has no annotation of a measure with any length. Code some.")
    return Windows(every.start_s[:1], every.end_s[-1:])


def _guesses(measures: dict[str, dict[bool | None, list[Annotation]]], names: Names) -> list[str]:
    notes = []
    if empty := [what for what, own in measures.items() if not any(own.values())]:
        notes.append(f"Without annotations, so taken as never in view: {_listed(empty)}.")
    values = {a.value: a.tier for own in measures.values() for a in own[True]}
    if others := [
        value
        for value, tier in values.items()
        if value.strip().casefold() not in ("", *TRUE_WORDS)
        and not names.meaning(value)
        and names.meaning(tier)
    ]:
        notes.append(f"These values count as yes: {_listed(others)}. --code VALUE=no changes that.")
    return notes


def no_measure(path: Path, kind: str, names: Sequence[str]) -> HeadcamError:
    example = next(iter(names), "NAME")
    return HeadcamError(
        f"No {kind} of {path} codes a measure; it has {_listed(names) or 'none'}. "
        f"Say what they are, as in --code {f'{example}=face'!r}."
    )


def passed_over(names: Sequence[str]) -> list[str]:
    if not names:
        return []
    return [f"Not a measure, so passed over: {_listed(names)}. --code can name them."]


def _listed(names: Sequence[str]) -> str:
    more = " and more" if len(names) > MAX_NAMES_LISTED else ""
    return ", ".join(repr(name[:60]) for name in names[:MAX_NAMES_LISTED]) + more
