"""A web page that only this computer, with the token in its address, can open."""

import logging
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from secrets import compare_digest, token_urlsafe
from socket import create_server

import cv2
import numpy as np
from flask import Flask, Response, abort, request
from werkzeug.serving import BaseWSGIServer, make_server

from headcam.errors import HeadcamError

LOOPBACK = "127.0.0.1"
HEADERS = {
    "Content-Security-Policy": "default-src 'self'; img-src 'self' blob:; frame-ancestors 'none'",
    "Cross-Origin-Resource-Policy": "same-origin",
    "Referrer-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
    "Cache-Control": "no-store",  # or the browser would write frames to its disk
}

# From what makes an app, whose paths all begin with the token, to its address and its server.
Serve = Callable[[Callable[[str], Flask]], tuple[str, BaseWSGIServer]]


@contextmanager
def listening(port: int = 0) -> Iterator[Serve]:
    try:
        listener = create_server((LOOPBACK, port))
    except (OSError, OverflowError) as error:
        raise HeadcamError(
            f"Cannot listen on port {port} ({error}). Choose another --port."
        ) from error
    servers, port = [], listener.getsockname()[1]

    def serve(app_for: Callable[[str], Flask]) -> tuple[str, BaseWSGIServer]:
        token = token_urlsafe(24)
        logging.getLogger("werkzeug").setLevel(logging.ERROR)  # its lines would hold the token
        app = _guarded(app_for(token), token, port)
        servers.append(make_server(LOOPBACK, port, app, threaded=True, fd=listener.fileno()))
        return f"http://{LOOPBACK}:{port}/{token}/", servers[-1]

    with listener:
        try:
            yield serve
        finally:
            for server in servers:
                server.server_close()


def jpeg(rgb: np.ndarray) -> bytes:
    bgr = cv2.cvtColor(rgb, cv2.COLOR_RGB2BGR)
    return cv2.imencode(".jpg", bgr, [cv2.IMWRITE_JPEG_QUALITY, 92])[1].tobytes()


def _guarded(app: Flask, token: str, port: int) -> Flask:
    hosts = f"{LOOPBACK}:{port}", f"localhost:{port}"

    @app.before_request
    def refuse_strangers() -> None:
        own_origin = f"http://{request.headers.get('Host')}"
        if not (
            request.headers.get("Host") in hosts
            and request.headers.get("Origin", own_origin) == own_origin
            and request.headers.get("Sec-Fetch-Site", "none") in ("none", "same-origin")
            and compare_digest(request.path.split("/")[1].encode(), token.encode())
        ):
            abort(403, "Open the whole address that headcam printed.")

    @app.after_request
    def keep_private(response: Response) -> Response:
        response.headers.update(HEADERS)
        return response

    return app
