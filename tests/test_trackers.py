"""Every made recording holds the same gaze, as its kind of tracker would store it."""

import gzip
import json
import os
import shutil
from pathlib import Path

import av
import msgpack
import numpy as np
import pytest
from clips import HEIGHT, WIDTH, write_clip
from hypothesis import given, settings
from hypothesis import strategies as st

import headcam
from headcam import Settings
from headcam.errors import HeadcamError
from headcam.recording.trackers.clocks import read_gaze

DATA = os.environ.get("HEADCAM_DATA")
FORMATS = Path(DATA or "") / "formats"
needs_data = pytest.mark.skipif(not DATA, reason="HEADCAM_DATA is not set")

FRAMES_S = np.arange(5) * 0.04
# Seconds from the first frame, x, y, and whether the tracker trusts it.
GAZE = [(-0.05, 16, 12, 1), (0.01, 32, 24, 1), (0.07, 64, 72, 0), (0.13, 96, 12, 1)]
EPOCH_NS = 1_700_000_000 * 10**9
CORE_START_S = -50.0


def nanoseconds(times_s):
    return EPOCH_NS + np.round(np.multiply(times_s, 1e9)).astype("<i8")


def write_table(path, heading, rows):
    path.write_text("\n".join([heading, *(",".join(map(str, row)) for row in rows)]) + "\n")


def write_records(path, records):
    path.write_bytes(gzip.compress("".join(json.dumps(r) + "\n" for r in records).encode()))


def write_neon_gaze(folder, ending, gaze, start_s=0):
    time_s, x, y, worn = np.transpose(gaze)
    nanoseconds(start_s + time_s).tofile(folder / f"gaze{ending}.time")
    np.column_stack([x, y]).astype("<f4").tofile(folder / f"gaze{ending}.raw")
    (folder / f"worn{ending}.raw").write_bytes((255 * worn).astype("u1").tobytes() + b"\n")


def neon(folder, part=1, start_s=0, frames_s=FRAMES_S, gaze=GAZE):
    video = write_clip(folder / f"Neon Scene Camera v1 ps{part}.mp4", len(frames_s))
    shutil.copy(video, folder / f"Neon Sensor Module v1 ps{part}.mp4")
    nanoseconds(start_s + frames_s).tofile(video.with_suffix(".time"))
    write_neon_gaze(folder, f" ps{part}", gaze, start_s)


def timeseries(folder, name="0a1b2c3d_0.0-0.2.mp4"):
    shutil.copy(write_clip(folder / name, 5), folder / "eye0.mp4")
    frames = [("a", ns) for ns in nanoseconds(FRAMES_S)]
    write_table(folder / "world_timestamps.csv", "section id,timestamp [ns]", frames)
    write_table(
        folder / "gaze.csv",
        "section id,timestamp [ns],gaze x [px],gaze y [px],worn,blink id",
        [("a", nanoseconds(t), x, y, 1.0, "" if ok else 1) for t, x, y, ok in GAZE],
    )


def renamed_timeseries(folder):
    timeseries(folder, "visit.mp4")


def core_rows(gaze=GAZE):
    return [(CORE_START_S + t, x / WIDTH, 1 - y / HEIGHT, 0.5 + ok / 4) for t, x, y, ok in gaze]


def write_packed(path, gaze):
    data = [{"timestamp": t, "norm_pos": at, "confidence": c} for t, *at, c in core_rows(gaze)]
    path.write_bytes(b"".join(msgpack.packb(("gaze.2d.0.", msgpack.packb(d))) for d in data))


def core(folder):
    shutil.copy(write_clip(folder / "world.mp4", 5), folder / "eye0.mp4")
    np.save(folder / "world_timestamps.npy", CORE_START_S + FRAMES_S)
    write_packed(folder / "gaze.pldata", GAZE)


def recalibrated_core(folder):
    core(folder)
    (mappings := folder / "offline_data/gaze-mappings").mkdir(parents=True)
    for path in (folder / "gaze.pldata", mappings / "Old-a1.pldata"):
        write_packed(path, [(0, 1, 1, 1)])
    write_packed(mappings / "New-b2.pldata", GAZE)
    mappers = {"data": [["a1", *[0] * 7, False], ["b2", *[0] * 7, True]]}
    (folder / "offline_data/gaze_mappers.msgpack").write_bytes(msgpack.packb(mappers))


