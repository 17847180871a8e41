"""Speed and memory beside MediaPipe, on all cores of a Linux machine that is otherwise idle."""

import argparse
import os
import subprocess
import sys
import time
from collections.abc import Callable
from functools import partial
from itertools import islice
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory

import av
import numpy as np
from common import HEADCAM, PEER, print_header, print_row

import headcam

RATE_HZ = 30
SAMPLE, SAMPLE_PARTNER_PX = Path(__file__).parents[1] / "samples/table.mp4", slice(205, 525)
LIBRARY_CALL = "import sys, headcam as h; h.analyze(sys.argv[1], h.Settings(method=sys.argv[2]))"


def write_test_video(
    source: Path,
    path: Path,
    length_s: int,
    alter: Callable | None = None,
    size_px: tuple[int, int] = (1280, 720),
    codec: str = "libx264",
    mbit_per_s: int = 6,
    options: dict[str, str] | None = None,
) -> None:
    """`source` over and over, at 30 Hz."""

    def looped():
        while True:
            with av.open(str(source)) as container:
                yield from container.decode(video=0)

    with av.open(str(path), "w") as output:
        options = {"preset": "veryfast"} | (options or {})
        stream = output.add_stream(codec, RATE_HZ, options, bit_rate=mbit_per_s * 10**6)
        stream.width, stream.height = size_px
        for frame in islice(looped(), length_s * RATE_HZ):
            frame = alter(frame) if alter else frame
            planes = frame.reformat(*size_px, "yuv420p").to_ndarray()
            output.mux(stream.encode(av.VideoFrame.from_ndarray(planes, "yuv420p")))
        output.mux(stream.encode())


def with_copies(count: int, frame: av.VideoFrame) -> av.VideoFrame:
    """The sample's partner, in that many of eight places."""
    partner = frame.to_ndarray(format="rgb24")[:, SAMPLE_PARTNER_PX]
    tiles = np.full((8, *partner.shape), 90, np.uint8)
    tiles[:count] = partner
    return av.VideoFrame.from_ndarray(np.vstack([np.hstack(row) for row in np.split(tiles, 2)]))


def growth_with_heads(folder: Path) -> None:
    print_header(
        "Copies of a partner", "Heads found per frame", "Time against one", "Times MediaPipe"
    )
    seconds = []
    for count in (1, 2, 4, 8):
        video = folder / f"{count}.mp4"
        write_test_video(SAMPLE, video, 20, partial(with_copies, count))
        seconds.append(whole_process([HEADCAM, "analyze", video, "-o", folder])[0])
        heads = headcam.load(folder / video.stem).parts.filter(part="head").height / (20 * RATE_HZ)
        ratios = seconds[-1] / seconds[0], 20 * RATE_HZ / seconds[-1] / peer_rate_hz(video)
        print_row(count, f"{heads:.1f}", *(f"{ratio:.2f}" for ratio in ratios))


def peer_rate_hz(video: Path) -> float:
    peers = [
        subprocess.Popen(
            [*PEER, "video", video, str(core)], stdout=subprocess.PIPE, stderr=subprocess.DEVNULL
        )
        for core in os.sched_getaffinity(0)
    ]
    return sum(float(peer.communicate()[0]) for peer in peers)


def whole_process(command: list) -> tuple[float, float]:
    """Seconds from start to exit, and peak memory in MB."""
    started_s = time.perf_counter()
    process = subprocess.Popen(command, stdout=subprocess.DEVNULL)
    _, status, usage = os.wait4(process.pid, 0)
    if status:
        sys.exit(f"{command} failed")
    return time.perf_counter() - started_s, usage.ru_maxrss * 1024 / 1e6


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("source", type=Path, help="real footage, to be repeated")
    parser.add_argument("--seconds", type=int, default=60)
    parser.add_argument("--repeats", type=int, default=3, help="the median time is reported")
    parser.add_argument("--heads", action="store_true", help="also time 1 to 8 partners")
    arguments = parser.parse_args()
    with TemporaryDirectory() as folder:
        video = Path(folder) / "video.mp4"
        write_test_video(arguments.source, video, arguments.seconds)
        peer_hz = peer_rate_hz(video)
        print_header("", "Frames per second", "Times MediaPipe", "Peak memory, MB")
        print_row("MediaPipe, a process per core", round(peer_hz), "1", None)
        command = [HEADCAM, "analyze", video, "-o", folder, "--force"]
        runs = {
            "Command": (command, arguments.repeats),
            "Library": ([sys.executable, "-c", LIBRARY_CALL, video, "neural"], arguments.repeats),
            "Command, first run after installing": (
                ["env", f"NUMBA_CACHE_DIR={folder}/empty", *command],
                1,
            ),
        }
        for name, (words, repeats) in runs.items():
            seconds, memory_mb = zip(*(whole_process(words) for _ in range(repeats)), strict=True)
            rate_hz = arguments.seconds * RATE_HZ / median(seconds)
            print_row(name, round(rate_hz), f"{rate_hz / peer_hz:.2f}", round(max(memory_mb)))
        if arguments.heads:
            growth_with_heads(Path(folder))


if __name__ == "__main__":
    main()
