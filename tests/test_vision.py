from collections import Counter

import cv2
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from headcam.boxes import overlaps
from headcam.recording.frame import Frame, Status
from headcam.vision import layout
from headcam.vision.between import fill_between
from headcam.vision.detections import Detections, mirrored_output, read_output
from headcam.vision.flow import Flow, flows_between
from headcam.vision.patches import PATCH_PX, chosen_patches
from headcam.vision.spans import Span

LEFT, RIGHT = [1, 0, 0, 0], [0, 1, 0, 0]


def hands(*found):
    """Each is a left edge, log odds, and optionally which hand."""
    return Detections(
        np.array([[x, 0.4, x + 0.1, 0.6] for x, *_ in found]).reshape(-1, 4),
        np.zeros(len(found), bool),
        np.array([hand[1] for hand in found], float),
        np.array([hand[2] if len(hand) > 2 else LEFT for hand in found], float).reshape(-1, 4),
    )


def steady_flows(count, step=0.0):
    return [Flow(np.tile([step, 0.0], (20, 30, 1)), 0.0) for _ in range(count)]


def at_every_frame(first, last, quick, flows):
    return fill_between(first, last, quick, flows, range(1, len(flows)))


def sure_edges(filled):
    return [found.boxes[found.log_odds > 0, 0].round(2).tolist() for found in filled]


def texture(seed):
    noise = np.random.default_rng(seed).integers(0, 255, (40, 60, 3), np.uint8)
    return cv2.resize(noise, (600, 400), interpolation=cv2.INTER_CUBIC)


@given(st.integers(-20, 20), st.integers(-12, 12))
def test_flow_finds_the_camera_shift(right_px, down_px):
    world = texture(0)
    after = world[50 - down_px :, 50 - right_px :][:252, :448]
    (flow,) = flows_between([world[50:302, 50:498], after])
    assert flow.shift().mean == pytest.approx((right_px / 448, down_px / 252), abs=0.004)
    assert flow.change < 4


@pytest.mark.parametrize("right_px", [-130, 80])
def test_flow_follows_a_fast_turn(right_px):
    world = cv2.resize(texture(0), None, fx=1.5, fy=1.5)
    (flow,) = flows_between([world[50:302, 200:648], world[60:312, 200 - right_px :][:, :448]])
    assert flow.shift().mean == pytest.approx((right_px / 448, -10 / 252), abs=0.01)


