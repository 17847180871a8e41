"""These need the training extra."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image

torch = pytest.importorskip("torch")

from headcam.boxes import centres, overlaps
from headcam.parts import Part
from headcam.results.labels import Entry, Hand
from headcam.training import augment, fit
from headcam.training.careful import Careful
from headcam.training.export import export_careful
from headcam.training.layers import output_layer, standardised
from headcam.training.loss import detection_loss, targets_for
from headcam.training.render.bodies import load_bodies
from headcam.training.render.pose import Arm, Skeleton
from headcam.training.render.raster import Lens
from headcam.training.render.scene import Scene, Setup
from headcam.training.render.textures import Photos
from headcam.vision import layout
from headcam.vision.detections import read_output
from headcam.vision.networks import load_network


@pytest.fixture(scope="module")
def bodies(tmp_path_factory):
    return load_bodies(tmp_path_factory.mktemp("bodies") / "bodies.npz", count=3)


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
    y, x = np.nonzero(grey > (grey.max() + grey.min()) / 2)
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

    def forward(self, rgb):
        self.calls_left -= 1
        if self.calls_left <= 0:
            raise InterruptedError
        return self.layer(torch.nn.functional.avg_pool2d(standardised(rgb), 8))


def test_a_resumed_run_ends_where_an_unbroken_one_does(bright_left_hand, tmp_path, monkeypatch):
    monkeypatch.setattr(fit, "STEPS_PER_CHECKPOINT", 2)

    def trained(network, name):
        groups = [{"params": list(network.parameters()), "lr": 0.1}]
        schedule = fit.Schedule(6, 4096, [(64, 64)], seed=0)
        fit.fit(
            network, groups, [fit.Source([bright_left_hand], 1, True)], schedule, tmp_path / name
        )
        return network.layer.weight

    with pytest.raises(InterruptedError):
        trained(Tiny(stop_at_call=7), "broken.pt")
    resumed = trained(Tiny(stop_at_call=9), "broken.pt")
    assert torch.equal(resumed, trained(Tiny(), "whole.pt"))
    assert not torch.equal(resumed, Tiny().layer.weight)


def test_the_exported_network_agrees_with_pytorch_at_another_size(tmp_path):
    torch.manual_seed(0)
    network = Careful().eval()
    export_careful(network, tmp_path / "careful.onnx")
    rgb = np.random.default_rng(0).integers(0, 255, (140, 112, 3), np.uint8)
    expected = network(torch.from_numpy(rgb[None]))[0].detach().numpy()
    error = load_network(tmp_path / "careful.onnx")(rgb) - expected
    assert error.std() < 0.1 * expected.std(axis=(1, 2)).mean()


@given(st.floats(-1, 1), st.floats(-1, 1), st.floats(50, 110), st.floats(0.05, 1))
def test_a_lens_projects_its_own_rays_back(across, down, fov_deg, straightness):
    lens = Lens(400, 300, fov_deg, straightness)
    projected = lens.project(2 * lens.ray(across, down)[None])[0]
    assert projected == pytest.approx([200 + 200 * across, 150 + 150 * down, 2], abs=1e-3)


@pytest.mark.parametrize(("side", "sign"), [("L", 1), ("R", -1)])
def test_a_wrist_goes_where_it_is_sent_with_the_palm_down(bodies, side, sign):
    skeleton = Skeleton(bodies, 0, 1.0)
    skeleton.stand(0, 0, np.zeros((2, 3)))
    target = skeleton.place(f"upperarm01.{side}") + np.array([0, -0.3, -0.2])
    skeleton.reach(side, sign, Arm(target, 0.2, 85, 0, 0, np.zeros(5), 5))
    assert skeleton.place(f"wrist.{side}") == pytest.approx(target, abs=5e-3)
    assert skeleton.grip(side, sign)[0][2, 1] < -0.7


def test_rendered_sides_are_each_persons_own(bodies):
    places = {part: [] for part in Part}
    for seed in range(25):
        setup = Setup(Lens(160, 120, 120, 0.5), partners=1)
        rgb, entry = Scene(bodies, Photos(), setup, np.random.default_rng(seed)).at(0, "a")
        assert rgb.shape == (120, 160, 3)
        for mark in entry.marks:
            places[mark.parts[0]].append(centres(np.array(mark.box)))
    x, y = np.transpose([np.mean(places[part], axis=0) for part in Part])
    assert x[Part.WEARER_LEFT] < x[Part.WEARER_RIGHT]
    assert x[Part.PARTNER_LEFT] > x[Part.PARTNER_RIGHT]
    assert y[Part.HEAD] < y[Part.PARTNER_LEFT] < y[Part.WEARER_LEFT]