def core_export(folder):
    write_clip(folder / "world.mp4", 5)
    frames = [(CORE_START_S + t, 0) for t in FRAMES_S]
    write_table(folder / "world_timestamps.csv", "# timestamps [seconds],pts", frames)
    # A trimmed export keeps the frame numbers of the whole recording.
    heading = "world_index,gaze_timestamp,norm_pos_x,norm_pos_y,confidence"
    write_table(folder / "gaze_positions.csv", heading, [(900, *row) for row in core_rows()])


def tobii_2(folder, segment=1, start_s=0):
    (folder := folder / f"segments/{segment}").mkdir(parents=True)
    shutil.copy(write_clip(folder / "fullstream.mp4", 5), folder / "eyesstream.mp4")
    start = round((500 + start_s) * 1e6)
    records = [
        {"ts": 1, "s": 1, "vts": 0},
        {"ts": 2, "s": 0, "evts": 0},
        {"ts": 3, "s": 0, "gp3": [1, 2, 3]},
        {"ts": start + 80_000, "s": 0, "vts": 80_000},
    ]
    for t, x, y, ok in GAZE:
        records.append({"ts": start + round(t * 1e6), "s": 1 - ok, "gp": [x / WIDTH, y / HEIGHT]})
    write_records(folder / "livedata.json.gz", records)


def tobii_3(folder):
    write_clip(folder / "scenevideo.mp4", times_s=list(FRAMES_S + 0.2))
    data = [{"gaze2d": [x / WIDTH, y / HEIGHT]} if ok else {} for _, x, y, ok in GAZE]
    write_records(
        folder / "gazedata.gz",
        [
            {"type": "gaze", "timestamp": row[0] + 0.2, "data": datum}
            for row, datum in zip(GAZE, data, strict=True)
        ],
    )


def plain(folder, heading="time,x,y,valid", rows=GAZE, frames=5):
    write_clip(folder / "visit.mp4", frames)
    write_table(folder / "visit_gaze.csv", heading, rows)


def plain_shares(folder):
    plain(folder, "t,norm_x,norm_y,valid", [(t, x / WIDTH, y / HEIGHT, v) for t, x, y, v in GAZE])


def plain_milliseconds(folder):
    plain(folder, "Time (ms),Gaze X,Gaze Y,Valid", [(1000 * t, *rest) for t, *rest in GAZE])


KINDS = [
    *(neon, timeseries, renamed_timeseries, core, recalibrated_core, core_export),
    *(tobii_2, tobii_3, plain, plain_shares, plain_milliseconds),
]
every_kind = pytest.mark.parametrize("kind", KINDS, ids=lambda kind: kind.__name__)


def gaze_of(path, **options):
    return headcam.analyze(path, Settings(**options)).gaze


def assert_times(gaze, times_s, frames):
    assert gaze["time_s"].to_list() == pytest.approx(times_s, abs=1e-5)
    assert gaze["frame"].to_list() == frames


def read(folder):
    return read_gaze(headcam.find_recordings(folder)[0], Settings())


@every_kind
def test_gaze_is_in_the_time_and_pixels_of_the_scene_video(kind, tmp_path):
    kind(tmp_path)
    result = headcam.analyze(tmp_path)
    assert result.frames.height == 5
    assert_times(result.gaze, [-0.05, 0.01, 0.07, 0.13], [None, 0, 2, 3])
    assert result.gaze["valid"].to_list() == [True, True, False, True]
    assert result.gaze.filter("valid")["x", "y"].rows() == [(16, 12), (32, 24), (96, 12)]


@pytest.mark.parametrize("kind", [neon, core, tobii_2, tobii_3, plain])
def test_a_later_start_and_a_lower_rate_keep_the_times(kind, tmp_path):
    kind(tmp_path)
    # Frames 2 and 4 are analysed.
    gaze = gaze_of(tmp_path, start_s=0.08, rate_hz=12.5)
    assert_times(gaze, [-0.05, 0.01, 0.07, 0.13], [None, None, 2, 4])


@pytest.mark.parametrize("kind", [neon, core])
@pytest.mark.parametrize(("turn", "place"), [(90, (84, 96)), (180, (32, 84)), (270, (12, 32))])
def test_gaze_turns_with_the_picture(kind, turn, place, tmp_path):
    kind(tmp_path)
    assert gaze_of(tmp_path, rotate_deg=turn)["x", "y"].row(-1) == place


