"""The figures, their intervals, which frames count, and what the report keeps."""

import json
from dataclasses import replace

import numpy as np
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st
from made_results import gaze_result, timed_result
from sklearn import metrics
from typer.testing import CliRunner

import headcam
from headcam import HeadcamError, evaluate
from headcam.agreement.intervals import Population, Sample, agreement
from headcam.cli import app
from headcam.parts import Part

BOX = [100, 100, 200, 200]
HEAD = [(Part.HEAD, BOX)]


def heads_result(seen, name="a.mp4", fingerprint="0", **run):
    """A frame a second, each with a head, without one, or with a status."""
    frames = ((i, 1, s if isinstance(s, str) else HEAD * int(s)) for i, s in enumerate(seen))
    result = timed_result(*frames)
    run["input"] = {"path": f"/study/{name}", "kind": "video", "fingerprint": fingerprint * 64}
    frames = result.frames.with_columns(source=pl.lit(name.split("/")[-1]))
    return replace(result, frames=frames, run=result.run | run)


def entries(seen, file="a.mp4", **keys):
    about = {"file": file, "width": 1000, "height": 1000, **keys}
    pairs = seen.items() if isinstance(seen, dict) else enumerate(seen)
    return [about | {"frame": int(i), "heads": [{"box": BOX}] * int(s)} for i, s in pairs]


@pytest.fixture
def labels(tmp_path):
    def write(entries, name="labels.json", **keys):
        (tmp_path / name).write_text(json.dumps({"format_version": 1, "entries": entries, **keys}))
        return tmp_path / name

    return write


def of(scores, measure="head"):
    return next(each for each in scores.measures if each.measure == measure)


def sample(judged, coded, recording=None):
    recording = np.zeros(len(coded), int) if recording is None else recording
    return Sample(np.array(judged, bool), np.array(coded, bool), recording, np.arange(len(coded)))


def width(estimate):
    return estimate.high - estimate.low


def test_a_worked_example_for_the_model_and_for_a_second_coder(labels):
    judged, coded = [1] * 30 + [0] * 20, [1] * 20 + [0] * 10 + [1] * 5 + [0] * 15
    first, second = labels(entries(judged), "first.json"), labels(entries(coded))
    for scores in (evaluate(heads_result(judged), second), evaluate(first, second)):
        head = of(scores)
        figures = [each.value for each in (head.precision, head.recall, head.f1, head.kappa)]
        assert figures == pytest.approx([20 / 30, 20 / 25, 40 / 55, 0.4], abs=1e-4)
        assert (head.frames, head.coded_share, scores.head.recall) == (50, 0.5, 0.8)
    assert scores.head.ap50 is None


@pytest.mark.filterwarnings("ignore")
@given(st.lists(st.tuples(st.booleans(), st.booleans()), min_size=1, max_size=60))
def test_figures_are_scikit_learns_and_lie_in_their_intervals(frames):
    judged, coded = np.array(frames).T
    found = agreement("head", sample(judged, coded))
    *expected, _ = metrics.precision_recall_fscore_support(
        coded, judged, average="binary", zero_division=np.nan
    )
    expected.append(metrics.cohen_kappa_score(coded, judged, labels=[False, True]))
    figures = found.precision, found.recall, found.f1, found.kappa
    values = [each.value if each else np.nan for each in figures]
    assert values == pytest.approx(expected, abs=1e-4, nan_ok=True)
    assert all(-1 <= e.low <= e.value <= e.high <= 1 and width(e) for e in figures if e)


