"""Time of the measures, the report and every export, for long results with gaze. Linux only.

A long result is a short recording's, over and over, with made-up fixations.
"""

import argparse
import subprocess
import sys
from dataclasses import replace
from multiprocessing import get_context
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import polars as pl
from common import HEADCAM, print_header, print_row
from speed import RATE_HZ, SAMPLE, whole_process

import headcam
from headcam.outputs.exports.writing import FORMATS

GAZE_HZ, FIXATION_S, INVALID_SHARE = 200, 0.3, 0.05
EXPORTS = [form for form in FORMATS if form != "report"]  # measuring writes that
LIBRARY_CALLS = f"""
import sys, headcam
result = headcam.measure(sys.argv[1], facing_deg=25)
result.save(sys.argv[1])
for form in {EXPORTS}:
    headcam.export(result, form, sys.argv[2])
"""


def tiled(short: headcam.Result, hours: float) -> headcam.Result:
    count, period = round(hours * 3600 * RATE_HZ), short.frames.height

    def repeated(table: pl.DataFrame) -> pl.DataFrame:
        turn, row = np.divmod(np.arange(-(-count // period) * table.height), table.height)
        table = table[row].with_columns(pl.col("frame") + pl.Series(turn * period))
        return table.filter(pl.col("frame") < count).with_columns(time_s=pl.col("frame") / RATE_HZ)

    frames = repeated(short.frames).with_columns(duration_s=1 / RATE_HZ)
    time_s, rng = np.arange(hours * 3600 * GAZE_HZ) / GAZE_HZ, np.random.default_rng(0)
    fixation = (time_s / FIXATION_S).astype(int)
    x, y, chance = rng.random((fixation[-1] + 1, 3))[fixation].T
    width, height = frames["width", "height"].row(0)
    places = {"x": (x * width).round(1), "y": (y * height).round(1)}
    gaze = pl.DataFrame({"time_s": time_s, **places, "valid": chance > INVALID_SHARE})
    run = short.run | {"gaze": {"tracker": None, "file": "gaze.csv"}}
    long = replace(short, frames=frames, parts=repeated(short.parts), run=run, gaze=gaze)
    return long.with_gaze_targets()


def save_tiled(short: Path, hours: float, folder: Path) -> None:
    tiled(headcam.load(short), hours).save(folder)


def timed(short: Path, hours: float) -> dict[str, tuple[float, float]]:
    """Seconds and peak memory in MB, for each way in."""
    with TemporaryDirectory() as folder:
        result = Path(folder) / "result"
        # A child starts with its parent's peak memory, so this process must stay small.
        with get_context("spawn").Pool(1) as pool:
            pool.apply(save_tiled, (short, hours, result))
        with TemporaryDirectory() as out:
            commands = [
                [HEADCAM, "measure", result, "--facing", "35"],
                [HEADCAM, "export", result, "-o", out, *(f"--to={form}" for form in EXPORTS)],
            ]
            seconds, memory_mb = zip(*map(whole_process, commands), strict=True)
        with TemporaryDirectory() as out:
            library = whole_process([sys.executable, "-c", LIBRARY_CALLS, result, out])
    return {"Commands": (sum(seconds), max(memory_mb)), "Library": library}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("source", type=Path, nargs="?", default=SAMPLE, help="a short video")
    parser.add_argument("--hours", type=float, nargs=2, default=[1, 10])
    arguments = parser.parse_args()
    with TemporaryDirectory() as folder:
        command = [HEADCAM, "analyze", arguments.source, "-o", folder]
        subprocess.run(command, check=True, stdout=subprocess.DEVNULL)
        shorter, longer = (timed(next(Path(folder).iterdir()), hours) for hours in arguments.hours)
    lengths = [f"{hours:g} h" for hours in arguments.hours]
    print_header("", *(f"{h}, s" for h in lengths), "Ratio", *(f"{h}, peak MB" for h in lengths))
    for name in shorter:
        seconds, memory_mb = zip(shorter[name], longer[name], strict=True)
        figures = (f"{figure:.1f}" for figure in (*seconds, seconds[1] / seconds[0]))
        print_row(name, *figures, *map(round, memory_mb))


if __name__ == "__main__":
    main()
