"""Reads the tiers of ELAN, Datavyu and BORIS."""

import re
from pathlib import Path
from typing import Any
from xml.etree.ElementTree import Element
from zipfile import ZipFile

from headcam.agreement.coding import Annotation
from headcam.errors import HeadcamError
from headcam.results.labels import MAX_FILE_BYTES

Tiers = tuple[list[str], list[Annotation]]
_CELL = re.compile(r"(\d+):(\d+):(\d+):(\d+),(\d+):(\d+):(\d+):(\d+),(.*)")
_COLUMN = re.compile(r"(\w+) \((?:MATRIX|NOMINAL|TEXT|INTEGER|FLOAT|PREDICATE)\b.*")


def elan(root: Element) -> Tiers:
    # The first video's origin is where in it the annotations' time starts.
    media = root.find("HEADER/MEDIA_DESCRIPTOR")
    origin_ms = 0 if media is None else int(media.get("TIME_ORIGIN", 0))
    slots = {
        s.get("TIME_SLOT_ID"): s.get("TIME_VALUE") for s in root.iterfind("TIME_ORDER/TIME_SLOT")
    }
    tiers, annotations = [], []
    for tier in root.iterfind("TIER"):
        timed = tier.findall("ANNOTATION/ALIGNABLE_ANNOTATION")
        if timed or tier.find("ANNOTATION") is None:  # others only comment on another tier
            tiers.append(tier.attrib["TIER_ID"])
        for each in timed:
            times_ms = [slots[each.get(f"TIME_SLOT_REF{i}")] for i in (1, 2)]
            if None not in times_ms:
                start_s, end_s = ((int(ms or 0) + origin_ms) / 1000 for ms in times_ms)
                value = each.findtext("ANNOTATION_VALUE") or ""
                annotations.append(Annotation(tiers[-1], value, start_s, end_s))
    return tiers, annotations


def datavyu(path: Path) -> Tiers:
    with ZipFile(path) as archive:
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
            annotations.append(
                Annotation(tiers[-1], re.sub(r"\\(.)", r"\1", first), start_s, end_s)
            )
        elif column := _COLUMN.fullmatch(line):
            tiers.append(column[1])
    return tiers, annotations


def boris(path: Path, project: dict[str, Any], video_names: set[str]) -> Tiers:
    """Of the only observation, or else of the only one of that video."""
    observations = project["observations"]

    def is_ours(name: str) -> bool:
        files = [file for own in (observations[name].get("file") or {}).values() for file in own]
        return any(
            re.split(r"[\\/]", each)[-1].casefold() in video_names for each in [name, *files]
        )

    names = [name for name in observations if len(observations) == 1 or is_ours(name)]
    if len(names) != 1:
        raise HeadcamError(
            f"{path} has {len(observations)} observations, and {len(names)} are of this video. "
            "Export a project with only the one to compare."
        )
    observation, behaviours = observations[names[0]], project["behaviors_conf"].values()
    tiers = [each["code"] for each in behaviours if "state" in each["type"].lower()]
    offset_s, annotations = float(observation.get("time offset") or 0), []
    begun_s: dict[tuple[str, str, str], float] = {}
    for time_s, subject, code, modifier, *_ in sorted(
        observation["events"], key=lambda e: float(e[0])
    ):
        if (key := (subject, code, modifier)) in begun_s:
            annotations.append(Annotation(code, "", begun_s.pop(key), float(time_s) - offset_s))
        elif code in tiers:
            begun_s[key] = float(time_s) - offset_s
    for (_, code, _), start_s in begun_s.items():
        raise HeadcamError(f"In {path}, {code!r} starts at {start_s:g} s and never stops. End it.")
    return tiers, annotations
