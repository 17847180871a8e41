import os
import signal
import subprocess
import sys
import time
from contextlib import nullcontext
from pathlib import Path

import numpy as np
import pytest
from clips import SAMPLE, number_of, numbered_picture, read_clip, write_clip
from PIL import Image

import headcam
from headcam import HeadcamError, Settings, analysis, analyze_all, find_recordings
from headcam.analysis import Analysis
from headcam.corpus import work
from headcam.recording.seeking import chosen_frames
from headcam.results.stretches import BEYOND, Stretch
from headcam.results.tables import FrameTable
from headcam.scene.packing import packed
from headcam.workers import worker_pool

COMMAND = [sys.executable, "-m", "headcam", "analyze"]


@pytest.fixture(scope="module")
def long_video(tmp_path_factory):
    """Two minutes by the clock, with frames only round the edges of its stretches."""
    pictures = [frame.rgb[::2, ::2].copy() for frame in read_clip(SAMPLE)]
    times_s = [max(30 * k - 1.2, 0) + i / 15 for k in range(5) for i in range(36)]
    return write_clip(tmp_path_factory.mktemp("long") / "long.mp4", pictures, times_s=times_s)


@pytest.fixture(scope="module")
def in_one_go(long_video):
    result = headcam.analyze(long_video)
    assert result.parts.height > 500
    return result


def assert_same(folder, expected):
    result = headcam.load(folder)
    assert result.frames.equals(expected.frames)
    assert result.parts.equals(expected.parts)


def wait_for(condition):
    deadline_s = time.monotonic() + 240
    while not condition():
        assert time.monotonic() < deadline_s
        time.sleep(0.02)


def states(*arguments, **options):
    return [outcome.state for outcome in analyze_all(*arguments, **options)]


@pytest.mark.parametrize("rate_hz", [None, 0.5])
def test_a_stretch_is_the_same_wherever_the_work_began(tmp_path, rate_hz):
    pictures = [frame.rgb[::2, ::2].copy() for frame in read_clip(SAMPLE)]
    times_s = [0, *(19 + i / 12 for i in range(179))]
    (recording,) = find_recordings(write_clip(tmp_path / "a.mp4", pictures, times_s=times_s))
    job = Analysis(recording, Settings(rate_hz=rate_hz))
    with worker_pool() as pool:
        whole = job.result(job.stretches(pool))
        pieces = job.result([*job.stretches(pool, 0, 1), *job.stretches(pool, 1, BEYOND)])
    assert whole.parts.filter(whole.parts["time_s"] > 30).height >= 5
    assert pieces.frames.equals(whole.frames)
    assert pieces.parts.equals(whole.parts)


def test_a_killed_run_goes_on_where_it_was(long_video, in_one_go, tmp_path, monkeypatch):
    with subprocess.Popen([*COMMAND, long_video, "-o", tmp_path]) as process:
        wait_for(lambda: len(list(tmp_path.glob(".work-*/*.npz"))) >= 2)
        process.kill()
    assert not (tmp_path / "long/run.json").exists()
    min(tmp_path.glob(".work-*/*.npz")).write_bytes(b"torn")
    made, stretches = [], Analysis.stretches
    monkeypatch.setattr(Analysis, "stretches", lambda *a: made.append(a[2:4]) or stretches(*a))
    assert states(long_video, tmp_path) == ["analysed"]
    assert made[0] == (0, 1)
    assert all(first >= 2 for first, _ in made[1:])
    assert_same(tmp_path / "long", in_one_go)
    assert [path.name for path in tmp_path.iterdir()] == ["long"]


def test_a_full_disk_keeps_the_work_so_far(long_video, in_one_go, tmp_path, monkeypatch):
    write, room = Path.write_bytes, iter(range(3))

    def filling(path, content):
        if next(room, None) is None:
            write(path, content[:10])
            raise OSError(28, "No space left on device")
        return write(path, content)

    with monkeypatch.context() as patch:
        patch.setattr(Path, "write_bytes", filling)
        (outcome,) = analyze_all(long_video, tmp_path)
    assert (outcome.state, "No space left" in outcome.message) == ("failed", True)
    assert len(list(tmp_path.glob(".work-*/*"))) == 3
    analyze_all(long_video, tmp_path)
    assert_same(tmp_path / "long", in_one_go)


def test_what_is_done_is_skipped_until_something_changes(tmp_path):
    video, out = write_clip(tmp_path / "a.mp4", 2), tmp_path / "out"
    assert states(video, out) + states(video, out) == ["analysed", "skipped"]
    assert states(video, out, Settings(method="neural")) == ["skipped"]
    assert states(video, out, force=True) == ["analysed"]
    assert states(video, out, Settings(fov_deg=80)) + states(video, out) == ["analysed"] * 2
    (tmp_path / "a_gaze.csv").write_text("time,x,y\n0,5,5\n0.04,6,6\n")
    assert states(video, out) + states(video, out) == ["analysed", "skipped"]
    (out / "a/parts.parquet").unlink()
    assert states(video, out) == ["analysed"]
    assert [path.name for path in out.iterdir()] == ["a"]


