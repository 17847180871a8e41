"""These need the training extra."""

import numpy as np
import pytest
from PIL import Image

torch = pytest.importorskip("torch")

from headcam.boxes import overlaps
from headcam.parts import Part
from headcam.results.labels import Entry, Hand
from headcam.training import appearance, augment, fit
from headcam.training.batches import Batches, Source
from headcam.training.careful import Careful
from headcam.training.export import export_careful
from headcam.training.layers import output_layer, standardised
from headcam.training.loss import detection_loss, targets_for
from headcam.training.pair import feature_misfit
from headcam.training.teach import with_stable_parts
from headcam.vision import layout
from headcam.vision.detections import Detections, read_output
from headcam.vision.networks import load_network


@pytest.fixture(scope="module")
def bright_left_hand(tmp_path_factory):
    path = tmp_path_factory.mktemp("picture") / "a.png"
    rgb = np.zeros((120, 160, 3), np.uint8)
    rgb[50:80, 30:60] = 255
    Image.fromarray(rgb).save(path)
    outline = [(30, 50), (60, 50), (60, 80), (30, 80)]
    hand = Hand(owner="wearer", side="left", box=(30, 50, 60, 80), polygon=outline)
    return Entry(file=str(path), width=160, height=120, hands=[hand])


@pytest.mark.parametrize("seed", range(12))
def test_a_views_labels_follow_its_picture(bright_left_hand, seed):
    view = augment.random_view(bright_left_hand, (128, 96), True, np.random.default_rng(seed))
    grey = view.rgb.mean(axis=2)
    y, x = np.nonzero(grey > 0.25 * grey.max() + 0.75 * np.median(grey))
    assert overlaps(view.boxes_px, np.array([[x.min(), y.min(), x.max() + 1, y.max() + 1]])) > 0.7
    assert view.allowed[0].argmax() == (Part.WEARER_LEFT if x.mean() < 64 else Part.WEARER_RIGHT)


def test_the_output_that_minimises_the_loss_reads_back_as_the_labels():
    boxes = np.array([[10.0, 20, 50, 70], [90, 10, 104, 22]])
    allowed = np.eye(5, dtype=bool)[[Part.PARTNER_RIGHT, Part.HEAD]]
    example = augment.Example(
        np.zeros((96, 128, 3)), boxes, allowed, np.zeros(2, bool), (True, True)
    )
    targets = targets_for([example], 12, 16)
    output = torch.zeros(1, layout.CHANNELS, 12, 16, requires_grad=True)
    optimiser = torch.optim.Adam([output], 0.03)
    for _ in range(300):
        optimiser.zero_grad()
        detection_loss(output, targets).backward()
        optimiser.step()
    found = read_output(output[0].detach().numpy())
    found = found[found.log_odds > 0]
    found = found[np.argsort(found.is_head)]
    assert found.boxes * [128, 96, 128, 96] == pytest.approx(boxes, abs=1.5)
    assert found.which_hand[0].argmax() == Part.PARTNER_RIGHT


def test_what_is_not_labelled_is_not_taught(bright_left_hand):
    view = augment.random_view(bright_left_hand, (128, 96), True, np.random.default_rng(0))
    output = torch.zeros(1, layout.CHANNELS, 12, 16, requires_grad=True)
    detection_loss(output, targets_for([view], 12, 16)).backward()
    assert output.grad[0, 0].any()
    assert not output.grad[0, 1].any()


class Tiny(torch.nn.Module):
    def __init__(self, stop_at_call=None):
        super().__init__()
        torch.manual_seed(0)
        self.layer, self.calls_left = output_layer(3), stop_at_call or np.inf

    def forward(self, examples, patch_share):
        self.calls_left -= 1
        if self.calls_left <= 0:
            raise InterruptedError
        rgb = torch.from_numpy(np.stack([example.rgb for example in examples]))
        output = self.layer(torch.nn.functional.avg_pool2d(standardised(rgb), 8))
        return detection_loss(output, targets_for(examples, 8, 8))[None]


