"""Shows the newest frame with its boxes, on a page that stays on this computer."""

import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from threading import Thread

import numpy as np
from flask import Flask, Response

from headcam.local_page import jpeg, listening
from headcam.outputs.drawing import draw_caption, draw_parts
from headcam.realtime.running import LiveFrame

RATE_HZ = 10
PAGE = '<!doctype html><title>headcam live</title><img src="frames" alt="Live" width="100%">'


@contextmanager
def preview() -> Iterator[tuple[str, Callable[[LiveFrame], None]]]:
    """The page's address, and what to give each frame to. It draws only while someone looks."""
    newest: list[LiveFrame | None] = [None]

    def pictures() -> Iterator[bytes]:
        yield b"--next\r\n"
        while newest:
            for frame in filter(None, newest[:1]):
                yield b"Content-Type: image/jpeg\r\n\r\n" + jpeg(_drawn(frame)) + b"\r\n--next\r\n"
            time.sleep(1 / RATE_HZ)

    def app_for(token: str) -> Flask:
        app = Flask(__name__, static_folder=None)
        kind = "multipart/x-mixed-replace; boundary=next"
        app.add_url_rule(f"/{token}/", "page", lambda: PAGE)
        app.add_url_rule(
            f"/{token}/frames", "frames", lambda: Response(pictures(), content_type=kind)
        )
        return app

    def show(frame: LiveFrame) -> None:
        newest[0] = frame

    with listening() as serve:
        address, server = serve(app_for)
        Thread(target=server.serve_forever, daemon=True).start()
        try:
            yield address, show
        finally:
            newest.clear()
            server.shutdown()


def _drawn(frame: LiveFrame) -> np.ndarray:
    blank = np.full((frame.height or 2, frame.width or 2, 3), 96, np.uint8)
    rgb = np.array(frame.picture()) if frame.picture else blank
    draw_parts(rgb, frame.parts)
    if frame.seen_s is None:
        draw_caption(rgb, f"could not see: {frame.status}")
    return rgb
