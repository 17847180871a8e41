import json
import socket
import subprocess
import sys
import time
from contextlib import closing, contextmanager
from threading import Semaphore, Thread

import av
import numpy as np
import pytest
from clips import SAMPLE, SAMPLE_LABELS, read_clip, write_clip

import headcam
from headcam import HeadcamError, Settings
from headcam.realtime import sources
from headcam.realtime.preview import preview
from headcam.results.labels import read_labels
from headcam.results.matching import comparison
from headcam.results.scores import score
from headcam.results.tables import BOX_COLUMNS, part_numbers


@pytest.fixture(scope="module")
def pictures():
    return [frame.rgb for frame in read_clip(SAMPLE, end_s=3)]


def in_step(items, settings=None):
    """Gives the next frame only once the last is answered, so that none is dropped."""
    answered, answers = Semaphore(1), []
    for frame in headcam.live((item for item in items if answered.acquire()), settings):
        answers.append(frame)
        answered.release()
    return answers


@contextmanager
def served(path):
    """The address of a video that is sent on loopback at its own pace."""

    def send():
        connection, _ = listener.accept()
        with connection, av.open(str(path)) as container, path.open("rb") as file:
            for packet in container.demux(video=0):
                connection.sendall(file.read(max((packet.pos or 0) - file.tell(), 0)))
                time.sleep(0.04)
            connection.sendall(file.read())

    with socket.create_server(("127.0.0.1", 0)) as listener:
        Thread(target=send, daemon=True).start()
        yield f"tcp://127.0.0.1:{listener.getsockname()[1]}"


def test_a_callers_frames_get_their_parts_and_one_partner(pictures):
    answers = in_step((i / 30, rgb) for i, rgb in enumerate(pictures))
    assert [(a.frame, a.dropped, a.status) for a in answers] == [(i, 0, "ok") for i in range(90)]
    frames = [
        comparison(
            entry, a.parts[BOX_COLUMNS].to_numpy(), part_numbers(a.parts), np.ones(len(a.parts))
        )
        for a, entry in zip(answers, read_labels(SAMPLE_LABELS), strict=False)
    ]
    scores = score(frames, len(frames))
    assert min(scores.hand_with_owner_and_side.f1, scores.head.f1) > 0.8
    head = answers[-1].parts.filter(part="head").row(0, named=True)
    assert (head["person"], head["frame"], head["face_visible"]) == (1, 89, True)
    assert all(0 <= a.time_s - a.seen_s < 0.1 for a in answers)


def test_a_covered_lens_is_not_an_empty_view_and_the_partner_is_known_after_it(pictures):
    shown = [*pictures[:30:3], *[0 * pictures[0]] * 3, *pictures[60::3]]
    answers = in_step((i / 10, rgb) for i, rgb in enumerate(shown))
    assert [(a.status, a.parts.height, a.seen_s) for a in answers[10:13]] == [("dark", 0, None)] * 3
    assert answers[-1].parts.filter(part="head")["person"].to_list() == [1]


def test_a_slow_reader_is_told_of_the_frames_that_it_lost(pictures):
    answers = []
    for frame in headcam.live(iter(pictures)):
        answers.append(frame)
        time.sleep(0.2)
    assert answers[-1].frame == 89
    assert len(answers) < 45
    assert sum(a.dropped + 1 for a in answers) == 90


def test_a_clock_that_jumps_back_and_a_new_size_start_afresh(pictures):
    turned = np.rot90(pictures[0]).copy()
    items = [(5.0, turned), (1.0, turned), (1.01, turned[::2, ::2])]
    answers = in_step(items, Settings(rotate_deg=90))
    assert [(a.seen_s, a.width) for a in answers] == [(5, 640), (1, 640), (1.01, 320)]


def test_a_streams_clock_that_jumps_back_does_not_make_it_late(tmp_path, monkeypatch):
    monkeypatch.setattr(sources, "MAX_BACKLOG_S", 10)
    parts = [
        write_clip(tmp_path / "a.ts", times_s=[start_s + i / 25 for i in range(5)]).read_bytes()
        for start_s in (100, 1)
    ]
    (tmp_path / "a.ts").write_bytes(b"".join(parts))
    assert len(list(sources.arriving(tmp_path / "a.ts", 0))) == 10


def test_the_command_follows_a_stream(pictures, tmp_path):
    path = write_clip(tmp_path / "a.ts", pictures, options={"tune": "zerolatency"})
    with served(path) as address:
        done = subprocess.run(
            [sys.executable, "-m", "headcam", "live", address], capture_output=True
        )
    lines = [json.loads(line) for line in done.stdout.splitlines()]
    assert done.returncode == 0
    assert sum(line["dropped"] + 1 for line in lines) == lines[-1]["frame"] + 1 > 70
    assert all(line["time_s"] == pytest.approx(line["frame"] / 25) for line in lines)
    assert {part["part"] for part in lines[-1]["parts"]} == {"left_hand", "right_hand", "head"}
    assert b"frames answered" in done.stderr


def test_faults_of_the_source_reach_the_caller_without_its_password(pictures):
    with socket.socket() as unused:
        unused.bind(("127.0.0.1", 0))
        address = f"rtsp://lab:secret@127.0.0.1:{unused.getsockname()[1]}/a"
        with pytest.raises(HeadcamError, match="Check the address") as caught:
            list(headcam.live(address))
    assert "secret" not in str(caught.value)
    with pytest.raises(HeadcamError, match="Frame 0 is no picture"):
        list(headcam.live([pictures[0] / 255]))
    with pytest.raises(HeadcamError, match="Leave out"):
        headcam.live(SAMPLE, Settings(rate_hz=1))


def test_the_preview_shows_frames_only_at_its_own_address(page):
    with preview() as (address, show), closing(headcam.live(SAMPLE)) as frames:
        show(next(frames))
        page.goto(address, wait_until="commit")
        page.wait_for_selector("img")
        while page.get_by_role("img").evaluate("picture => picture.naturalWidth") != 640:
            show(next(frames))
        assert page.goto(address.rsplit("/", 2)[0] + "/wrong/frames").status == 403
