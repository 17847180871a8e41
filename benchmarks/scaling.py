"""How the time of an analysis follows frame size, codec, rate, length, cores and workers."""

import argparse
import os
import sys
from pathlib import Path

import av
from common import HEADCAM, print_header, print_row
from speed import RATE_HZ, whole_process, write_test_video

CLIP_S = 10
DECODING = (
    "import av, sys; file = av.open(sys.argv[1]); file.streams.video[0].thread_count = 1; "
    "all(frame for frame in file.decode(video=0))"
)
KINDS = {
    "1280x720, H.264": ((1280, 720), "libx264", 6),
    "1920x1080, H.264": ((1920, 1080), "libx264", 12),
    "1920x1080, HEVC": ((1920, 1080), "libx265", 8),
    "3840x2160, H.264": ((3840, 2160), "libx264", 40),
    "3840x2160, HEVC": ((3840, 2160), "libx265", 25),
}


def repeated(clip: Path, length_s: int) -> Path:
    """The clip over and over, without encoding it again."""
    path = clip.with_stem(f"{clip.stem}_{length_s}")
    if not path.exists():
        with av.open(str(clip)) as source, av.open(str(path), "w") as output:
            stream = output.add_stream_from_template(source.streams.video[0])
            for turn in range(length_s // CLIP_S):
                source.seek(0)
                for packet in (packet for packet in source.demux(video=0) if packet.size):
                    later = round(turn * CLIP_S / packet.time_base)
                    packet.pts, packet.dts = packet.pts + later, packet.dts + later
                    packet.stream = stream
                    output.mux(packet)
    return path


def clip_of(source: Path, work: Path, kind: str = next(iter(KINDS))) -> Path:
    size_px, codec, mbit_per_s = KINDS[kind]
    path = work / f"{size_px[1]}_{codec}.mp4"
    if not path.exists():
        options = {"g": str(2 * RATE_HZ), "x265-params": "log-level=none"}
        options |= {"preset": "ultrafast"} if codec == "libx265" else {}
        write_test_video(source, path, CLIP_S, None, size_px, codec, mbit_per_s, options)
    return path


def analysis(video: Path, *options: str, cores: int | None = None) -> tuple[float, float]:
    pinned = ",".join(map(str, sorted(os.sched_getaffinity(0))[:cores]))
    command = [HEADCAM, "analyze", video, "-o", video.parent / "results", "--force", *options]
    return whole_process(["taskset", "-c", pinned, *command])


def sizes(source: Path, work: Path) -> None:
    print_header(
        "Video", "Against 720p plus the extra decoding", "Times real time", "Peak memory, MB"
    )
    first = None
    for kind in KINDS:
        video = repeated(clip := clip_of(source, work, kind), 3 * CLIP_S)
        # As if all cores shared it perfectly.
        one_core_s = 3 * whole_process([sys.executable, "-c", DECODING, clip])[0]
        decoding_s = one_core_s / len(os.sched_getaffinity(0))
        seconds, memory_mb = analysis(video)
        first = first or seconds - decoding_s
        ratios = seconds / (first + decoding_s), 3 * CLIP_S / seconds
        print_row(kind, *(f"{ratio:.2f}" for ratio in ratios), round(memory_mb))


def lengths_and_cores(source: Path, work: Path) -> None:
    short, usual, long = (repeated(clip_of(source, work), length_s) for length_s in (60, 240, 600))
    runs = {
        "1 minute": (60, analysis(short)),
        "10 minutes": (600, analysis(long)),
        "10 minutes, `--rate 1`": (600, analysis(long, "--rate", "1")),
        "10 minutes, `--rate 0.2`": (600, analysis(long, "--rate", "0.2")),
        "4 minutes, one core": (240, analysis(usual, cores=1)),
        "4 minutes, two cores": (240, analysis(usual, cores=2)),
        "4 minutes, two workers of a core each": (240, analysis(usual, "--workers", "2", cores=2)),
    }
    print_header("Run", "Hours of video per hour", "Peak memory, MB")
    for name, (length_s, (seconds, memory_mb)) in runs.items():
        print_row(
            name, f"{length_s / seconds:.2f}", None if "workers" in name else round(memory_mb)
        )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("source", type=Path, help="real footage, to be repeated")
    parser.add_argument("work", type=Path, help="a folder for the videos")
    parser.add_argument("--only", choices=["sizes", "lengths"])
    arguments = parser.parse_args()
    arguments.work.mkdir(parents=True, exist_ok=True)
    for name, table in (("sizes", sizes), ("lengths", lengths_and_cores)):
        if arguments.only in (None, name):
            table(arguments.source, arguments.work)


if __name__ == "__main__":
    main()
