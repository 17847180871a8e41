"""These need the training extra."""

import cv2
import numpy as np
import pytest

torch = pytest.importorskip("torch")

from headcam.angles import rotations
from headcam.boxes import centres
from headcam.training.heads import views
from headcam.training.heads.head import Head
from headcam.training.heads.network import PoseLoss
from headcam.vision import crops


@pytest.mark.parametrize("seed", range(12))
def test_a_crops_labels_move_with_its_pixels(tmp_path, monkeypatch, seed):
    """Red marks where the nose points, green the crown and blue the face's middle."""
    monkeypatch.setattr(views, "_spoiled", lambda rgb, *_: rgb)
    rotation, axes = rotations(np.array([50.0, -20, 10])), np.array([[0, 0, -1], [0, -1, 0]]).T
    picture = np.zeros((300, 300, 3), np.uint8)
    for channel, place in enumerate([*(150 + 12 * (rotation @ axes)[:2].T), (150, 150)]):
        cv2.circle(
            picture, np.round(place).astype(int).tolist(), 3, np.eye(3)[2 - channel] * 255, -1
        )
    cv2.imwrite(str(tmp_path / "a.png"), picture)
    box, face = np.array([100.0, 100, 200, 200]), np.array([120.0, 115, 180, 185])
    head = Head(str(tmp_path / "a.png"), box, rotation, face)
    rgb, truth = views.random_crop(head, 2, picture, np.random.default_rng([seed, 1]))
    if not rgb.any(axis=(0, 1)).all():
        assert truth[crops.FACE_LOG_ODDS] < 1  # the frame's edge cut them off
        return
    grid = np.mgrid[: crops.CROP_PX, : crops.CROP_PX][::-1] + 0.5
    *tips, middle = (np.average(grid, (1, 2), rgb[..., c].astype(float)) for c in range(3))
    assert middle == pytest.approx(centres(truth[crops.FACE_BOX]) * crops.CROP_PX, abs=1.5)
    expected = (truth[crops.ROTATION].reshape(3, 3) @ axes)[:2].T
    for seen, told in zip(tips - middle, expected, strict=True):
        assert seen @ told > 0.98 * np.linalg.norm(seen) * np.linalg.norm(told)


def test_a_rough_label_pulls_less_and_an_unknown_one_not_at_all():
    def pull(label_error_deg):
        output = torch.tensor([[*np.eye(3).flat, 1, 0, 0, 0, 1, 1]], requires_grad=True)
        turned = rotations(np.array([8.0, 0, 0]))
        truth = torch.tensor([[*turned.flat, np.log(label_error_deg), *[np.nan] * 5]])
        PoseLoss(torch.nn.Identity())(output, truth).sum().backward()
        return output.grad[0]

    assert pull(18)[crops.ROTATION].norm() < 0.3 * pull(1)[crops.ROTATION].norm()
    assert not pull(1)[crops.FACE_LOG_ODDS :].any()
