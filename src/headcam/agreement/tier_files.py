"""Reads the tiers of ELAN, Datavyu and BORIS."""

import math
import re
from collections.abc import Collection, Sequence
from pathlib import Path, PureWindowsPath
from typing import Any
from urllib.parse import unquote
from xml.etree.ElementTree import Element
from zipfile import ZipFile

from headcam.agreement.coding import Annotation, Tiers
from headcam.errors import HeadcamError
from headcam.measures.own_tables import name_key
from headcam.results.labels import MAX_FILE_BYTES

_CLOCK = r"(\d+):(\d+):(\d+):(\d+)"
_CELL = re.compile(rf"{_CLOCK},{_CLOCK},(.*)", re.DOTALL)
_COLUMN = re.compile(r"(.+?) \((?:MATRIX|NOMINAL|TEXT|INTEGER|FLOAT|PREDICATE)\b.*")


def elan(root: Element, videos: Collection[str]) -> Tiers:
    """`videos` are the names of the recording's files, as `name_key` gives them."""
    if root.tag != "ANNOTATION_DOCUMENT":
        raise ValueError("it has no ANNOTATION_DOCUMENT")
    for header in root.iterfind("HEADER[@TIME_UNITS]"):
        if header.get("TIME_UNITS") != "milliseconds":
            raise ValueError("its times are not in milliseconds")
    # A video's origin is where in it the annotations' time starts.
    origins_ms = {
        unquote(each.get("MEDIA_URL", "")): int(each.get("TIME_ORIGIN", 0))
        for each in root.iterfind("HEADER/MEDIA_DESCRIPTOR")
    }
    ours = [ms for file, ms in origins_ms.items() if _is_among(file, videos)]
    origin_ms = [*ours, *origins_ms.values(), 0][0]
    slots_s = {
        slot.get("TIME_SLOT_ID"): (float(slot.get("TIME_VALUE", math.nan)) + origin_ms) / 1000
        for slot in root.iterfind("TIME_ORDER/TIME_SLOT")
    }
    by_id = {each.get("ANNOTATION_ID"): each for each in root.iterfind("TIER/ANNOTATION/*")}

    def annotation(tier: Element, each: Element) -> Annotation:
        start_s, end_s = times_s(each)
        value = each.findtext("ANNOTATION_VALUE") or ""
        return Annotation(tier.attrib["TIER_ID"], value, start_s, end_s)

    def times_s(each: Element) -> list[float]:
        if parent := each.get("ANNOTATION_REF"):
            return times_s(by_id[parent])
        return [slots_s[each.attrib[f"TIME_SLOT_REF{i}"]] for i in (1, 2)]

    tiers = root.findall("TIER")
    return Tiers(
        [tier.attrib["TIER_ID"] for tier in tiers],
        [annotation(tier, each) for tier in tiers for each in tier.iterfind("ANNOTATION/*")],
        of_another_video(list(origins_ms), videos),
    )


def datavyu(path: Path) -> Tiers:
    with ZipFile(path) as archive:
        if "db" not in archive.namelist():
            raise ValueError("it holds no Datavyu spreadsheet")
        if archive.getinfo("db").file_size > MAX_FILE_BYTES:
            raise ValueError("it unpacks to over 500 MB")
        text = archive.read("db").decode(errors="replace")
    tiers, annotations = list[str](), []
    for line in re.split(r"(?<!\\)\r?\n", text):
        if cell := _CELL.fullmatch(line):
            *clock, values = cell.groups()
            start_s, end_s = (
                3600 * int(h) + 60 * int(m) + int(s) + int(ms) / 1000
                for h, m, s, ms in (clock[:4], clock[4:])
            )
            first = re.split(r"(?<!\\)[,)]", values.removeprefix("("))[0]
            value = re.sub(r"\\(.)", r"\1", first)
            annotations.append(Annotation(tiers[-1], value, start_s, end_s))
        elif column := _COLUMN.fullmatch(line):
            tiers.append(column[1])
        elif re.match(r"-?\d+:\d+:", line):
            raise ValueError(f"it has the cell {line[:40]!r}")
    return Tiers(tiers, annotations)


def boris(path: Path, project: dict[str, Any], videos: Collection[str]) -> Tiers:
    """A tier is a state behaviour, of any subject, and its values are the modifiers."""
    observation = _observation(path, project["observations"], videos)
    files = _played(observation)
    if len(files) > 1 and videos and not _is_among(files[0], videos):
        raise HeadcamError(
            f"In {path}, times count on through {len(files)} videos, from {files[0]!r}. "
            "Code this video as an observation of its own."
        )
    if observation.get("type") == "IMAGES":
        raise HeadcamError(f"{path} codes pictures, not times. Give them as a table of frames.")
    behaviours = project["behaviors_conf"].values()
    states = [each["code"] for each in behaviours if "state" in each["type"].lower()]
    points = {each["code"] for each in behaviours} - set(states)
    offset_s, annotations = float(observation.get("time offset") or 0), []
    begun_s: dict[tuple[str, str, str], float] = {}
    for at, subject, code, modifier, *_ in sorted(observation["events"], key=lambda e: float(e[0])):
        time_s, key = float(at) - offset_s, (subject, code, modifier)
        if key in begun_s:
            value = "" if modifier == "None" else modifier or ""
            annotations.append(Annotation(code, value, begun_s.pop(key), time_s))
        elif code in states:
            begun_s[key] = time_s
        elif code not in points:
            raise HeadcamError(f"In {path}, {code!r} is used but not in the ethogram. Add it.")
    for (_, code, _), start_s in begun_s.items():
        raise HeadcamError(f"In {path}, {code!r} starts at {start_s:g} s and never stops. End it.")
    notes = ["Point events have no length, so they are passed over."] if points else []
    return Tiers(states, annotations, notes + of_another_video(files, videos))


def _observation(path: Path, observations: dict[str, Any], videos: Collection[str]) -> Any:
    """The only one, or else the only one of that video."""
    fitting = [
        each
        for name, each in observations.items()
        if len(observations) == 1 or any(_is_among(f, videos) for f in [name, *_played(each)])
    ]
    if len(fitting) != 1:
        raise HeadcamError(
            f"{path} has {len(observations)} observations, and {len(fitting)} are of this video. "
            "Save a copy of the project with only the one to compare."
        )
    return fitting[0]


def _played(observation: dict[str, Any]) -> list[str]:
    """By the first player, whose clock the events follow."""
    return list((observation.get("file") or {}).get("1", []))


def of_another_video(files: Sequence[str], videos: Collection[str]) -> list[str]:
    """A note, not an error, as people often code a converted copy."""
    if not (files and videos) or any(_is_among(file, videos) for file in files):
        return []
    return [f"The coding is of {PureWindowsPath(files[0]).name!r}. Check that it is this video."]


def _is_among(file: str, videos: Collection[str]) -> bool:
    return name_key(file).rpartition("/")[2] in videos
