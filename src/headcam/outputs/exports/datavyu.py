"""Bouts as a Datavyu project."""

import io
import re
import unicodedata
from zipfile import ZIP_DEFLATED, ZipFile, ZipInfo

from headcam.outputs.exports.common import tiers, without_controls
from headcam.results.storage import Result

PROJECT = (
    "!project\ndbFile: headcam.opf\nname: headcam\norigpath: .\nversion: 5\nviewerSettings: []\n"
)


def datavyu(result: Result) -> bytes:
    lines = ["#4"]
    for tier in tiers(result):
        # Datavyu reads in the system's own character set, so only ASCII is safe.
        text = re.sub(r"[^ -~]", lambda found: _spelled(found[0]), without_controls(tier.value))
        value = re.sub(r"[\\(),|\-]", r"\\\g<0>", text)
        lines.append(f"{tier.name} (MATRIX,true,)-value|NOMINAL")
        lines += [f"{_clock(start)},{_clock(end)},({value})" for start, end in tier.spans_ms]
    content = io.BytesIO()
    with ZipFile(content, "w") as archive:
        for name, text in (("db", "\n".join(lines) + "\n"), ("project", PROJECT)):
            archive.writestr(ZipInfo(name), text, ZIP_DEFLATED)
    return content.getvalue()


def _spelled(character: str) -> str:
    return "{" + unicodedata.name(character, f"U+{ord(character):04X}") + "}"


def _clock(time_ms: int) -> str:
    seconds, milliseconds = divmod(time_ms, 1000)
    return f"{seconds // 3600:02}:{seconds // 60 % 60:02}:{seconds % 60:02}:{milliseconds:03}"