def test_a_change_of_light_is_no_cut():
    world = texture(0)
    (flow,) = flows_between([world[50:302, 50:498], world[50:302, 40:488] // 4])
    assert flow.shift().mean == pytest.approx((10 / 448, 0), abs=0.004)
    assert flow.change < 4


def test_a_cut_is_a_great_change_and_an_unsure_shift():
    (flow,) = flows_between([texture(0), texture(1)])
    assert flow.change > 30
    assert min(flow.shift().spread) > 0.03


def test_what_the_quick_network_always_misses_follows_the_flow():
    filled = at_every_frame(hands((0.1, 4)), hands((0.5, 4)), [hands()] * 5, steady_flows(4, 0.1))
    assert sure_edges(filled) == [[0.2], [0.3], [0.4]]


def test_boxes_cross_skipped_frames_in_straight_lines():
    ends = hands((0.1, 4)), hands((0.3, 4))
    filled = fill_between(*ends, [hands()] * 3, steady_flows(2, 0.1), [0.5, 1, 1.5])
    assert sure_edges(filled) == [[0.15], [0.2], [0.25]]


def test_what_the_quick_network_always_imagines_is_not_reported():
    filled = at_every_frame(hands(), hands(), [hands((0.3, 5))] * 5, steady_flows(4))
    assert sure_edges(filled) == [[], [], []]


def test_the_quick_network_says_when_a_hand_appears():
    quick = [hands()] * 2 + [hands((0.3, 4))] * 9
    filled = at_every_frame(hands(), hands((0.3, 4)), quick, steady_flows(10))
    assert sure_edges(filled) == [[]] + [[0.3]] * 8


def test_a_hand_seen_only_between_key_frames_is_reported():
    quick = [hands(), hands(), hands((0.3, 5)), hands(), hands()]
    assert sure_edges(at_every_frame(hands(), hands(), quick, steady_flows(4))) == [[], [0.3], []]


def test_nothing_is_carried_across_a_cut():
    flows = steady_flows(8)
    flows[1] = Flow(flows[1].field, mismatch=0.6)
    filled = at_every_frame(hands((0.1, 4)), hands((0.7, 4)), [hands()] * 9, flows)
    assert sure_edges(filled) == [[0.1]] + [[0.7]] * 6


def test_doubles_merge_but_clasped_hands_stay_two():
    assert len(hands((0.3, 3), (0.33, 2)).merged()) == 1
    assert len(hands((0.3, 3, LEFT), (0.33, 2, RIGHT)).merged()) == 2


@given(st.integers(0, 10**6))
def test_a_mirrored_output_gives_mirrored_boxes_and_sides(seed):
    output = np.random.default_rng(seed).normal(0, 1, (layout.CHANNELS, 6, 9))
    plain, mirrored = read_output(output), read_output(mirrored_output(output))
    assert mirrored.boxes == pytest.approx(
        plain.boxes[:, [2, 1, 0, 3]] * [-1, 1, -1, 1] + [1, 0, 1, 0]
    )
    assert mirrored.which_hand == pytest.approx(plain.which_hand[:, [1, 0, 3, 2]])


@given(st.lists(st.integers(0, 12), min_size=8, max_size=8))
def test_overlap_agrees_with_counting_pixels(corners):
    boxes = np.sort(np.reshape(corners, (2, 2, 2)), axis=1).reshape(2, 4)
    masks = np.zeros((2, 12, 12), bool)
    for mask, (x1, y1, x2, y2) in zip(masks, boxes, strict=True):
        mask[y1:y2, x1:x2] = True
    expected = masks.all(axis=0).sum() / max(masks.any(axis=0).sum(), 1)
    assert overlaps(boxes[:1], boxes[1:]).item() == pytest.approx(expected)


@given(st.integers(8, 40), st.integers(8, 40), st.floats(0, 0.999), st.floats(0, 0.999))
def test_chosen_patches_cover_the_hint_and_leave_no_gap(rows, columns, down, across):
    hint = np.full((layout.CHANNELS, 3 * rows // 2, 3 * columns // 2), -5, np.float32)
    hint[0, int(hint.shape[1] * down), int(hint.shape[2] * across)] = 0
    chosen = chosen_patches(hint, (columns * PATCH_PX, rows * PATCH_PX), 0.42)
    read = np.isin(np.arange(rows * columns), chosen).reshape(rows, columns)
    assert read.sum() == len(chosen) == round(0.42 * rows * columns)
    assert read[int(rows * down), int(columns * across)]
    assert cv2.dilate(read.astype(np.uint8), np.ones((3, 3), np.uint8))[1:-1, 1:-1].all()


def looks_between(careful, quick):
    """How often each network is asked in 1.6 s, if these say what it sees at each time."""
    asked = Counter()

    class Scripted:
        def glance(self, rgb):
            asked["quick"] += 1
            return quick(rgb[0, 0, 0] / 10)

        def look(self, rgb, mirrored):
            asked["careful"] += 1
            return careful(rgb[0, 0, 0] / 10), quick(rgb[0, 0, 0] / 10)

    pictures = [texture(0) for _ in range(17)]
    for i, rgb in enumerate(pictures):
        rgb[0, 0, 0] = i
    frames = [
        Frame(i, i / 10, "a", 600, 400, Status.OK, rgb.view) for i, rgb in enumerate(pictures)
    ]
    span = Span(frames, Scripted(), may_rest=True)
    for i in (0, 16):
        span.careful[i], span.quick[i] = careful(i / 10), quick(i / 10)
    assert [frame.index for frame, *_ in span.sightings(0, 16)] == list(range(1, 17))
    return asked["careful"], asked["quick"]


def test_the_networks_rest_only_while_they_agree_and_nothing_happens():
    def steady(time_s):
        return hands((0.3, 5))

    def visited(time_s):
        return hands((0.3, 5), *[(0.7, 5, RIGHT)] * bool(0.75 < time_s < 0.85))

    assert looks_between(steady, steady) == (0, 7)
    assert looks_between(steady, lambda time_s: hands()) == (3, 12)
    assert looks_between(steady, lambda time_s: hands((0.3, 5, RIGHT))) == (3, 12)
    assert looks_between(steady, lambda time_s: hands((0.3, 0.2)))[0] == 3
    assert looks_between(visited, visited)[0] == 1