def test_a_forced_run_that_was_stopped_is_finished_without_force(tmp_path, monkeypatch):
    video, out = write_clip(tmp_path / "a.mp4", 2), tmp_path / "out"
    analyze_all(video, out)
    with monkeypatch.context() as patch:
        patch.setattr(Analysis, "result", lambda *_: sys.exit())
        with pytest.raises(SystemExit):
            analyze_all(video, out, force=True)
    assert states(video, out) + states(video, out) == ["analysed", "skipped"]


def test_any_damage_to_a_kept_stretch_is_noticed():
    content = Stretch(0, 1, FrameTable().finished(), packed([])).to_bytes()
    assert Stretch.from_bytes(0, 1, content).frames.is_empty()
    for at in range(0, len(content), 7):
        with pytest.raises(ValueError, match="damaged"):
            Stretch.from_bytes(0, 1, content[:at] + bytes([content[at] ^ 1]) + content[at + 1 :])


@pytest.mark.skipif(not hasattr(os, "mkfifo"), reason="needs named pipes")
def test_a_named_pipe_is_passed_over(tmp_path):
    os.mkfifo(tmp_path / "x.mp4")
    (tmp_path / "y.mp4").symlink_to("gone.mp4")
    assert [recording.path.name for recording in find_recordings(tmp_path)] == ["y.mp4"]


def test_a_run_that_waits_for_a_clusters_workers_can_be_stopped(tmp_path):
    from distributed import LocalCluster

    with LocalCluster(n_workers=0, host="127.0.0.1", dashboard_address="127.0.0.1:0") as cluster:
        words = [*COMMAND, SAMPLE, "-o", tmp_path, "--scheduler", cluster.scheduler_address]
        process = subprocess.Popen(words, stderr=-1)
        try:
            wait_for(lambda: any(tmp_path.glob(".work-*/*.order")))
            process.terminate()
            assert process.communicate(timeout=240)[1] == b""
        finally:
            process.kill()


def test_two_runs_share_the_work_and_end_with_a_table(tmp_path):
    study = tmp_path / "study"
    for child in "abc":
        (study / child).mkdir(parents=True)
        write_clip(study / child / "visit.mp4", 3)
    (study / "b/empty.mp4").touch()
    before = {path: path.read_bytes() for path in study.rglob("*.mp4")}
    words, pipes = (
        [*COMMAND, study, "-o", tmp_path / "out"],
        dict.fromkeys(["stdout", "stderr"], -1),
    )
    runs = [subprocess.Popen(words, text=True, **pipes) for _ in range(2)]
    said = [run.communicate() for run in runs]
    assert [run.returncode for run in runs] == [1, 1]
    assert sum(out.count("done before") for out, _ in said) == 3
    assert all("empty.mp4  It cannot be opened" in errors.splitlines()[-1] for _, errors in said)
    found = sorted(
        path.relative_to(tmp_path / "out").as_posix() for path in (tmp_path / "out").glob("*/*")
    )
    assert found == ["a/visit", "b/visit", "c/visit"]
    assert {path: path.read_bytes() for path in study.rglob("*") if path.is_file()} == before


def test_a_fault_of_any_kind_fails_only_its_own_recording(tmp_path, monkeypatch):
    videos, lens_of = [write_clip(tmp_path / f"{name}.mp4", 2) for name in "ab"], analysis.lens_of
    monkeypatch.setattr(
        analysis, "lens_of", lambda r, s: lens_of(r, s) if r.path.stem == "b" else 1 / 0
    )
    assert states(videos, tmp_path / "out") == ["failed", "analysed"]


def test_stills_are_the_same_across_stretches(tmp_path, monkeypatch):
    for frame in read_clip(SAMPLE, rate_hz=0.5):
        Image.fromarray(frame.rgb).save(tmp_path / f"{frame.index:03}.png")
    whole = headcam.analyze(tmp_path)
    for module in ("headcam.analysis", "headcam.results.stretches"):
        monkeypatch.setattr(f"{module}.STRETCH_STILLS", 2)
    job = Analysis(find_recordings(tmp_path)[0], Settings())
    with worker_pool() as pool:
        assert job.result([*job.stretches(pool, 0, 1), *job.stretches(pool, 1)]).parts.equals(
            whole.parts
        )


def test_two_processes_give_the_result_of_one(long_video, in_one_go, tmp_path):
    shares = []
    progress = {"progress_for": lambda name: nullcontext(shares.append)}
    assert states(long_video, tmp_path, workers=2, **progress) == ["analysed"]
    assert shares
    assert 0 <= min(shares) <= max(shares) <= 1
    assert_same(tmp_path / "long", in_one_go)