@pytest.mark.parametrize("kind", [neon, tobii_2])
def test_parts_follow_in_number_order_with_their_pause(kind, tmp_path):
    kind(tmp_path, 9)
    kind(tmp_path, 10, start_s=3)
    result = headcam.analyze(tmp_path)
    assert result.frames["time_s"].to_list() == pytest.approx([*FRAMES_S, *(FRAMES_S + 3)])
    times_s = [-0.05, 0.01, 0.07, 0.13, 2.95, 3.01, 3.07, 3.13]
    assert_times(result.gaze, times_s, [None, 0, 2, 3, None, 5, 7, 8])
    assert_times(gaze_of(tmp_path, start_s=3.08), times_s, [None] * 6 + [7, 8])
    headcam.render(result, tmp_path / "overlay.mp4")
    with av.open(str(tmp_path / "overlay.mp4")) as overlay:
        drawn_s = [frame.time for frame in overlay.decode(video=0)]
    assert drawn_s == pytest.approx(result.frames["time_s"].to_list(), abs=1e-3)


@pytest.mark.parametrize(
    ("options", "frames"),
    [({}, [1, 4, 8]), ({"rate_hz": 6.25}, [0, 4, 8]), ({"start_s": 0.16}, [None, 4, 8])],
)
def test_gaze_follows_a_container_that_drifts_from_the_tracker(options, frames, tmp_path):
    # Frames taken 50 ms apart are stored 40 ms apart.
    neon(tmp_path, frames_s=np.arange(10) * 0.05, gaze=[(t, 9, 9, 1) for t in (0.05, 0.21, 0.4)])
    assert_times(gaze_of(tmp_path, **options), [0.04, 0.168, 0.32], frames)


def test_gaze_from_the_cloud_is_preferred(tmp_path):
    neon(tmp_path)
    write_neon_gaze(tmp_path, "_200hz", [(0, 5, 6, 1), (0.005, 7, 8, 0)])
    assert gaze_of(tmp_path)["x", "y", "valid"].rows() == [(5, 6, True), (7, 8, False)]


def test_frame_numbers_place_a_table_on_another_clock(tmp_path):
    rows = [(92_000 + 40 * frame + ms, frame, 9, 9) for frame in (1, 2) for ms in (-10, 10)]
    plain(tmp_path, "timestamp,frame_idx,x,y", rows)
    assert_times(gaze_of(tmp_path), [0.03, 0.05, 0.07, 0.09], [1, 1, 2, 2])


def test_frame_numbers_are_followed_through_drift(tmp_path):
    # By the last frame the clocks are 0.6 s apart.
    plain(tmp_path, "time_s,frame,x,y", [(70 + n * 0.0424, n, 9, 9) for n in range(250)], 250)
    time_s = gaze_of(tmp_path, rate_hz=1)["time_s"].to_numpy()
    assert time_s[30:190] == pytest.approx(np.arange(30, 190) * 0.04, abs=1e-5)


@pytest.mark.parametrize(
    ("heading", "rows", "problem"),
    [
        ("time,x,y", [(0, 0.5, 0.5), (0.1, 0.4, 0.4)], "look like shares"),
        ("time,x,norm_y", [(0, 50, 0.5), (0.1, 40, 0.4)], "same unit"),
        ("time,x,y", [(0, 9, 9), (20, 9, 9)], "unit in the heading"),
        ("time,x,y", [(1, 9, 9)] * 3, "equal the one before"),
        ("time,x,y,valid", [(0, 9, 9, ""), (0.1, 9, 9, "")], "whole column"),
        ("time,x,y", [], "no timed gaze"),
        ("time_ns,x,y", [(t, 9, 9) for t in nanoseconds([0, 1])], "line 2: .* over a day"),
        ("timestamp [ns],gaze position on surface x [normalized]", [(1, 0.5)], "'x' and 'y'"),
    ],
)
def test_a_table_that_would_mislead_is_refused(heading, rows, problem, tmp_path):
    plain(tmp_path, heading, rows)
    with pytest.raises(HeadcamError, match=rf"visit_gaze\.csv.*{problem}"):
        read(tmp_path)


