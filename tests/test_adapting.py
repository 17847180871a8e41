import json
import shutil
from dataclasses import replace

import numpy as np
import pytest
from clips import SAMPLE, SAMPLE_LABELS, read_clip
from hypothesis import given
from hypothesis import strategies as st

import headcam
from headcam import HeadcamError, Settings
from headcam.cli.checking import adapt
from headcam.cli.common import Method
from headcam.labelling import neural_fit
from headcam.labelling.last_layer import fit_layer, loss_and_slope, telling_cells
from headcam.profiles import load_profile
from headcam.vision import layout
from headcam.vision.adapted import Insides, insides, tapped
from headcam.vision.detections import read_output
from headcam.vision.networks import CAREFUL_SIZE, QUICK_SIZE, load_networks
from headcam.vision.targets import cell_targets

ENTRIES = json.loads(SAMPLE_LABELS.read_bytes())["entries"]
BOXES = np.array([[0.1, 0.2, 0.4, 0.6], [0.55, 0.3, 0.9, 0.8]])
ALLOWED = np.array([[0, 0, 1, 0, 0], [0, 0, 0, 0, 1]], bool)
TARGETS = cell_targets(BOXES, ALLOWED, np.zeros(2, bool), (True, True), (12, 16))


def with_sides_swapped(entry):
    """A lab whose labels the shipped networks get wrong in a way that can be learned."""
    other = {"left": "right", "right": "left"}
    return entry | {"hands": [hand | {"side": other[hand["side"]]} for hand in entry["hands"]]}


def adapted(folder, entries):
    shutil.copy(SAMPLE, folder)
    (folder / "labels.json").write_text(json.dumps(entries))
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(neural_fit, "MAX_VIEWS", 2)
        shares = []
        adaptation = headcam.adapt(folder / "labels.json", on_progress=shares.append)
    assert len(shares) > len(entries)
    assert shares == sorted(shares)
    adaptation.save(folder)
    return adaptation


@pytest.fixture(scope="module")
def profile(tmp_path_factory):
    folder = tmp_path_factory.mktemp("profile")
    assert adapted(folder, [with_sides_swapped(e) for e in ENTRIES[60::20]]).is_better
    return folder


def test_a_profile_teaches_frames_that_it_never_saw(profile, tmp_path, sample_result):
    (tmp_path / "early.json").write_text(json.dumps(list(map(with_sides_swapped, ENTRIES[:30]))))
    result = headcam.analyze(SAMPLE, Settings(end_s=1, profile=profile))
    before, after = (headcam.evaluate(r, tmp_path / "early.json") for r in (sample_result, result))
    assert before.hand_with_owner_and_side.f1 < 0.2
    assert after.hand_with_owner_and_side.f1 > 0.7


def test_frames_that_taught_never_count_even_in_a_renamed_copy(profile, tmp_path):
    copy = shutil.copy(SAMPLE, tmp_path / "other.mp4")
    result = headcam.analyze(copy, Settings(start_s=1.9, end_s=2.1, profile=profile))
    (tmp_path / "l.json").write_text(
        json.dumps([e | {"file": "other.mp4"} for e in ENTRIES[59:62]])
    )
    scores = headcam.evaluate(result, tmp_path / "l.json")
    assert (scores.frames, scores.frames_left_out) == (2, 1)


def test_a_profile_that_is_no_better_changes_nothing(tmp_path):
    assert not adapted(tmp_path, ENTRIES[::36]).is_better
    plain = Settings(end_s=0.3)
    tables = [headcam.analyze(SAMPLE, s).parts for s in (plain, replace(plain, profile=tmp_path))]
    assert tables[0].equals(tables[1])


def test_a_profile_for_other_networks_is_refused(profile, tmp_path):
    stored = json.loads((profile / "profile.json").read_bytes())
    stored["weights_sha256"]["quick.onnx"] = "0" * 64
    (tmp_path / "profile.json").write_text(json.dumps(stored))
    with pytest.raises(HeadcamError, match="other networks"):
        headcam.analyze(SAMPLE, Settings(profile=tmp_path))


def test_the_command_says_what_it_leaves_out_and_replaces(tmp_path, capsys):
    shutil.copy(SAMPLE, tmp_path)
    untold = ENTRIES[1] | {"hands": None, "heads": None}
    stored = {"format_version": 1, "blind": True, "pending": [{}, {}]}
    (tmp_path / "l.json").write_text(json.dumps(stored | {"entries": [untold, *ENTRIES[::36]]}))
    (tmp_path / "profile.json").write_text("old")
    adapt([tmp_path / "l.json"], tmp_path / "profile.json", Method.CLASSIC)
    out, err = capsys.readouterr()
    assert "will replace" in err
    assert '2 unfinished, 1 "cannot tell"' in out
    assert "is a blind sample" in out
    assert load_profile(tmp_path).method == "classic"


def test_a_file_in_the_way_is_found_before_the_labels_are_read(tmp_path):
    (tmp_path / "taken").touch()
    with pytest.raises(HeadcamError, match="taken is a file"):
        adapt([tmp_path / "none.json"], tmp_path / "taken")


def test_reading_the_features_leaves_the_output_as_it_is():
    rgb, networks = read_clip(SAMPLE, end_s=0.01)[0].rgb, load_networks()
    careful, quick = (CAREFUL_SIZE.scaled(rgb), np.arange(0, 576, 3)), QUICK_SIZE.scaled(rgb)
    assert insides(tapped("careful"), *careful).output == pytest.approx(
        networks.careful(*careful), abs=0.05
    )
    assert insides(tapped("quick"), quick).output == pytest.approx(networks.quick(quick), abs=0.05)


@given(st.integers(0, 10**6))
def test_the_slope_is_that_of_the_loss(seed):
    rng = np.random.default_rng(seed)
    seen = Insides(
        rng.normal(0, 2, (layout.CHANNELS, 12, 16)), np.zeros((1, 12, 16)), np.zeros((1, 6, 8))
    )
    cells = telling_cells(seen, TARGETS, rng)
    way = 1e-6 * rng.normal(size=cells.output.shape)
    (after, _), (before, _) = (loss_and_slope(cells.output + s * way, cells) for s in (1, -1))
    slope = loss_and_slope(cells.output, cells)[1]
    assert (after - before) / 2 == pytest.approx((slope * way).sum(), rel=1e-3, abs=1e-10)


def test_a_layer_finds_what_only_the_features_know():
    rng, output = np.random.default_rng(0), np.zeros((layout.CHANNELS, 12, 16), np.float32)
    output[layout.PRESENCE] = -2
    telling = np.vstack([TARGETS.presence, np.log(TARGETS.distances_cells).reshape(8, 12, 16)])
    seen = Insides(output, 5 + 3 * telling, rng.normal(size=(3, 6, 8)))
    layer = fit_layer([telling_cells(seen, TARGETS, rng)], frames=30, penalty=0.1)
    found = read_output(seen.with_layer(layer))
    found = found[found.log_odds > 0]
    assert found.boxes[np.argsort(found.is_head)] == pytest.approx(BOXES, abs=0.03)
    assert found.which_hand[~found.is_head].argmax() == 2