def test_a_cluster_that_loses_a_worker_gives_the_local_result(long_video, in_one_go, tmp_path):
    from distributed import Client, LocalCluster

    (tmp_path / "bad.mp4").write_text("no video")
    options = {"n_workers": 2, "threads_per_worker": 1, "host": "127.0.0.1", "memory_limit": 0}
    with (
        LocalCluster(dashboard_address="127.0.0.1:0", **options) as cluster,
        Client(cluster) as client,
    ):
        pids, out = client.run(os.getpid), tmp_path / "out"
        words = [*COMMAND, long_video, tmp_path / "bad.mp4", "-o", out]
        with subprocess.Popen([*words, "--scheduler", cluster.scheduler_address]) as process:
            wait_for(lambda: any(out.glob(".work-*/*.npz")))
            busy = next(address for address, tasks in client.processing().items() if tasks)
            os.kill(pids[busy], signal.SIGKILL)
    assert process.returncode == 1
    assert_same(out / "long", in_one_go)
    assert [path.name for path in out.iterdir()] == ["long"]


def test_chapters_are_one_recording_in_their_order(tmp_path):
    names = ["GX010007.MP4", "GX010008.MP4", "GX020007.MP4", "GOPR0003.MP4", "GP010003.MP4"]
    copies = ["GL010007.LRV", "GX010007.THM", "GL020007.mp4", "SUB/C1S03.MP4", "THMBNL/C1T01.JPG"]
    for name in [*names, "GX040007.MP4", "CLIP/C1.MP4", *copies]:
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).touch()
    found = {str(r.name): [video.stem for video in r.videos] for r in find_recordings(tmp_path)}
    assert found == {
        "GOPR0003": ["GOPR0003", "GP010003"],
        "GX010007": ["GX010007", "GX020007"],
        "GX010008": ["GX010008"],
        "GX040007": ["GX040007"],  # the chapter before it is missing
        "CLIP/C1": ["C1"],
    }
    assert find_recordings(tmp_path / "GX020007.MP4") == find_recordings(tmp_path / "GX010007.MP4")


def test_frames_and_times_count_on_through_chapters(tmp_path):
    for chapter, numbers in ((1, range(20)), (2, range(20, 50))):
        write_clip(tmp_path / f"GH0{chapter}0001.MP4", [numbered_picture(i) for i in numbers])
    frames = headcam.analyze(tmp_path).frames
    assert frames["frame"].to_list() == list(range(50))
    assert frames["time_s"].to_numpy() == pytest.approx(np.arange(50) / 25)
    assert frames["source"][19:21].to_list() == ["GH010001.MP4", "GH020001.MP4"]
    (frame,) = chosen_frames(find_recordings(tmp_path)[0], {33: 33 / 25}, 0, lambda *size: size)
    assert number_of(frame.rgb) == 33


def test_a_damaged_chapter_is_accounted_for_or_named(tmp_path):
    index_first = {"movflags": "faststart"}
    _, middle, _ = (
        write_clip(tmp_path / f"GH0{chapter}0001.MP4", 40, container_options=index_first)
        for chapter in (1, 2, 3)
    )
    middle.write_bytes(middle.read_bytes()[: middle.stat().st_size * 2 // 5])
    frames = headcam.analyze(tmp_path, Settings(rate_hz=1)).frames
    assert frames["duration_s"].sum() == pytest.approx(120 / 25, abs=0.05)
    assert frames.filter(status="cut_short")["duration_s"].item() > 0.5
    middle.write_bytes(b"")
    with pytest.raises(HeadcamError, match=r"GH020001.*move it away"):
        headcam.analyze(tmp_path)


def test_too_long_a_recording_is_refused_before_any_work(tmp_path, monkeypatch):
    monkeypatch.setattr(analysis, "MAX_FRAMES", 100)
    monkeypatch.setattr(work, "write_bytes", pytest.fail)
    (outcome,) = analyze_all(SAMPLE, tmp_path)
    assert "lower --rate" in outcome.message
    assert headcam.analyze(SAMPLE, Settings(rate_hz=0.2)).frames.height == 2


def test_a_frame_with_more_parts_than_the_limit_could_not_be_seen(monkeypatch):
    monkeypatch.setattr("headcam.vision.observe.MAX_DETECTIONS", 3)
    result = headcam.analyze(SAMPLE, Settings(end_s=0.2))
    assert (set(result.frames["status"]), result.parts.height) == ({"crowded"}, 0)
    assert result.summary.filter(measure="usable_time")["value"].item() == 0


def test_a_device_that_is_not_there_is_an_error_and_auto_says_what_ran(tmp_path):
    with pytest.raises(HeadcamError, match="onnxruntime-directml"):
        analyze_all(SAMPLE, tmp_path, Settings(device="directml"))
    run = headcam.analyze(SAMPLE, Settings(end_s=0.01, device="auto")).run
    assert run["timings"]["device"] in ("cpu", "cuda", "coreml")
