import json
import subprocess
import sys

import pytest
from clips import SAMPLE, SAMPLE_LABELS, write_clip

import headcam


@pytest.fixture
def run(tmp_path):
    def command(*arguments):
        words = [sys.executable, "-m", "headcam", *map(str, arguments)]
        done = subprocess.run(words, cwd=tmp_path, capture_output=True, encoding="utf-8")
        assert "Traceback" not in done.stderr
        return done

    return command


def test_the_whole_path(run, tmp_path, sample_result):
    folder = tmp_path / "headcam-results/table"
    done = run("analyze", SAMPLE)
    assert (done.returncode, done.stderr) == (0, "")
    assert "the wearer's left hand" in done.stdout
    assert {path.name for path in folder.iterdir()} == {
        "frames.parquet",
        "parts.parquet",
        "run.json",
        "summary.csv",
        "bouts.csv",
        "report.html",
    }
    assert headcam.load(folder).parts.equals(sample_result.parts)

    scores = json.loads(run("evaluate", folder, SAMPLE_LABELS, "--json").stdout)
    assert f"{scores['accuracy']:.1%}" in run("evaluate", folder, SAMPLE_LABELS).stdout
    assert run("export", folder, "--to", "csv", "-o", "tables").returncode == 0
    assert (tmp_path / "tables/parts.csv").read_text().count("\n") == sample_result.parts.height + 1
    assert run("render", folder).returncode == 0
    assert (folder / "overlay.mp4").exists()
    assert "Zoë=1" in run("people", folder, "--name", "1=Zoë=1").stdout
    assert "Zoë=1" in run("people", folder).stdout
    assert "--name 1=Mother" in run("people", folder, "--name", "Mother").stderr


def test_inputs_of_one_name_never_share_a_result(run, tmp_path):
    for child, frames in (("a", 2), ("b", 3)):
        (tmp_path / child).mkdir()
        write_clip(tmp_path / child / "visit.mp4", frames)
    run("analyze", "a/visit.mp4", "b/visit.mp4", "-o", "out")
    run("analyze", "b/visit.mp4", "-o", "out")
    write_clip(tmp_path / "a/visit.mp4", 4)  # another card in the same reader
    run("analyze", "a/visit.mp4", "-o", "out")
    heights = {path.name: headcam.load(path).frames.height for path in (tmp_path / "out").iterdir()}
    assert heights == {"visit": 2, "visit-2": 3, "visit-3": 4}


def test_a_bad_file_fails_the_command_but_not_the_other_files(run, tmp_path):
    (tmp_path / "bad.mp4").write_text("no video")
    done = run("analyze", "bad.mp4", "gone.mp4", write_clip(tmp_path / "good.mp4", 2), "-o", "out")
    assert done.returncode == 1
    assert "bad.mp4" in done.stderr
    assert "gone.mp4" in done.stderr
    assert [path.name for path in (tmp_path / "out").iterdir()] == ["good"]


@pytest.mark.parametrize(
    ("arguments", "fault"),
    [
        (["analyze", SAMPLE, "-o", SAMPLE / "out"], "Cannot write"),
        (["analyze", SAMPLE, "--rate", "nan"], "The rate is nan"),
        (["render", "."], "not a finished result"),
    ],
)
def test_mistakes_get_a_message(run, arguments, fault):
    done = run(*arguments)
    assert done.returncode == 1
    assert fault in done.stderr
