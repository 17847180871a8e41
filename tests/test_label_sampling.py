from dataclasses import replace

from made_results import made_result, timed_result

from headcam.labelling.sampling import at_random, least_sure
from headcam.measures.measuring import with_rules
from headcam.measures.rules import Rules
from headcam.parts import Part

BOX = (100, 100, 200, 200)


def empty(frames, fingerprint="0", **options):
    result = made_result([[]] * frames, **options)
    recording = result.run["input"] | {"fingerprint": fingerprint}
    return replace(result, run=result.run | {"input": recording})


def test_a_seed_fixes_the_sample_and_a_larger_one_begins_with_it():
    results = [empty(500)]
    sample = at_random(results, 20, 1)
    assert len(set(sample)) == 20
    assert at_random(results, 40, 1)[:20] == sample != at_random(results, 20, 2)


def test_the_order_of_the_results_does_not_change_the_sample():
    first, second = empty(200, "a"), empty(200, "b")
    swapped = [(1 - number, row) for number, row in at_random([second, first], 30, 0)]
    assert at_random([first, second], 30, 0) == swapped


def test_leaving_frames_out_keeps_the_rest_of_the_sample():
    result = empty(300)
    kept = [choice for choice in at_random([result], 40, 0) if choice[1] >= 150]
    later = with_rules(result, Rules(excluded=((0, 5),)))
    assert at_random([later], len(kept), 0) == kept


def test_a_frame_is_as_likely_as_the_time_that_it_stands_for():
    brief, long = (
        [(s + i * step, step, []) for i in range(1000)] for s, step in [(0, 0.1), (100, 0.4)]
    )
    sample = at_random([timed_result(*brief, *long)], 200, 0)
    assert 140 < sum(row >= 1000 for _, row in sample) < 180


def test_lost_frames_are_never_chosen():
    results = [empty(6, statuses=["ok", "dark", "damaged"] * 2)]
    assert sorted(at_random(results, 9, 0)) == sorted(least_sure(results, 9)) == [(0, 0), (0, 3)]
    results = [empty(2, statuses=["dark"] * 2)]
    assert at_random(results, 9, 0) == least_sure(results, 9) == []


def test_doubtful_frames_are_chosen_but_not_side_by_side():
    doubts = dict.fromkeys(range(40, 80), 0.5) | {300: 0.6}
    result = made_result([[(Part.HEAD, BOX, doubts.get(i, 0.99))] for i in range(400)])
    assert least_sure([result], 2) == [(0, 40), (0, 300)]


def test_a_frame_that_lacks_its_neighbours_head_is_doubtful():
    result = made_result([[] if i == 70 else [(Part.HEAD, BOX, 0.99)] for i in range(200)])
    assert least_sure([result], 1) == [(0, 70)]