def test_a_resumed_run_ends_where_an_unbroken_one_does(bright_left_hand, tmp_path, monkeypatch):
    monkeypatch.setattr(fit, "STEPS_PER_CHECKPOINT", 2)

    def trained(network, name):
        groups = [{"params": list(network.parameters()), "lr": 0.1}]
        schedule = fit.Schedule(6, seed=0, slowing_share=0.5)
        batches = Batches([Source([bright_left_hand], 1, True)], [((64, 64), 1.0)], 4096)
        fit.fit(network, groups, batches, schedule, tmp_path / name)
        return network.layer.weight

    with pytest.raises(InterruptedError):
        trained(Tiny(stop_at_call=7), "broken.pt")
    resumed = trained(Tiny(stop_at_call=9), "broken.pt")
    assert torch.equal(resumed, trained(Tiny(), "whole.pt"))
    assert not torch.equal(resumed, Tiny().layer.weight)


def test_the_exported_network_agrees_with_pytorch_on_other_patches(tmp_path):
    torch.manual_seed(0)
    network = Careful().eval()
    export_careful(network, tmp_path / "careful.onnx")
    rgb = np.random.default_rng(0).integers(0, 255, (140, 112, 3), np.uint8)
    chosen = np.arange(0, 80, 3)
    expected = network(*(torch.from_numpy(x[None]) for x in (rgb, chosen)))[0].detach().numpy()
    error = load_network(tmp_path / "careful.onnx")(rgb, chosen) - expected
    assert error.std() < 0.1 * expected.std(axis=(1, 2)).mean()


def test_a_likeness_is_drawn_clear_of_the_labels_and_gets_none(bright_left_hand, monkeypatch):
    monkeypatch.setattr(augment, "LIKENESS_SHARE", 1)
    monkeypatch.setattr(augment, "DARKER_SKIN_SHARE", 0)
    for change in ("relit", "degraded"):
        monkeypatch.setattr(appearance, change, lambda rgb, rng: rgb)
    drawn = 0
    for seed in range(20):
        plain, shown = (
            augment.random_view(
                bright_left_hand, (128, 96), True, np.random.default_rng(seed), files
            )
            for files in ([], [bright_left_hand.file])
        )
        left, top, right, bottom = plain.boxes_px[0].astype(int) + np.array([1, 1, 0, 0])
        changed = (plain.rgb != shown.rgb).any(axis=2)
        assert np.array_equal(plain.boxes_px, shown.boxes_px)
        assert not changed[top:bottom, left:right].any()
        drawn += changed.any()
    assert drawn


def test_darker_skin_leaves_other_colours_alone():
    rgb = np.repeat([[[224, 172, 150]] * 8 + [[60, 90, 200]] * 8], 8, axis=0).astype(np.uint8)
    darker = appearance.with_darker_skin(rgb, np.random.default_rng(0))
    assert (darker[0, 0] < 0.7 * rgb[0, 0]).all()
    assert np.array_equal(darker[0, -1], rgb[0, -1])


def test_only_what_every_view_shows_is_taught_as_fact():
    def view(*found):
        edges, log_odds = np.transpose(found)
        boxes = edges[:, None] * [1, 0, 1, 0] + [0, 0.4, 0.1, 0.6]
        which = np.tile([0, 0, 1.0, 0], (len(found), 1))
        return Detections(boxes, np.zeros(len(found), bool), log_odds, which)

    views = [view((0.1, 5), (0.4, 4), (0.7, -3)), view((0.11, 3), (0.7, -3))]
    entry = with_stable_parts(Entry(file="a", width=100, height=100), views, first_person=False)
    assert [(round(hand.box[0], -1), hand.ignore) for hand in entry.hands] == [
        (10, False),
        (40, True),
    ]
    assert (entry.hands[0].parts, entry.heads) == ([Part.PARTNER_LEFT], [])


def test_unlike_features_cost_the_student_and_never_move_the_teacher():
    torch.manual_seed(0)
    teacher = torch.randn(2, 8, 6, 6, requires_grad=True)
    output = torch.zeros(2, layout.CHANNELS, 12, 12)
    student = torch.randn(2, 8, 6, 6, requires_grad=True)
    assert feature_misfit(3 * teacher, teacher, output) < 0.05
    misfit = feature_misfit(student, teacher, output)
    misfit.backward()
    assert misfit > 0.8
    assert student.grad.any()
    assert teacher.grad is None
