"""Has other people's programs read the exports of the sample, and compares them with the result.

Each script in `readers/` has an environment of its own, and prints what it read as JSON.
"""

import json
import subprocess
import sys
from pathlib import Path
from tempfile import TemporaryDirectory

import polars as pl

import headcam

SAMPLE = Path(__file__).parents[1] / "samples/table.mp4"
READERS = {
    "datumaro": ["cvat", "coco", "mot"],
    "trackeval": ["mot"],
    "movement": ["via"],
    "pyvyu": ["datavyu"],
    "boris": ["boris"],
}
# pyvyu cuts a value at any comma, escaped or not, so the name has none.
NAMES = {1: 'Zoë <b> "=1+1"'}
EXCLUDED_S = (1.0, 2.0)


def expected(result: headcam.Result, reader: str) -> list[tuple]:
    if reader in ("pyvyu", "boris"):
        what, person = pl.col("what"), pl.col("person").cast(pl.String)
        label = pl.concat_str(what, person, separator="_", ignore_nulls=True)
        if reader == "boris":
            who = pl.coalesce("person_name", "person " + person)
            label = pl.concat_str(what, who, separator=" of ", ignore_nulls=True)
        return result.bouts.select(label, pl.col("start_s", "end_s") * 1000).rows()
    parts = result.parts.filter(~pl.col("time_s").is_between(*EXCLUDED_S, closed="left"))
    # movement keeps no classes.
    label = [] if reader == "movement" else [pl.col("owner") + "_" + pl.col("part")]
    return parts.select(*label, "frame", "x1", "y1", "x2", "y2").rows()


def rounded(rows: list, digits: int) -> list[tuple]:
    return sorted(tuple(v if isinstance(v, str) else round(v, digits) for v in row) for row in rows)


def main() -> int:
    result = headcam.edit_people(headcam.analyze(SAMPLE), NAMES)
    result, mismatches = headcam.measure(result, excluded=(EXCLUDED_S,)), 0
    for reader, formats in READERS.items():
        script = Path(__file__).with_name("readers") / f"with_{reader}.py"
        for to in formats:
            with TemporaryDirectory() as folder:
                file = headcam.export(result, to, folder)[0]
                command = ["uv", "run", "--quiet", "--script", script, file]
                done = subprocess.run(command, stdout=subprocess.PIPE, check=True)
            read = json.loads(done.stdout.splitlines()[-1])
            digits = 0 if to in ("datavyu", "boris") else 1  # of milliseconds or of pixels
            wanted = rounded(expected(result, reader), digits)
            is_same = rounded(read, digits) == wanted
            mismatches += not is_same
            verdict = "the same" if is_same else "DIFFERENT"
            print(f"{to:8} {reader:10} read {len(read)} of {len(wanted)} rows: {verdict}")
    return int(mismatches > 0)


if __name__ == "__main__":
    sys.exit(main())
