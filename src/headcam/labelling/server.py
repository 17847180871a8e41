"""The labelling page's requests."""

import mimetypes
from collections.abc import Sequence
from pathlib import Path, PurePosixPath
from threading import Lock
from typing import Any, TypeVar

import polars as pl
from flask import Flask, Response, abort, request
from pydantic import BaseModel, ValidationError

from headcam.errors import HeadcamError
from headcam.labelling.gallery import NEIGHBOURS_S, Gallery, Source
from headcam.labelling.sheet import Draft, Sheet
from headcam.results.naming import edit_people, list_people
from headcam.results.storage import Result, load

MAX_REQUEST_BYTES = 1_000_000
T = TypeVar("T")


class PeopleEdit(BaseModel):
    names: dict[int, str] = {}
    merge: list[list[int]] = []
    reset: bool = False


def create_app(
    sheet: Sheet,
    gallery: Gallery,
    people: Sequence[tuple[str, Path, Source]],
    token: str,
) -> Flask:
    """`people` has each result's name and folder."""
    mimetypes.add_type("text/javascript", ".js")  # Windows can call it plain text
    app = Flask(__name__, static_url_path=f"/{token}/static")
    app.config["MAX_CONTENT_LENGTH"] = MAX_REQUEST_BYTES
    editing = Lock()
    result_names = {source: name for name, _, source in people}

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
        name = Path(item.recording or item.file).name
        # Recordings in different folders often have one name.
        folder = PurePosixPath(result_names[sheet.places[index][0]]).parent
        about = {
            "name": str(folder / name),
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
        _one_of(sheet.items, index)
        _one_of(NEIGHBOURS_S, neighbour)
        return _image(gallery.picture(index, neighbour))

    def refuse_while_blind() -> None:
        if sheet.is_blind and not sheet.is_finished:
            raise HeadcamError(
                "People shows heads that the model found, so it opens once every frame is finished."
            )

    def recording(number: int) -> dict[str, Any]:
        name, folder, _ = people[number]
        with editing:  # a result cannot be loaded while it is being saved
            return {"number": number, "name": name, "people": _people(load(folder))}

    @app.get(f"/{token}/people")
    def everyone() -> list[dict[str, Any]]:
        refuse_while_blind()
        videos = (i for i, (_, _, own) in enumerate(people) if own.result.findings.is_video)
        return list(map(recording, videos))

    @app.post(f"/{token}/people/<int:number>")
    def edit(number: int) -> dict[str, Any]:
        refuse_while_blind()
        _, folder, _ = _one_of(people, number)
        wanted = PeopleEdit.model_validate(request.get_json())
        with editing:
            edit_people(folder, wanted.names, wanted.merge, wanted.reset).save(folder)
        return recording(number)

    @app.get(f"/{token}/people/<int:number>/<int(max=1000000):person>.jpg")
    def portrait(number: int, person: int) -> Response:
        refuse_while_blind()
        _, _, source = _one_of(people, number)
        return _image(source.portrait(person))

    return app


def _one_of(items: Sequence[T], index: int) -> T:
    return items[index] if index < len(items) else abort(404)


def _image(jpeg: bytes | None) -> Response:
    return Response(jpeg or abort(404), mimetype="image/jpeg")


def _people(result: Result) -> list[dict[str, Any]]:
    heads = result.parts.filter(part="head").drop_nulls("person")
    tracks = heads.group_by("person").agg(tracks=pl.col("tracked_person").unique().sort())
    return list_people(result).join(tracks, "person").sort("person").to_dicts()
