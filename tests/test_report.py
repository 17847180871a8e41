import numpy as np
import polars as pl
import pytest
from made_results import gaze_result, timed_result

import headcam
from headcam.parts import Part

NAME = '<b>$x$ & "名"'
HEAD = Part.HEAD, (400, 400, 600, 600), {"person": 1, "yaw_deg": 5, "pitch_deg": 0}


def test_the_report_works_offline_and_keeps_names_as_text(page, tmp_path):
    result = timed_result((0, 1, [HEAD]), (1, 1, "dark"), (2, 3, []))
    result = headcam.edit_people(gaze_result(result, [(500, 500)] * 9, 10), {1: NAME})
    headcam.measure(result, intervals=None, facing_deg=20).save(tmp_path)
    requests, faults = [], []
    page.on("request", lambda request: requests.append(request.url))
    page.on("console", lambda message: faults.append(message.text))
    page.goto((tmp_path / "report.html").as_uri())
    assert (len(requests), faults) == (1, [])
    assert page.locator("b, img, image, script").count() == 0
    assert page.locator("svg").count() == 3
    assert page.locator("svg text", has_text=f"{NAME}: head").count() == 1
    assert "25.0%" in page.locator("tr", has_text="A head").first.inner_text()
    assert "1.0 to 2.0 s" in page.locator(".warnings").inner_text()
    methods = page.locator("#methods").inner_text()
    assert all(fact in methods for fact in ("20°", "4.0 of 5.0 s", "Lee et al., 2014"))
    page.set_viewport_size({"width": 400, "height": 800})
    assert page.evaluate("document.documentElement.scrollWidth") <= 400
    assert page.pdf().startswith(b"%PDF")


def test_pictures_are_there_only_if_asked_for(sample_result, tmp_path):
    for pictures, count in ((False, 0), (True, 6)):
        (file,) = headcam.export(sample_result, "report", tmp_path, pictures=pictures)
        assert file.read_text("utf-8").count("data:image") == count


def test_a_flickering_three_hour_recording_gives_a_small_report(tmp_path):
    one, rng, count = timed_result((0, 0.1, [HEAD])), np.random.default_rng(0), 108_000
    frames = one.frames[np.zeros(count, int)].with_columns(
        frame=np.arange(count), time_s=np.arange(count) / 10
    )
    seen = np.flatnonzero(rng.random(count) < 0.5)
    parts = one.parts[np.zeros(len(seen), int)].with_columns(
        frame=seen,
        time_s=seen / 10,
        person=pl.Series(rng.integers(1, 12, len(seen)), dtype=pl.Int32),
    )
    (file,) = headcam.export(headcam.Result(frames, parts, one.run), "report", tmp_path)
    assert file.stat().st_size < 3e6


@pytest.mark.parametrize("frames", [[(0, 1, [])], [(0, 1, "dark")], [(0, 0, [HEAD])]])
def test_an_empty_result_has_plots_and_a_display(frames):
    result = timed_result(*frames)
    for plot in (headcam.plots.timeline, headcam.plots.head_direction, headcam.plots.position_maps):
        assert plot(result).axes
    assert "<svg" in result._repr_html_()
