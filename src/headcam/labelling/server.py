"""The labelling page's requests. Only this computer, with the token, gets an answer."""

from collections.abc import Sequence
from pathlib import Path
from secrets import compare_digest
from threading import Lock
from typing import Any

import polars as pl
from flask import Flask, Response, abort, request
from pydantic import BaseModel, ValidationError

from headcam.errors import HeadcamError
from headcam.labelling.gallery import NEIGHBOURS_S, Gallery, Source
from headcam.labelling.sheet import Draft, Sheet
from headcam.results.naming import edit_people, list_people
from headcam.results.storage import Result, load

LOOPBACK = "127.0.0.1"
MAX_REQUEST_BYTES = 1_000_000
HEADERS = {
    "Content-Security-Policy": "default-src 'self'; img-src 'self' blob:; frame-ancestors 'none'",
    "Cross-Origin-Resource-Policy": "same-origin",
    "Referrer-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
    "Cache-Control": "no-store",  # or the browser would write frames to its disk
}


class PeopleEdit(BaseModel):
    names: dict[int, str] = {}
    merge: list[list[int]] = []
    reset: bool = False


def create_app(
    sheet: Sheet,
    gallery: Gallery,
    people: Sequence[tuple[str, Path, Source]],
    token: str,
    port: int,
) -> Flask:
    """`people` has each result's name and folder."""
    app = Flask(__name__, static_url_path=f"/{token}/static")
    app.config["MAX_CONTENT_LENGTH"] = MAX_REQUEST_BYTES
    hosts, editing = (f"{LOOPBACK}:{port}", f"localhost:{port}"), Lock()

    @app.before_request
    def refuse_strangers() -> None:
        own_origin = f"http://{request.headers.get('Host')}"
        if not (
            request.headers.get("Host") in hosts
            and request.headers.get("Origin", own_origin) == own_origin
            and request.headers.get("Sec-Fetch-Site", "none") in ("none", "same-origin")
            and compare_digest(request.path.split("/")[1].encode(), token.encode())
        ):
            abort(403, "Open the whole address that `headcam label` printed.")

    @app.after_request
    def keep_private(response: Response) -> Response:
        response.headers.update(HEADERS)
        return response

    @app.errorhandler(HeadcamError)
    @app.errorhandler(ValidationError)
    def explain(error: Exception) -> tuple[dict[str, str], int]:
        return {"error": str(error)}, 400

    @app.get(f"/{token}/")
    def page() -> Response:
        return app.send_static_file("index.html")

    @app.get(f"/{token}/frames")
    def frames() -> dict[str, Any]:
        return {
            "blind": sheet.is_blind,
            "file": sheet.path.name,
            "frames": list(map(frame, range(len(sheet.items)))),
        }

    @app.get(f"/{token}/frames/<int:index>")
    def frame(index: int) -> dict[str, Any]:
        item = _one_of(sheet.items, index)
        about = {
            "name": Path(item.file).name,
            "time_s": item.time_s,
            "width": item.width,
            "height": item.height,
        }
        return about | item.as_draft().model_dump()

    @app.put(f"/{token}/frames/<int:index>")
    def change(index: int) -> tuple[dict[str, Any], int]:
        _one_of(sheet.items, index)
        is_saved = sheet.change(index, Draft.model_validate(request.get_json()))
        return frame(index), 200 if is_saved else 409

    @app.get(f"/{token}/frames/<int:index>/<int:neighbour>.jpg")
    def picture(index: int, neighbour: int) -> Response:
        _one_of(sheet.items, index), _one_of(NEIGHBOURS_S, neighbour)
        return Response(gallery.picture(index, neighbour) or abort(404), mimetype="image/jpeg")

    @app.get(f"/{token}/people")
    def everyone() -> list[dict[str, Any]]:
        videos = (
            (i, name, folder)
            for i, (name, folder, own) in enumerate(people)
            if own.result.findings.is_video
        )
        return [
            {"number": i, "name": name, "people": _people(load(folder))}
            for i, name, folder in videos
        ]

    @app.post(f"/{token}/people/<int:number>")
    def edit(number: int) -> list[dict[str, Any]]:
        _, folder, _ = _one_of(people, number)
        wanted = PeopleEdit.model_validate(request.get_json())
        with editing:
            edit_people(folder, wanted.names, wanted.merge, wanted.reset).save(folder)
        return everyone()

    @app.get(f"/{token}/people/<int:number>/<int(max=1000000):person>.jpg")
    def portrait(number: int, person: int) -> Response:
        return Response(
            _one_of(people, number)[2].portrait(person) or abort(404), mimetype="image/jpeg"
        )

    return app


def _one_of(items: Sequence[Any], index: int) -> Any:
    return items[index] if index < len(items) else abort(404)


def _people(result: Result) -> list[dict[str, Any]]:
    heads = result.parts.filter(part="head").drop_nulls("person")
    tracks = heads.group_by("person").agg(tracks=pl.col("tracked_person").unique().sort())
    return list_people(result).join(tracks, "person").sort("person").to_dicts()
