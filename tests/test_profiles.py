import json
import shutil
from pathlib import Path

import pytest
from clips import SAMPLE, SAMPLE_LABELS

import headcam
from headcam import HeadcamError, Settings
from headcam.profiles import load_profile

ENTRIES = json.loads(SAMPLE_LABELS.read_bytes())["entries"]
STORED = Path(__file__).parent / "stored/profile_format_1"


def label_file(folder, entries):
    shutil.copy(SAMPLE, folder)
    (folder / "labels.json").write_text(json.dumps(entries))
    return folder / "labels.json"


@pytest.fixture(scope="module")
def profile(tmp_path_factory):
    folder = tmp_path_factory.mktemp("profile")
    adaptation = headcam.adapt(label_file(folder, ENTRIES[60::12]), "classic")
    assert adaptation.is_better
    adaptation.save(folder)
    return folder


def test_ten_boxed_frames_teach_the_classic_method_a_clip(profile, tmp_path):
    results = [
        headcam.analyze(SAMPLE, Settings(end_s=1, **choice))
        for choice in ({"method": "classic"}, {"profile": profile})
    ]
    before, after = (headcam.evaluate(result, SAMPLE_LABELS).accuracy for result in results)
    assert after > before + 0.25  # the wooden table has the colour of skin
    assert results[1].run["settings"]["method"] == "classic"
    results[1].save(tmp_path)
    headcam.render(headcam.load(tmp_path), tmp_path / "overlay.mp4")


def test_the_classic_result_is_the_same_on_any_number_of_cores(profile, monkeypatch):
    tables = []
    for cores in (1, 3):
        monkeypatch.setattr("headcam.workers.worker_count", lambda cores=cores: cores)
        tables.append(headcam.analyze(SAMPLE, Settings(end_s=0.6, profile=profile)).parts)
    assert tables[0].height
    assert tables[0].equals(tables[1])


@pytest.mark.parametrize(
    ("entries", "fault"),
    [
        (ENTRIES[:2], "has 2 labelled frames"),
        ([entry | {"hands": []} for entry in ENTRIES[:6]], "marks no hand"),
        ([entry | {"file": "gone.mp4"} for entry in ENTRIES[:6]], "gone.mp4, which is not in"),
        ([entry | {"frame": 900 + i} for i, entry in enumerate(ENTRIES[:6])], "past the end"),
        ([entry | {"height": 640} for entry in ENTRIES[:6]], "upright it is 640x360"),
    ],
)
def test_labels_that_cannot_teach_get_a_message(tmp_path, entries, fault):
    with pytest.raises(HeadcamError, match=fault):
        headcam.adapt(label_file(tmp_path, entries), "classic")


@pytest.mark.parametrize(
    ("change", "fault"),
    [
        (lambda p: p.update(format_version=2), "newer profile format"),
        (lambda p: p.pop("skin"), "lacks 'skin'"),
        (lambda p: p["skin"]["log_odds"].pop(), "128 by 128"),
        (lambda p: p["priors"].update(spread=[[0, 0]] * 5), "`spread` is not from"),
        (lambda p: p["priors"]["weights"].update(time="1"), "`time` is not"),
    ],
)
def test_a_damaged_profile_gets_a_message(profile, tmp_path, change, fault):
    stored = json.loads((profile / "profile.json").read_bytes())
    change(stored)
    (tmp_path / "profile.json").write_text(json.dumps(stored))
    with pytest.raises(HeadcamError, match=fault):
        load_profile(tmp_path)


def test_a_profile_serves_only_its_own_method(profile):
    with pytest.raises(HeadcamError, match="is for the classic method"):
        headcam.analyze(SAMPLE, Settings(method="neural", profile=profile))


@pytest.mark.parametrize("method", ["classic", "neural"])
def test_a_profile_of_format_1_opens_whole(tmp_path, method):
    load_profile(STORED / method).save(tmp_path)
    old, new = (json.loads((f / "profile.json").read_bytes()) for f in (STORED / method, tmp_path))
    assert new == old | {"headcam_version": headcam.__version__}
