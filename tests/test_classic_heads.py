from concurrent.futures import ThreadPoolExecutor

import cv2
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.svm import LinearSVC

from headcam.boxes import centres
from headcam.classic.descriptor import hog, power_normalised, without_background
from headcam.classic.faces import box_around
from headcam.classic.forest import BACKGROUND, TARGET, Forest, features
from headcam.classic.heads import HeadTrackers
from headcam.classic.segment import MIDDLE_PX, Window, cut_out, radii
from headcam.classic.tracker import FixedBoxTracker, HeadTracker
from headcam.classic.yaw import PENALTY, YawClassifier
from headcam.scene.evidence import Shift
from headcam.scene.pose import Readings, classes_over_time

HEAD_SIZE_PX = np.array([52.0, 62])
STILL = Shift((0, 0), (0.001, 0.001))


def room(*heads_px, seed=0):
    noise = np.random.default_rng(seed).integers(0, 255, (14, 24, 3)) * (0.3, 0.8, 1)
    rgb = cv2.resize(noise.astype(np.uint8), (480, 270), interpolation=cv2.INTER_CUBIC)
    for x, y in heads_px:
        cv2.ellipse(rgb, (x, y), (25, 30), 0, 0, 360, (210, 150, 120), -1)
        cv2.ellipse(rgb, (x, y - 12), (22, 18), 0, 180, 360, (150, 70, 20), -1)
        for dx, dy in ((-10, -3), (10, -3), (0, 16)):
            cv2.circle(rgb, (x + dx, y + dy), 4, (120, 20, 20), -1)
    return rgb


def head_at(x, y):
    return box_around(np.array([x, y]), HEAD_SIZE_PX)


def test_the_forests_features_are_colour_derivatives_and_gradient_histograms():
    rgb = np.zeros((20, 20, 3), np.uint8)
    rgb[:, 10:] = 255
    lightness, a, b, across, down, across_twice, down_twice, *bins = features(rgb)[:, 10, 10]
    assert (lightness, a, b, across, down, across_twice, down_twice) == (
        255,
        128,
        128,
        255,
        0,
        255,
        0,
    )
    assert bins == pytest.approx([255 * 2 / 5] + [0] * 8)


def test_votes_find_a_moved_head_and_come_from_it():
    first, moved = (
        features(Window.around(room(at), head_at(200, 130)).rgb) for at in [(200, 130), (215, 121)]
    )
    kinds = np.where(radii(MIDDLE_PX) < 0.9, TARGET, BACKGROUND)
    forest = Forest(first, kinds, np.random.default_rng(0))
    forest.learn(forest.leaves(first), kinds, MIDDLE_PX)
    peak_px = np.array(cv2.minMaxLoc(forest.vote_map(forest.leaves(moved)))[3])
    assert peak_px == pytest.approx(MIDDLE_PX + np.array([15, -9]) * 42 / 62, abs=1.5)
    support = forest.support(forest.leaves(moved), peak_px)
    assert support[radii(peak_px) < 1].sum() > 0.95 * support.sum() > 0


def test_the_background_is_removed_and_the_head_equalised():
    greys = []
    for rgb in (room((200, 130), seed=seed) for seed in (1, 2)):
        cutout = cut_out(Window.around(rgb, head_at(203, 128)))
        assert cutout.mask.sum() == pytest.approx(np.pi * 25 * 30 * (42 / 62) ** 2, rel=0.1)
        greys.append(without_background(rgb, cutout))
    assert (greys[0].shape, greys[0][0, 0], greys[0].max()) == ((100, 100), 0, 255)
    assert hog(greys[0]) @ hog(greys[1]) > 0.9


@pytest.mark.parametrize("kind", [HeadTracker, FixedBoxTracker])
def test_a_tracker_follows_a_head_and_knows_when_it_is_gone(kind):
    tracker = kind(room((100, 130)), head_at(100, 130))
    for x in range(106, 220, 6):
        assert tracker.follow(room((x, 130)), np.zeros(2))
    assert tracker.follow(room((x + 90, 130)), np.array([90, 0]))
    assert centres(tracker.box_px) == pytest.approx([x + 90, 130], abs=5)
    assert not tracker.follow(room(), np.zeros(2))


