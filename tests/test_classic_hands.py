from dataclasses import replace

import cv2
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from headcam.boxes import centres, holds
from headcam.classic import baselines
from headcam.classic.arms import arm_log_odds, longest_line
from headcam.classic.likelihoods import dense_evidence
from headcam.classic.skin import BACKGROUND, SKIN, UNKNOWN, Skin, colour_counts
from headcam.parts import Part
from headcam.profiles import DEFAULT_CLASSIC_FOLDER, load_profile
from headcam.scene.evidence import Evidence, Grid, Shift
from headcam.scene.medians import OUT, medians
from headcam.scene.model import infer

WL, WR, PL, PR, HEAD = Part
TAN, WHITE, BLUE = (200, 140, 110), (235, 235, 235), (40, 60, 200)
NO_FACES = np.empty((0, 4))
HANDS_PX = {WL: (140, 235), WR: (310, 230), PL: (290, 125), PR: (170, 120)}


def table(*hands_px, radius_px=30):
    rgb = np.full((270, 480, 3), WHITE, np.uint8)
    for place in hands_px:
        cv2.circle(rgb, place, radius_px, TAN, -1)
    return rgb


def skin_of(rgb):
    return Skin.learn(colour_counts(rgb, np.where((rgb == TAN).all(axis=2), SKIN, BACKGROUND)))


MODEL = replace(load_profile(DEFAULT_CLASSIC_FOLDER).model, skin=skin_of(table((99, 99))))


def test_skin_log_odds_are_the_ratio_of_two_histograms():
    # Tan is all of the skin and a fifth of the background.
    rgb = np.array([[TAN] * 12 + [WHITE] * 8 + [BLUE] * 50], np.uint8)
    kinds = np.array([[SKIN] * 10 + [BACKGROUND] * 10 + [UNKNOWN] * 50])
    counts = colour_counts(rgb, kinds)
    assert counts.sum(axis=(1, 2)).tolist() == [10, 10]
    assert Skin.learn(counts).log_odds.flat[counts[SKIN].argmax()] == pytest.approx(
        np.log(5), abs=0.05
    )


def test_skin_ignores_brightness_and_specks():
    rgb = table((100, 100))
    cv2.circle(rgb, (300, 100), 30, np.subtract(TAN, 60).tolist(), -1)
    rgb[200, 200], rgb[100, 100] = TAN, WHITE
    assert MODEL.skin.mask(rgb)[[100, 100, 200, 20], [100, 300, 200, 20]].tolist() == [1, 1, 0, 0]


@given(st.integers(-17, 17))
def test_the_longest_line_runs_along_a_bar(steps):
    angle, arm = np.radians(10 * steps), np.zeros((300, 300), np.uint8)
    end = np.round(150 + 100 * np.array([np.sin(angle), -np.cos(angle)])).astype(int)
    cv2.line(arm, (150, 150), end.tolist(), 1, 7)
    length_px, direction_deg = longest_line(arm > 0, np.array([150, 150]))
    assert (length_px, direction_deg) == (pytest.approx(107, abs=4), pytest.approx(10 * steps))


def test_a_creased_sleeve_from_above_makes_a_hand_the_partners():
    rgb, hands_px = table(), np.array([(100, 170), (240, 170), (400, 100)])
    for (x, y), (across, down) in zip(hands_px, [(-3, -8), (3, -8), (0, 8)], strict=True):
        for step in range(3, 19):
            at = np.array([x + across * step, y + down * step])
            cv2.line(rgb, (at - (20, 0)).tolist(), (at + np.array([20, 0])).tolist(), (150,) * 3, 3)
        cv2.circle(rgb, (x, y), 25, TAN, -1)
    log_odds = arm_log_odds(rgb[..., 0].copy(), MODEL.skin.mask(rgb), hands_px)
    assert log_odds[:, [PL, PR]] == pytest.approx(np.array([[0.6, 1.4], [1.4, 0.6], [-1.5, -1.5]]))
    assert not log_odds[:, [WL, WR, HEAD]].any()


