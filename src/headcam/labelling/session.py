"""Sets up a sitting at the labelling page: its frames, its file and its server."""

import logging
from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager
from pathlib import Path
from secrets import token_urlsafe
from socket import create_server

from filelock import FileLock, Timeout
from werkzeug.serving import BaseWSGIServer, make_server

from headcam.errors import HeadcamError
from headcam.files import printable, writing_to
from headcam.labelling.gallery import Gallery, Source
from headcam.labelling.sampling import at_random, least_sure
from headcam.labelling.server import LOOPBACK, create_app
from headcam.labelling.sheet import Item, Sheet
from headcam.measures.combining import each_result
from headcam.results.footage import recording_of

BLIND_FRAMES, CORRECTED_FRAMES, MAX_FRAMES = 100, 30, 5000


@contextmanager
def labelling(
    results: Sequence[Path],
    labels: Path,
    *,
    correct: bool = False,
    frames: int | None = None,
    seed: int = 0,
    coder: str | None = None,
    port: int = 0,
    source: Path | None = None,
) -> Iterator[tuple[str, BaseWSGIServer, Sheet]]:
    """The page's address, its server, which is not serving yet, and what is being coded."""
    if frames is not None and not 1 <= frames <= MAX_FRAMES:
        raise HeadcamError(f"{frames} frames were asked for. Give from 1 to {MAX_FRAMES:,}.")
    found = list(each_result(results))
    sources = [Source(result, recording_of(result, source)) for _, result, _ in found]
    with _alone_with(labels):
        sheet = Sheet(labels, not correct, coder)
        count = frames or len(sheet.items) or (CORRECTED_FRAMES if correct else BLIND_FRAMES)
        loaded, placed = (
            [each.result for each in sources],
            [_place(i, sources, labels) for i in sheet.items],
        )
        if count > len(sheet.items):
            wanted = count + len(sheet.items)
            choices = least_sure(loaded, wanted) if correct else at_random(loaded, wanted, seed)
            if not choices:
                raise HeadcamError(
                    "These results have no usable frame left to code. Choose others."
                )
            sheet.add(choices, loaded, [each.recording for each in sources], count)
        placed += [_place(item, sources, labels) for item in sheet.items[len(placed) :]]
        with closing(Gallery(placed)) as gallery, _listening(port) as (handle, port):
            gallery.prepare(
                next((i for i, item in enumerate(sheet.items) if not item.is_finished), 0)
            )
            token = token_urlsafe(24)
            people = [
                (name, folder, own)
                for (name, _, folder), own in zip(found, sources, strict=True)
                if folder
            ]
            logging.getLogger("werkzeug").setLevel(logging.ERROR)  # its lines would hold the token
            app = create_app(sheet, gallery, people, token, port)
            server = make_server(LOOPBACK, port, app, threaded=True, fd=handle)
            try:
                yield f"http://{LOOPBACK}:{port}/{token}/", server, sheet
            finally:
                server.server_close()


@contextmanager
def _alone_with(labels: Path) -> Iterator[None]:
    lock = FileLock(labels.with_name(f".{labels.name or 'labels'}.lock"), timeout=0)
    with writing_to(labels):
        try:
            lock.acquire()
        except Timeout as error:
            raise HeadcamError(
                f"Another `headcam label` has {labels} open. Use that, or stop it."
            ) from error
    try:
        yield
    finally:
        lock.release()


@contextmanager
def _listening(port: int) -> Iterator[tuple[int, int]]:
    try:
        listener = create_server((LOOPBACK, port))
    except (OSError, OverflowError) as error:
        raise HeadcamError(
            f"Cannot listen on port {port} ({error}). Choose another --port."
        ) from error
    with listener:
        yield listener.fileno(), listener.getsockname()[1]


def _place(item: Item, sources: Sequence[Source], labels: Path) -> tuple[Source, int]:
    """The result that a stored frame is of, and its row there."""
    for source in sources:
        if source.result.run["input"]["fingerprint"] == item.fingerprint:
            column, key = (
                ("source", printable(Path(item.file).name))
                if item.frame is None
                else ("frame", item.frame)
            )
            row = source.result.frames[column].index_of(key)
            if (
                row is not None
                and source.result.run["settings"].get("rotate_deg", 0) == item.rotate_deg
            ):
                return source, row
    raise HeadcamError(
        f"{labels} holds a frame of {item.file} that these results lack. "
        "Name the results that it was sampled from, or choose a new name."
    )