def test_several_heads_are_followed_until_their_trust_runs_out():
    found, nothing = (
        np.array([head_at(100, 130), head_at(300, 130)]),
        (np.empty((0, 4)), np.empty(0)),
    )
    with ThreadPoolExecutor(2) as pool:
        trackers, seen = HeadTrackers(pool), []
        for i in range(14):
            rgb = room((100 + 3 * i, 130), (300, 130 - 3 * i))
            seen.append(
                trackers.heads(rgb, i / 10, STILL, (found, np.full(2, 9)) if i < 2 else nothing)
            )
    places_px = sorted(centres(head.box_px).tolist() for head in seen[10])
    assert np.array(places_px) == pytest.approx(np.array([[130, 130], [300, 100]]), abs=4)
    assert not seen[-1]  # two finds earn a second


def test_hog_of_a_ramp_has_one_direction_in_every_cell():
    ramp = np.tile(2 * np.arange(100, dtype=np.uint8), (100, 1))
    for turns, direction in enumerate([0, 12, 8, 4]):
        cells = hog(np.rot90(ramp, turns).copy()).reshape(64, 16)
        assert cells[:, direction].min() > 0.09
        assert np.delete(cells, direction, axis=1) == pytest.approx(0, abs=1e-5)


def test_hog_agrees_with_opencvs():
    grey = cv2.GaussianBlur(room((50, 50))[:100, :100, 0], (0, 0), 2)
    cell_px, side_px = (12, 12), (96, 96)
    theirs = cv2.HOGDescriptor(
        side_px, side_px, cell_px, cell_px, 16, 1, 1e6, 0, 1.0, False, 1, True
    )
    cells = theirs.compute(cv2.resize(grey, side_px)).reshape(8, 8, 16).transpose(1, 0, 2)
    # Its bins lie half a step from ours.
    ours = hog(grey).reshape(8, 8, 16)
    assert np.corrcoef((ours + np.roll(ours, -1, 2)).ravel(), cells.ravel())[0, 1] > 0.95


@given(st.floats(0.01, 100))
def test_power_normalisation_by_hand(scale):
    assert power_normalised(scale * np.array([9.0, -16, 0])) == pytest.approx([0.6, -0.8, 0])


def test_venn_chances_by_hand():
    classifier = YawClassifier(np.eye(2), np.zeros(2), np.array([[7.0, 2], [0, 0]]))
    assert classifier.venn_chances(np.array([1, 0])).tolist() == [[0.8, 0.2], [0.7, 0.3]]
    assert classifier.chances(np.eye(2)).tolist() == [[0.75, 0.25], [0.5, 0.5]]


def test_the_classifier_is_an_svm_whose_chances_hold_for_new_examples():
    rng = np.random.default_rng(0)
    classes = rng.integers(0, 3, 4000)
    descriptors = (np.eye(3, 20)[classes] + rng.normal(0, 0.7, (4000, 20))) / 4
    classifier = YawClassifier.learn(descriptors[:1000], classes[:1000], np.arange(1000) % 10)
    svm = LinearSVC(C=PENALTY, class_weight="balanced").fit(descriptors[:1000], classes[:1000])
    top = classifier.top_class(descriptors[1000:])
    assert np.mean(top == svm.predict(descriptors[1000:])) > 0.995
    stated = classifier.chances(descriptors[1000:]).max(axis=1).mean()
    assert stated == pytest.approx(np.mean(top == classes[1000:]), abs=0.04)


def test_the_hmm_starts_frontal_drops_a_stray_class_and_follows_a_turn():
    said = [0] + [2] * 9 + [4] + [2] * 9 + [3] * 10
    chances, blank = 0.06 + 0.7 * np.eye(5)[said], np.full((len(said), 4), np.nan)
    poses = classes_over_time(Readings(blank, blank, blank, blank, chances), np.arange(30) / 30)
    assert poses.yaw_class[:20].tolist() == [0] * 20
    assert poses.yaw_class[23:].tolist() == [45] * 7
    assert np.isnan(poses.angles_deg[:, 1:]).all()