@pytest.mark.parametrize(
    ("kind", "name"),
    [
        *((neon, name) for name in ("gaze ps1.raw", "gaze ps1.time", "worn ps1.raw")),
        *((core, name) for name in ("gaze.pldata", "world_timestamps.npy")),
        (recalibrated_core, "offline_data/gaze_mappers.msgpack"),
        (tobii_2, "segments/1/livedata.json.gz"),
        (tobii_3, "gazedata.gz"),
    ],
)
def test_a_file_that_is_cut_short_is_named(kind, name, tmp_path):
    kind(tmp_path, **({"gaze": [(n / 200, 9, 9, 1) for n in range(900)]} if kind is neon else {}))
    content = (tmp_path / name).read_bytes()
    (tmp_path / name).write_bytes(content[: len(content) * 2 // 3])
    with pytest.raises(HeadcamError, match=rf"{Path(name).name}.*Copy the folder again"):
        read(tmp_path)


@pytest.mark.parametrize("name", ["gaze ps2.raw", "gaze ps2.time", "Neon Scene Camera v1 ps2.time"])
def test_a_missing_file_of_a_later_part_is_named(name, tmp_path):
    neon(tmp_path)
    neon(tmp_path, 2, start_s=3)
    (tmp_path / name).unlink()
    with pytest.raises(HeadcamError, match=f"{name} is missing. Copy"):
        read(tmp_path)


def test_parts_out_of_order_are_refused(tmp_path):
    neon(tmp_path, 1, start_s=3)
    neon(tmp_path, 2)
    with pytest.raises(HeadcamError, match=r"ps2\.mp4.*do not follow"):
        read(tmp_path)


def test_eye_videos_do_not_stand_in_for_the_scene(tmp_path):
    core(tmp_path)
    (tmp_path / "world.mp4").unlink()
    with pytest.raises(HeadcamError, match="without its scene video"):
        headcam.analyze(tmp_path)


@pytest.fixture(scope="module")
def made(tmp_path_factory):
    folders = {kind: tmp_path_factory.mktemp("made") for kind in KINDS}
    for kind, folder in folders.items():
        kind(folder)
    return folders


@every_kind
@settings(max_examples=20)
@given(st.randoms(use_true_random=False), st.binary(max_size=8), st.integers(0, 8))
def test_damage_gives_advice_or_usable_gaze(made, kind, random, inserted, removed):
    path = random.choice(sorted(p for p in made[kind].rglob("*.*") if p.suffix != ".mp4"))
    whole = path.read_bytes()
    content = gzip.decompress(whole) if path.suffix == ".gz" else whole
    at = random.randrange(len(content))
    content = content[:at] + inserted + content[at + removed :]
    path.write_bytes(gzip.compress(content) if path.suffix == ".gz" else content)
    try:
        samples = read(made[kind])
        assert np.isfinite(samples.clock_s).all()
        assert np.column_stack([samples.clock_s, samples.places, samples.valid]).shape[1] == 4
    except HeadcamError as error:
        if str(made[kind]) not in str(error):
            raise
    finally:
        path.write_bytes(whole)


@needs_data
def test_real_neon():
    gaze = gaze_of(FORMATS / "neon", rate_hz=1)
    times_ns, frames_ns = (
        np.fromfile(FORMATS / f"neon/{name}.time", "<i8")
        for name in ("gaze_200hz", "Neon Scene Camera v1 ps1")
    )
    assert gaze["time_s"].to_numpy() == pytest.approx((times_ns - frames_ns[0]) / 1e9, abs=2e-4)


@needs_data
def test_real_tobii_2(tmp_path):
    shutil.copyfile(
        FORMATS / "tobii_glasses_2/segments/1/livedata.json.gz", tmp_path / "livedata.json.gz"
    )
    write_clip(tmp_path / "fullstream.mp4", 5)
    gaze = gaze_of(tmp_path)
    assert (gaze.height, (~gaze["valid"]).sum()) == (1424, 93)
    assert gaze["time_s"][0] == pytest.approx(-0.8, abs=0.05)


@needs_data
def test_real_table_keeps_its_frame_numbers():
    stated = np.loadtxt(FORMATS / "gaze_table/gazeData_world.tsv", skiprows=1)[:, 1]
    frames = gaze_of(FORMATS / "gaze_table")["frame"].to_numpy()
    assert np.nanmax(np.abs(frames - stated)) <= 1
