"""How long a coder waits for the next frame of a one-hour 720p video, in Chromium."""

import argparse
import shutil
import subprocess
import time
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory

import av
import numpy as np
import polars as pl
from common import HEADCAM, analysed, print_header, print_row
from playwright.sync_api import Browser, sync_playwright
from speed import RATE_HZ, SAMPLE

from headcam.recording.inputs import find_recordings

CLIP_FRAMES, HOUR_FRAMES = 8 * RATE_HZ, 3600 * RATE_HZ
# The pause before each key, and how many frames are timed.
PACES = {"2 s a frame": (2.0, 20), "no pause": (0.0, 60)}
# From the key's own timestamp until the browser has painted the next frame's picture.
WATCH = """() => {
  window.shown = new Promise((resolve) => addEventListener("keydown", (key) => {
    const watcher = new MutationObserver(() => {
      if (!view.dataset.frame) return;
      watcher.disconnect();
      requestAnimationFrame(() => setTimeout(() => resolve(performance.now() - key.timeStamp)));
    });
    watcher.observe(view, { attributeFilter: ["data-frame"] });
  }, { once: true, capture: true }));
}"""


def write_clip(path: Path, key_frame_s: int) -> None:
    with av.open(SAMPLE) as source, av.open(path, "w") as clip:
        pictures = list(source.decode(video=0))
        options = {"preset": "veryfast", "g": str(key_frame_s * RATE_HZ), "sc_threshold": "0"}
        stream = clip.add_stream("libx264", RATE_HZ, options, width=1280, height=720)
        stream.bit_rate = 6_000_000
        for number in range(CLIP_FRAMES):
            rgb = pictures[number % len(pictures)].to_ndarray(format="rgb24")
            clip.mux(stream.encode(av.VideoFrame.from_ndarray(rgb, format="rgb24")))
        clip.mux(stream.encode())


def write_hour(clip: Path, path: Path) -> None:
    with av.open(clip) as source, av.open(path, "w") as hour:
        old = source.streams.video[0]
        new = hour.add_stream_from_template(old)
        for turn in range(HOUR_FRAMES // CLIP_FRAMES):
            source.seek(0)
            later = round(turn * CLIP_FRAMES / RATE_HZ / old.time_base)
            for packet in (packet for packet in source.demux(old) if packet.size):
                packet.pts, packet.dts, packet.stream = packet.pts + later, packet.dts + later, new
                hour.mux(packet)


def write_result(clip: Path, hour: Path, folder: Path) -> None:
    """That of the clip's first second, over and over."""
    result = analysed(clip, "--end", "1")

    def tiled(table: pl.DataFrame) -> pl.DataFrame:
        starts = pl.DataFrame({"start": range(0, HOUR_FRAMES, RATE_HZ)})
        frame = pl.col("frame") + pl.col("start")
        every = starts.join(table, how="cross", maintain_order="left_right")
        return every.with_columns(frame=frame, time_s=frame / RATE_HZ).drop("start")

    recording = {"path": str(hour), "fingerprint": find_recordings(hour)[0].fingerprint()}
    run = result.run | {"input": result.run["input"] | recording}
    frames = tiled(result.frames).with_columns(source=pl.lit(hour.name))
    replace(result, frames=frames, parts=tiled(result.parts), run=run).save(folder)


def waits(browser: Browser, result: Path, pause_s: float, count: int) -> tuple[float, list[float]]:
    """Seconds from the command to the first frame, and milliseconds for each next one."""
    with TemporaryDirectory() as folder, browser.new_page() as page:
        words = [HEADCAM, "label", result, "-o", Path(folder) / "blind.json", "--no-browser"]
        start_s, waits_ms = time.perf_counter(), []
        with subprocess.Popen(words, stdout=subprocess.PIPE, text=True) as command:
            try:
                page.goto(command.stdout.readline().strip())
                page.wait_for_selector("#view[data-frame]")
                first_s = time.perf_counter() - start_s
                for _ in range(count):
                    time.sleep(pause_s)
                    page.evaluate(WATCH)
                    page.keyboard.press("Enter")
                    waits_ms.append(page.evaluate("() => window.shown"))
            finally:
                command.terminate()
    return first_s, waits_ms


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--key-frame-s", type=int, nargs="+", default=[1, 8], choices=[1, 2, 4, 8])
    arguments = parser.parse_args()
    names = "First frame, s", "Next frame: median, ms", "95th percentile", "Longest"
    print_header("Key frame every", "Pace", *names)
    with TemporaryDirectory() as name, sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"))
        clip, hour = Path(name) / "clip.mp4", Path(name) / "hour.mp4"
        for key_frame_s in arguments.key_frame_s:
            result = Path(name) / f"result-{key_frame_s}"
            write_clip(clip, key_frame_s)
            write_hour(clip, hour)
            write_result(clip, hour, result)
            for pace, (pause_s, count) in PACES.items():
                first_s, waits_ms = waits(browser, result, pause_s, count)
                figures = np.percentile(waits_ms, [50, 95, 100]).round().astype(int)
                print_row(f"{key_frame_s} s", pace, f"{first_s:.1f}", *figures)


if __name__ == "__main__":
    main()
