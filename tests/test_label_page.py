"""`headcam label`, through its requests and in Chromium."""

import json
import re
import shutil
import subprocess
import sys
from contextlib import ExitStack, closing, contextmanager
from dataclasses import replace
from http.client import HTTPConnection
from threading import Thread
from urllib.parse import urlsplit

import cv2
import numpy as np
import polars as pl
import pytest
from clips import marker_corner, number_of, numbered_picture, write_clip
from made_results import timed_result
from PIL import Image
from playwright.sync_api import expect

import headcam
from headcam.errors import HeadcamError
from headcam.labelling.session import labelling
from headcam.parts import Part
from headcam.recording.inputs import find_recordings

HEAD, HAND = (10.0, 10.0, 40.0, 40.0), (80.0, 50.0, 120.0, 90.0)
expect.set_options(timeout=20_000)


def made(video, folder):
    """A hand throughout, and three people one after the other."""
    seen = (
        [(Part.HEAD, HEAD, {"person": 1 + i // 20}), (Part.WEARER_LEFT, HAND)] for i in range(60)
    )
    result = timed_result(*((i / 25, 1 / 25, parts) for i, parts in enumerate(seen)))
    sizes = {"width": pl.lit(128, pl.Int32), "height": pl.lit(96, pl.Int32)}
    fingerprint = find_recordings(video)[0].fingerprint()
    recording = {"path": str(video), "kind": "video", "fingerprint": fingerprint}
    frames = result.frames.with_columns(source=pl.lit(video.name), **sizes)
    replace(result, frames=frames, run=result.run | {"input": recording}).save(folder)
    return folder


@pytest.fixture(scope="module")
def original(tmp_path_factory):
    folder = tmp_path_factory.mktemp("original")
    return made(write_clip(folder / "a.mp4"), folder / "result")


@pytest.fixture
def result(original, tmp_path):
    return shutil.copytree(original, tmp_path / "result")


@pytest.fixture
def labels(tmp_path):
    return tmp_path / "labels.json"


@contextmanager
def serving(results, labels, frames=3, **options):
    with labelling(results, labels, frames=frames, **options) as (address, server, _):
        Thread(target=server.serve_forever, args=[0.01]).start()
        try:
            yield address
        finally:
            server.shutdown()


@pytest.fixture
def serve(result, labels):
    with ExitStack() as stack:
        yield lambda **options: stack.enter_context(serving([result], labels, **options))


@pytest.fixture
def page(page):
    faults = []
    page.on("pageerror", lambda error: faults.append(error))
    yield page
    assert not faults


def ask(address, path="", method="GET", body=None, **headers):
    url = urlsplit(address + path)
    with closing(HTTPConnection(url.netloc)) as connection:
        headers["Content-Type"] = "application/json"
        connection.request(method, url.path, body and json.dumps(body), headers)
        response = connection.getresponse()
        return response.status, response.read()


def picture(address, index, neighbour=2):
    _, jpeg = ask(address, f"frames/{index}/{neighbour}.jpg")
    return cv2.imdecode(np.frombuffer(jpeg, np.uint8), cv2.IMREAD_COLOR_RGB)


def stored(labels):
    data = json.loads(labels.read_text())
    return sorted(data["entries"] + data["pending"], key=lambda item: item["order"])


def shown(page, index):
    expect(page.locator("#view")).to_have_attribute("data-frame", str(index))


def press(page, *keys):
    for key in keys:
        page.keyboard.press(key)


def saved(page, labels):
    expect(page.locator("#saved")).to_have_text("Saved")
    return stored(labels)


def on_screen(page, x, y):
    place = "([x, y]) => new DOMPoint(x, y).matrixTransform(view.getScreenCTM()).toJSON()"
    point = page.evaluate(place, [x, y])
    return point["x"], point["y"]


def drag(page, x1, y1, x2, y2):
    page.mouse.move(*on_screen(page, x1, y1))
    page.mouse.down()
    page.mouse.move(*on_screen(page, x2, y2))
    page.mouse.up()


def number_on_screen(page):
    x, y = on_screen(page, 64, 48)
    png = page.screenshot(clip={"x": x, "y": y, "width": 40, "height": 40})
    return round(cv2.imdecode(np.frombuffer(png, np.uint8), cv2.IMREAD_COLOR).mean() / 4)


def near(box):
    return pytest.approx(box, abs=0.3)


def test_blind_coding_sees_no_prediction_and_is_scored(page, serve, result, labels):
    address, requests = serve(coder="AB"), []
    page.on("request", lambda request: requests.append(request.url.removeprefix("blob:")))
    page.goto(address)
    shown(page, 0)
    assert [f["boxes"] for f in json.loads(ask(address, "frames")[1])["frames"]] == [[]] * 3
    assert not any("draft" in item for item in stored(labels))
    page.click("#show-people")
    expect(page.locator("#people")).to_contain_text("once every frame is finished")
    assert ask(address, "people/0/1.jpg")[0] == 400
    page.click("#show-frames")

    drag(page, *HAND)
    press(page, "Enter")
    expect(page.locator("#message")).to_contain_text("Name this box")
    press(page, "1", "Enter")
    shown(page, 1)
    press(page, "x")
    shown(page, 2)
    press(page, "Enter")
    first, second, third = saved(page, labels)
    assert first["hands"] == [{"box": near(HAND), "owner": "wearer", "side": "left"}]
    assert (second["cannot_tell"], "hands" in second, third["hands"]) == (True, False, [])
    page.click("#show-people")
    expect(page.locator(".person")).to_have_count(3)
    assert {urlsplit(url).netloc for url in requests} == {urlsplit(address).netloc}

    hands = headcam.evaluate(result, labels).hand_with_owner_and_side
    assert (hands.labelled, hands.reported, hands.recall) == (1, 2, 1)


def test_each_edit_is_saved_and_can_be_undone(page, serve, labels):
    page.goto(serve(correct=True))
    shown(page, 0)

    def draft():
        return [(each.get("kind"), each["box"]) for each in saved(page, labels)[0]["draft"]]

    drag(page, 100, 70, 90, 60)
    assert draft() == [("head", near(HEAD)), ("wearer_left", near((70, 40, 110, 80)))]
    drag(page, 110, 80, 200, 85)
    press(page, "4")
    assert draft()[1] == ("partner_right", near((70, 40, 128, 85)))
    press(page, "Space", "ArrowRight", "Shift+ArrowDown")
    moved = np.subtract(draft()[0][1], HEAD)
    assert moved[0] > 0
    assert moved.tolist() == pytest.approx([moved[0], 0, moved[0], moved[0]])
    press(page, "Delete", "n", "5", "u")
    assert [kind for kind, _ in draft()] == ["partner_right", "face"]
    assert not json.loads(labels.read_text())["entries"]
    press(page, "Enter")
    shown(page, 1)
    assert [(h["face_visible"], h["ignore"]) for h in saved(page, labels)[0]["heads"]] == [(1, 1)]
    press(page, *"z" * 10)
    shown(page, 0)
    assert draft() == [("head", near(HEAD)), ("wearer_left", near(HAND))]


def test_zoom_and_neighbours_change_only_the_view(page, serve, labels):
    page.goto(serve())
    shown(page, 0)
    number = stored(labels)[0]["frame"]
    assert number_on_screen(page) == number
    page.keyboard.down("e")
    expect(page.locator("#looking")).to_have_text("Looking just after")
    assert number_on_screen(page) == min(number + 4, 59)
    page.keyboard.up("e")
    expect(page.locator("#looking")).to_be_hidden()
    assert number_on_screen(page) == number

    press(page, "+", "+")
    zoomed = [float(value) for value in page.get_attribute("#view", "viewBox").split()]
    press(page, "ArrowLeft")
    assert zoomed[2] == pytest.approx(128 / 2.25)
    assert float(page.get_attribute("#view", "viewBox").split()[0]) < zoomed[0]
    drag(page, 50, 40, 70, 55)
    page.keyboard.down("h")
    expect(page.locator("#boxes")).to_have_css("opacity", "0")
    page.keyboard.up("h")
    expect(page.locator("#boxes")).to_have_css("opacity", "1")
    press(page, "0")
    assert page.get_attribute("#view", "viewBox") == "0 0 128 96"
    assert saved(page, labels)[0]["draft"] == [{"box": near((50, 40, 70, 55))}]


def test_a_second_tab_cannot_overwrite_the_first(page, serve, labels):
    address, second = serve(), page.context.new_page()
    for tab in (page, second):
        tab.goto(address)
        shown(tab, 0)
    press(page, "n", "1")
    saved(page, labels)
    press(second, "Enter")
    expect(second.locator("#message")).to_contain_text("changed in another tab")
    expect(second.locator("#boxes text")).to_have_text("WL")
    press(second, "Space", "2")
    assert [each["kind"] for each in saved(second, labels)[0]["draft"]] == ["wearer_right"]


def test_a_killed_command_loses_nothing(page, serve, result, labels):
    words = [sys.executable, "-m", "headcam", "label", result, "-o", labels, "--no-browser"]
    with subprocess.Popen([*words, "--frames", "3"], stdout=subprocess.PIPE, text=True) as command:
        try:
            page.goto(command.stdout.readline().strip())
            shown(page, 0)
            with pytest.raises(HeadcamError, match="Another `headcam` has"):
                serve()
            press(page, "n", "3", "Enter")
            shown(page, 1)
            press(page, "n", "6")
            before = saved(page, labels)
        finally:
            command.kill()
    press(page, "5")
    expect(page.locator("#message")).to_contain_text("not saved")
    page.goto(serve(frames=None))
    shown(page, 1)
    expect(page.locator("#boxes text")).to_have_text("Head")
    assert stored(labels) == before
    assert before[0]["hands"][0]["owner"] == "partner"


def test_people_are_named_and_merged(page, serve, result):
    page.goto(serve(correct=True))
    page.click("#show-people")
    expect(page.get_by_alt_text("Track 1")).to_have_js_property("naturalWidth", 4 * 96)
    page.get_by_label("Name of 1").fill("<b>Mum</b>")
    page.get_by_label("Name of 3").fill("Dad")
    for person in (1, 3):
        page.get_by_label(f"Person {person},").check()
    page.get_by_text("Merge the ticked").click()
    expect(page.locator("#message")).to_contain_text("<b>Mum</b> and Dad would become one")
    page.get_by_label("Name of 3").fill("")
    page.get_by_text("Merge the ticked").click()
    expect(page.locator(".person")).to_have_count(2)
    expect(page.get_by_label("Name of 1")).to_have_value("<b>Mum</b>")
    expect(page.locator(".person").first.locator("img")).to_have_count(2)
    assert headcam.list_people(result)["name", "frames"].rows() == [("<b>Mum</b>", 40), (None, 20)]

    page.once("dialog", lambda dialog: dialog.accept())
    page.get_by_text("Undo all names").click()
    expect(page.locator(".person")).to_have_count(3)
    assert headcam.list_people(result)["name"].to_list() == [None] * 3


def test_only_its_own_page_with_the_token_is_answered(serve, labels):
    address = serve()
    url, before = urlsplit(address), labels.read_bytes()
    strangers = [
        (f"http://{url.netloc}/", {}),
        (address[:-2] + "/", {}),
        (address, {"Host": f"example.test:{url.port}"}),
        (address, {"Origin": "http://example.test"}),
        (address, {"Origin": "null"}),
        (address, {"Sec-Fetch-Site": "same-site"}),
    ]
    for start, headers in strangers:
        for path in ("", "frames", "frames/0/2.jpg", "static/frames.js"):
            assert ask(start, path, **headers)[0] == 403
        assert ask(start, "frames/0", "PUT", {"state": "done"}, **headers)[0] == 403
    assert labels.read_bytes() == before
    assert ask(address, "frames/2/4.jpg", Origin=f"http://{url.netloc}")[0] == 200
    for path in ("frames/3/2.jpg", "frames/0/5.jpg", "frames/-1/2.jpg", "static/../server.py"):
        assert ask(address, path)[0] == 404


def test_it_listens_on_loopback_only(result, labels):
    with labelling([result], labels) as (_, server, _):
        assert server.socket.getsockname()[0] == "127.0.0.1"


def test_a_bad_change_is_refused(serve, labels):
    address = serve(correct=True)
    before = labels.read_bytes()
    for box in ({"box": HAND}, {"box": HAND, "kind": "foot"}, {"box": HAND[::-1], "kind": "head"}):
        assert ask(address, "frames/0", "PUT", {"state": "done", "boxes": [box]})[0] == 400
    assert ask(address, "people/0", "POST", {"merge": [[1, 9]]})[0] == 400
    assert ask(address, "people/0/9.jpg")[0] == ask(address, "people/1/1.jpg")[0] == 404
    assert labels.read_bytes() == before


def test_a_second_coder_gets_the_same_frames_of_several_results(result, tmp_path):
    other = made(write_clip(tmp_path / "b.ts"), tmp_path / "other")
    samples = []
    for coder, results in ("A", [result, other]), ("B", [other, result]):
        with serving(results, tmp_path / f"{coder}.json", 12, seed=5, coder=coder) as address:
            samples.append(stored(tmp_path / f"{coder}.json"))
            for index, item in enumerate(samples[-1]):
                assert number_of(picture(address, index)) == item["frame"]
    assert samples[0] == samples[1]
    assert len({item["file"] for item in samples[0]}) == 2


def test_a_sample_grows_and_follows_a_moved_video(labels, tmp_path):
    video = write_clip(tmp_path / "a.mp4")
    result = made(video, tmp_path / "result")
    with serving([result], tmp_path / "whole.json", 6, seed=3), serving([result], labels, seed=3):
        moved = video.rename(tmp_path / "b.mp4")
    with pytest.raises(HeadcamError, match="--source"), serving([result], labels):
        pass
    with serving([result], labels, 6, source=moved):
        assert stored(labels) == [i | {"file": "b.mp4"} for i in stored(tmp_path / "whole.json")]


@pytest.mark.parametrize("kind", ["video", "stills"])
def test_a_turned_analysis_is_shown_turned_and_adapted_from(kind, labels, tmp_path):
    if kind == "video":
        path, settings = write_clip(tmp_path / "a.mp4", 30), {"rate_hz": 5}
    else:
        path, settings = tmp_path / "stills", {}
        path.mkdir()
        for number in range(0, 30, 5):
            Image.fromarray(numbered_picture(number)).save(path / f"{number:02}.png")
    settings = headcam.Settings(method="classic", rotate_deg=90, **settings)
    headcam.analyze(path, settings).save(tmp_path / "result")
    with serving([tmp_path / "result"], labels, 30, correct=True) as address:
        for index, item in enumerate(stored(labels)):
            rgb = picture(address, index)
            number = item["frame"] if kind == "video" else int(item["file"][-6:-4])
            assert (marker_corner(rgb), number_of(np.rot90(rgb))) == ("top-right", number)
            assert rgb.shape[:2] == (item["height"], item["width"])
            boxes = [{"box": (30, 45, 65, 80), "kind": "wearer_left"}]
            draft = {"state": "done" if index else "cannot_tell", "boxes": boxes}
            assert ask(address, f"frames/{index}", "PUT", draft)[0] == 200
    with serving([tmp_path / "result"], labels, None, correct=True) as address:
        assert len(json.loads(ask(address, "frames")[1])["frames"]) == 6
    assert headcam.adapt(labels, "classic").before.frames == 5


def test_bad_input_gets_advice_and_spoils_no_file(result, original, labels, tmp_path):
    other = made(write_clip(tmp_path / "b.mp4", 61), tmp_path / "other")
    foreign = tmp_path / "foreign.json"
    foreign.write_text("[]")
    with (
        serving([result], labels, coder="A") as address,
        pytest.raises(HeadcamError, match="another --port"),
        labelling([result], tmp_path / "new.json", port=urlsplit(address).port),
    ):
        pass
    before = labels.read_bytes()
    for options, advice in [
        ({"frames": 0}, "Give from 1"),
        ({"port": 70_000}, "another --port"),
        ({"correct": True}, "leave out --correct"),
        ({"coder": "B"}, "the coding of 'A'"),
        ({"seed": 1}, "with seed 0"),
        ({"results": [other]}, "these results lack"),
        ({"results": [result, other], "frames": 9}, "uneven sample"),
        ({"results": [result, original]}, "of one recording"),
        ({"results": [tmp_path / "nothing"]}, "no finished result"),
        ({"labels": tmp_path}, "is a folder"),
        ({"labels": foreign}, "not made by `headcam label`"),
        ({"labels": foreign / "below.json"}, "Cannot write"),
    ]:
        arguments = {"results": [result], "labels": labels} | options
        with pytest.raises(HeadcamError, match=re.escape(advice)), labelling(**arguments):
            pass
    assert (labels.read_bytes(), foreign.read_text()) == (before, "[]")


def test_recordings_of_one_name_are_told_apart_by_their_folders(original, labels, tmp_path):
    first = shutil.copytree(original, tmp_path / "results/p01/a")
    shutil.copy(original.parent / "a.mp4", tmp_path)
    with (tmp_path / "a.mp4").open("ab") as file:
        file.write(b"\0\0\0\x08free")  # an empty MP4 box, for another fingerprint
    second = made(tmp_path / "a.mp4", tmp_path / "results/p02/a")
    with serving([first, second], labels, frames=20) as address:
        frames = json.loads(ask(address, "frames")[1])["frames"]
    assert {frame["name"] for frame in frames} == {"p01/a.mp4", "p02/a.mp4"}