def test_errors_in_runs_or_in_few_recordings_widen_the_interval():
    frame, coded = np.arange(2000), np.ones(2000)
    scattered, in_runs = (sample(frame % n >= n // 10, coded) for n in (10, 1000))
    narrow, wide = (agreement("head", each).recall for each in (scattered, in_runs))
    assert narrow.value == wide.value == 0.9
    assert width(narrow) == pytest.approx(2 * 1.96 * (0.9 * 0.1 / 2000) ** 0.5, rel=0.1)
    assert width(wide) > 8 * width(narrow)
    by_frame, by_recording = (sample(frame >= 200, coded, r) for r in (None, frame // 200))
    assert width(agreement("", by_recording).recall) > width(agreement("", by_frame).recall)


def test_intervals_hold_the_truth_when_errors_come_in_runs():
    rng, held = np.random.default_rng(5), []
    for _ in range(300):
        coded, wrong = (np.repeat(rng.random(1500 // n) < p, n) for p, n in ((0.5, 30), (0.2, 10)))
        found = agreement("head", sample(coded ^ wrong, coded))
        held.append([e.low <= t <= e.high for e, t in ((found.recall, 0.8), (found.kappa, 0.6))])
    assert np.mean(held, axis=0) == pytest.approx([0.95, 0.95], abs=0.035)


def test_the_corrected_share_on_a_worked_example():
    judged, coded = [1] * 10 + [0] * 10, [1] * 8 + [0] * 2 + [1] * 3 + [0] * 7
    few, every = (agreement("", sample(judged, coded), Population(0.6, n, True)) for n in (999, 20))
    assert few.corrected_share.value == pytest.approx(0.6 * 0.8 + 0.4 * 0.3)
    assert width(few.corrected_share) > 0.3 > 0.01 > width(every.corrected_share)


@pytest.fixture(scope="module")
def overeager():
    """A result with a head in half its frames, of which only every other has one."""
    frame = np.arange(1000)
    drawn = np.random.default_rng(1).choice(frame, 200, replace=False)
    return heads_result(frame % 2 == 0), {i: i % 4 == 0 for i in drawn}


def test_only_a_blind_random_sample_corrects_the_share(labels, overeager):
    result, coded = overeager

    def head(seen=coded, flag=False, results=result, **keys):
        return of(evaluate(results, labels(entries(seen), **keys), blind=flag))

    for found in (head(blind=True, pending=[]), head(flag=True)):
        assert found.model_share == 0.5
        assert found.corrected_share.value == pytest.approx(0.5 * found.precision.value, abs=1e-4)
    unsampled = heads_result([1] * 300, "b.mp4", "1")
    for refused in (
        head(),
        head(blind=True),
        head(flag=True, blind=False, pending=[]),
        head({i: i % 4 == 0 for i in range(200)}, flag=True),
        head({i: seen for i, seen in coded.items() if i < 700}, flag=True),
        head(results=[result, unsampled], blind=True, pending=[]),
    ):
        assert refused.corrected_share is None


def test_no_share_is_corrected_where_the_coder_often_could_not_tell(labels, overeager):
    result, coded = overeager
    unsure = [e | {"heads": [{"box": BOX, "ignore": True}]} for e in entries(coded)[:60]]
    found = of(evaluate(result, labels(unsure + entries(coded)[60:]), blind=True))
    assert (found.frames, found.corrected_share) == (140, None)


def test_the_models_share_is_the_summarys(labels):
    result = timed_result((0, 3, HEAD), (3, 1, []), (4, 5, "dark"), (9, 1, HEAD))
    found = of(evaluate(result, labels(entries({0: 1, 1: 0, 3: 1})), blind=True))
    assert found.model_share == result.summary.filter(measure="head_share")["value"].item() == 0.8


def test_gaze_counts_only_where_it_could_be_judged(tmp_path):
    result = timed_result(*((i / 10, 0.1, HEAD) for i in range(4)))
    result = gaze_result(result, [(150, 150), None, (900, 900), (150, 150)], 10)
    (tmp_path / "t.csv").write_text("frame,gaze on head\n0,1\n1,1\n2,1\n3,1\n")
    found = of(evaluate(result, tmp_path / "t.csv", blind=True), "gaze_on_head")
    assert (found.frames, found.recall.value, found.model_share) == (3, 0.6667, 0.6667)


def test_what_either_could_not_see_is_not_a_no(labels):
    coded = entries([1, 1, 1, 1])
    coded[2]["heads"], coded[3]["heads"] = None, [{"box": BOX, "ignore": True}]
    scores = evaluate(heads_result([1, "dark", 1, 1]), labels(coded))
    assert (of(scores).frames, of(scores).precision.value, of(scores).recall.value) == (1, 1, 1)


def test_frames_that_taught_the_profile_never_count(labels, tmp_path):
    result = heads_result(
        [0, 0, 1, 1], adapted_on=[["A.mp4", 0, None], ["a.mp4", 1, None], ["b.mp4", 2, None]]
    )
    (tmp_path / "t.csv").write_text("time,head\n0,y\n1,y\n2,y\n3,y\n")
    for path in (labels(entries([1] * 4)), tmp_path / "t.csv"):
        scores = evaluate(result, path, blind=True)
        assert (scores.frames, scores.frames_left_out, of(scores).recall.value) == (2, 2, 1)
        assert of(scores).model_share == 1
    assert evaluate(result, labels(entries([1] * 4))).head.labelled == 2
    assert evaluate(result, headcam.export(heads_result([1] * 4), "elan", tmp_path)[0]).frames == 2
    renamed = heads_result([1, 1], "new.mp4", adapted_on=result.run["adapted_on"])
    with pytest.raises(HeadcamError, match="learned from every frame"):
        evaluate(renamed, labels(entries([1, 1], fingerprint="0" * 64)))


def test_frames_find_their_recording_by_fingerprint_or_by_folder(labels):
    results = [heads_result([i, i], f"child{i}/visit.mp4", str(i)) for i in (0, 1)]
    by_folder = entries([0, 0], "child0/visit.mp4") + entries([1], "..\\child1\\visit.mp4")
    by_print = [e for i in (0, 1) for e in entries([i], "visit.mp4", fingerprint=str(i) * 64)]
    for coded in (by_folder, by_print):
        scores = evaluate(results, labels(coded))
        assert (scores.frames, of(scores).kappa.value) == (len(coded), 1)
        assert evaluate(results[1], labels(coded)).frames == 1
        assert of(evaluate(labels(coded[::-1], "other.json"), labels(coded))).kappa.value == 1
    for coded, fault in (
        (entries([1], "visit.mp4"), "fits several"),
        (entries([1], "visit.mp4", fingerprint="2" * 64), "another recording"),
        (entries([1], "visit.mp4", fingerprint="1" * 64, rotate_deg=180), "turned by 180"),
    ):
        with pytest.raises(HeadcamError, match=fault):
            evaluate(results, labels(coded))


def test_a_frame_counted_within_a_later_video_is_not_taken_for_the_firsts(labels):
    result = heads_result([0, 1])
    result = replace(
        result, frames=result.frames.with_columns(source=pl.Series(["a.mp4", "b.mp4"]))
    )
    scores = evaluate(result, labels(entries([1, 1], "b.mp4")))
    assert (scores.frames, of(scores).recall.value) == (1, 1)


@pytest.mark.parametrize("name", ["labels.json", "labels.txt"])
def test_a_label_file_with_its_own_use_of_the_newer_keys_opens(labels, name):
    own = {"time_s": "0:12", "recording": 3, "rotate_deg": 45, "fingerprint": "camera 2"}
    coded = [e | {"heads": [{"box": BOX, "face_visible": "partly"}]} for e in entries([1], **own)]
    scores = evaluate(heads_result([1]), labels(coded, name, annotations="by AB", blind="no"))
    assert scores.head.f1 == 1
    assert "face" not in [each.measure for each in scores.measures]


def test_the_report_keeps_blind_figures_until_they_are_stale(labels, tmp_path):
    def run(*arguments):
        done = CliRunner().invoke(app, list(map(str, arguments)), catch_exceptions=False)
        return done.stdout, (folder / "report.html").read_text("utf-8")

    folder, result = tmp_path / "out/a", heads_result([1, 1, 0, 0], own_key="kept")
    result.save(folder)
    heads_result([1], "b.mp4", "1").save(tmp_path / "out/b")
    before = {f: f.read_bytes() for f in (tmp_path / "out").rglob("*.*")}
    table = tmp_path / "R&D.csv"
    table.write_text("video,frame,head,<script>\na,0,y,\na,1,n,\na,2,y,\na,3,y,\n")
    printed, report = run("evaluate", folder.parent, table)
    assert all("0.33 (" in text for text in (printed, report))
    assert "R&amp;D.csv" in report
    assert "<script>" not in report
    changed = {file for file, content in before.items() if file.read_bytes() != content}
    assert changed == {folder / "run.json", folder / "report.html"}
    assert headcam.load(folder).run.items() > json.loads(before[folder / "run.json"]).items()

    assert "R&amp;D" in run("evaluate", folder, labels(entries([1]), blind=False))[1]
    assert "R&amp;D" in run("measure", folder, "--join-gap", 2)[1]
    assert "rules have changed" in (report := run("measure", folder, "--facing", 10)[1])
    assert "Kappa" not in report
    assert "Kappa" in run("evaluate", folder, headcam.export(folder, "elan", tmp_path)[0])[1]
    assert "Kappa" not in run("measure", folder, "--join-gap", 1)[1]
    result.save(folder)
    assert "agreement" not in headcam.load(folder).run