def test_likelihoods_are_zero_off_skin_and_high_in_a_face():
    rgb = table((100, 200), (240, 60))
    evidence = dense_evidence(rgb, np.array([[205.0, 25, 275, 95]]), MODEL)
    x, y = (evidence.positions * (480, 270)).astype(int).T
    may_be_hand = np.isfinite(evidence.log_odds[:, WL])
    assert (rgb[y, x][may_be_hand] == TAN).all()
    on_hand = evidence.log_odds[y > 150, HEAD]
    assert -np.inf < on_hand.min() <= on_hand.max() < evidence.log_odds[~may_be_hand, HEAD].min()
    assert centres(evidence.boxes[may_be_hand]) == pytest.approx(evidence.positions[may_be_hand])


def test_four_patches_of_skin_get_their_names_from_the_priors():
    evidence = dense_evidence(table(*HANDS_PX.values()), NO_FACES, MODEL)
    (answer,) = infer([evidence], MODEL.priors, seed=0)
    assert answer.parts.tolist() == list(HANDS_PX)
    assert np.diag(holds(answer.boxes, np.array(list(HANDS_PX.values())) / (480, 270))).all()
    clusters = baselines.skin_clusters(evidence, MODEL)
    assert clusters[:4] * (480, 270) == pytest.approx(np.array(list(HANDS_PX.values())), abs=4)
    assert np.isnan(clusters[HEAD]).all()


def test_nothing_is_found_without_skin():
    evidence, rng = dense_evidence(table(), NO_FACES, MODEL), np.random.default_rng(0)
    assert not len(infer([evidence], MODEL.priors, seed=0)[0].parts)
    assert np.isnan(baselines.at_random_on_skin(evidence, rng)).all()


def test_a_hand_keeps_its_name_while_the_camera_turns():
    frames = []
    for i, x in enumerate([150] * 30 + list(range(150, 290, 20))):
        shift = Shift((20 / 480 * (i > 30), 0), (0.002, 0.002))
        evidence = dense_evidence(
            table((x, 225), (x + 50, 110), (x + 165, 110), radius_px=42), NO_FACES, MODEL
        )
        frames.append(replace(evidence, time_s=i / 30, shift=shift))
    assert infer(frames, MODEL.priors, seed=0)[-1].parts.tolist() == [WL, PL, PR]
    assert WR in baselines.without_links(frames[-1], MODEL, seed=0).parts


def test_the_answer_is_the_median_unless_most_samples_are_out():
    points = np.array([[0.1, 0.5], [0.2, 0.5], [0.9, 0.5]])
    grid = Grid(points, np.full(3, OUT), np.full(2, 0.1), np.full((5, 2), 0.06))
    evidence = Evidence(None, np.tile(points, 2), np.zeros((3, 5)), grid=grid)
    visited = np.full((5, 5), OUT)
    visited[:, WL], visited[:, WR] = [0, 1, 2, OUT, OUT], [0, 0, OUT, OUT, OUT]
    answer = medians(evidence, np.arange(5), visited)
    assert (answer.parts.tolist(), answer.candidates.tolist()) == ([WL], [1])
    assert answer.probability.tolist() == [0.4]


def test_the_random_baselines_flip_a_coin():
    evidence, rng = dense_evidence(table((100, 200)), NO_FACES, MODEL), np.random.default_rng(0)
    anywhere = np.vstack([baselines.at_random(rng) for _ in range(400)])
    on_skin = np.vstack([baselines.at_random_on_skin(evidence, rng) for _ in range(400)])
    assert np.isnan([anywhere, on_skin]).mean(axis=(1, 2)) == pytest.approx(0.5, abs=0.04)
    assert np.nanstd(anywhere) == pytest.approx(12**-0.5, abs=0.02)
    assert np.nanmax(np.hypot(*(on_skin * (480, 270) - (100, 200)).T)) < 31
