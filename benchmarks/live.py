"""`headcam live` on one core, on a stream that this serves on loopback from another core."""

import argparse
import json
import os
import socket
import subprocess
import time
from pathlib import Path
from tempfile import TemporaryDirectory
from threading import Thread

import av
import numpy as np
from common import F1_NAMES, HEADCAM, f1s, labelled_clips, print_header, print_row
from speed import RATE_HZ, write_test_video

import headcam
from headcam.results.matching import comparison
from headcam.results.scores import score
from headcam.results.tables import BOX_COLUMNS, part_numbers

# The start of a stream is held up while its format is worked out.
SETTLING_S = 2


def send(video: Path, listener: socket.socket, sent_s: list[float]) -> None:
    connection, _ = listener.accept()
    with (
        connection,
        av.open(str(video)) as source,
        connection.makefile("wb", buffering=0) as pipe,
        av.open(pipe, "w", "flv", {"flush_packets": "1"}) as output,
    ):
        stream, started_s = (
            output.add_stream_from_template(source.streams.video[0]),
            time.monotonic(),
        )
        for packet in (packet for packet in source.demux(video=0) if packet.size):
            time.sleep(max(started_s + len(sent_s) / RATE_HZ - time.monotonic(), 0))
            sent_s.append(time.monotonic())
            packet.stream = stream
            output.mux(packet)


def delays(name: str, video: Path) -> None:
    own_core, other_core = sorted(os.sched_getaffinity(0))[:2]
    sent_s, delays_ms = [], []
    with socket.create_server(("127.0.0.1", 0)) as listener:
        address = f"tcp://127.0.0.1:{listener.getsockname()[1]}"
        Thread(target=send, args=(video, listener, sent_s), daemon=True).start()
        command = ["taskset", "-c", str(own_core), HEADCAM, "live", address]
        cores = os.sched_getaffinity(0)
        os.sched_setaffinity(0, {other_core})
        with subprocess.Popen(
            command, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL
        ) as process:
            for line in process.stdout:
                index = round(json.loads(line)["time_s"] * RATE_HZ)
                if index >= SETTLING_S * RATE_HZ:
                    delays_ms.append(1000 * (time.monotonic() - sent_s[index]))
        os.sched_setaffinity(0, cores)
    length_s = len(sent_s) / RATE_HZ - SETTLING_S
    figures = np.percentile(delays_ms, [50, 95, 100]).round().astype(int).tolist()
    print_row(name, f"{len(delays_ms) / length_s:.1f}", *figures)


def accuracy(data: Path) -> None:
    """Each clip plays in real time. A labelled frame that is dropped gets the answer before it."""
    print_header("Set", "Frames", *F1_NAMES)
    clips = labelled_clips(data)
    for name in ("EgoHands cards", "EgoLife in `elsewhere/val`"):
        frames = []
        for file in sorted({entry.file for entry in clips[name]}):
            answers = {answer.frame: answer.parts for answer in headcam.live(data / file)}
            for entry in (entry for entry in clips[name] if entry.file == file):
                parts = answers[max(min(answers), *(n for n in answers if n <= entry.frame))]
                with av.open(str(data / file)) as container:
                    scale = entry.width / container.streams.video[0].width
                boxes_px = scale * parts[BOX_COLUMNS].to_numpy()
                chances = parts["probability"].to_numpy()
                frames.append(comparison(entry, boxes_px, part_numbers(parts), chances))
        print_row(name, len(frames), *f1s(score(frames, len(frames))))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--accuracy", action="store_true", help="score it instead, in 9 minutes")
    arguments = parser.parse_args()
    if arguments.accuracy:
        accuracy(arguments.data)
        return
    print_header(
        "Footage", "Frames answered a second", "Median delay, ms", "95th percentile", "Longest"
    )
    for name, file in (("Cards", "egohands_cards.avi"), ("Group", "egolife_group_4.mp4")):
        with TemporaryDirectory() as folder:
            video = Path(folder) / "video.mp4"
            write_test_video(
                arguments.data / "clips" / file, video, 30, options={"bf": "0", "g": "30"}
            )
            delays(name, video)


if __name__ == "__main__":
    main()
