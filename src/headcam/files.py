"""Files: writing one whole or not at all, and naming one."""

import json
import os
import shutil
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from secrets import token_hex
from typing import Any

from headcam.errors import HeadcamError

StrPath = str | os.PathLike[str]
WRITTEN_FOLDER = ".written"


@contextmanager
def writing_to(place: Path) -> Iterator[None]:
    """Turns a failure to write at `place` into advice."""
    try:
        yield
    except OSError as error:
        raise HeadcamError(
            f"Cannot write {place}: {error.strerror or error}. "
            "Check the path, its permissions and the free space."
        ) from error


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """A hidden file to write, which becomes `path` if the block ends without an error."""
    unfinished = path.parent / f".{token_hex(6)}.partial"
    with writing_to(path):
        path.parent.mkdir(parents=True, exist_ok=True)
        try:
            yield unfinished
            with unfinished.open("r+b") as file:
                os.fsync(file.fileno())
            unfinished.replace(path)
        finally:
            with suppress(OSError):
                unfinished.unlink()


def write_together(folder: Path, contents: dict[str, bytes]) -> None:
    """All of them or none. After a kill, `finish_writing` puts the rest in place, in this order."""
    unfinished = folder / f".{token_hex(6)}.partial"
    with writing_to(folder):
        try:
            unfinished.mkdir(parents=True)
            for number, (name, content) in enumerate(contents.items()):
                (path := unfinished / f"{number:03} {name}").write_bytes(content)
                with path.open("r+b") as file:
                    os.fsync(file.fileno())
            finish_writing(folder)
            unfinished.rename(folder / WRITTEN_FOLDER)
        finally:
            shutil.rmtree(unfinished, ignore_errors=True)
    finish_writing(folder)


def finish_writing(folder: Path) -> None:
    for path in sorted((folder / WRITTEN_FOLDER).glob("[0-9][0-9][0-9] *")):
        place = folder / path.name.partition(" ")[2]
        with writing_to(place), suppress(FileNotFoundError):  # another process was quicker
            path.replace(place)
    with suppress(OSError):
        (folder / WRITTEN_FOLDER).rmdir()


class BusyError(HeadcamError):
    """Another process has it."""


@contextmanager
def alone_with(path: Path, waits: bool = True) -> Iterator[None]:
    """Keeps other processes from `path`. The lock ends with its process, however that ends."""
    from filelock import FileLock, Timeout

    file = path.with_name(f".{path.name.lstrip('.')}.lock")
    lock = FileLock(file, timeout=-1 if waits else 0)
    with writing_to(path):
        try:
            lock.acquire()
        except Timeout as error:
            raise BusyError(f"Another `headcam` has {path} open. Use that, or stop it.") from error
    try:
        yield
    finally:
        with suppress(OSError):
            file.unlink()
        lock.release()


def write_bytes(path: Path, content: bytes) -> None:
    with replacing(path) as unfinished:
        unfinished.write_bytes(content)


def write_json(path: Path, fields: dict[str, Any]) -> None:
    """A line for each field. Arrays become lists."""
    lines = [
        f' "{name}": {json.dumps(value, default=lambda a: a.astype(float).round(4).tolist())}'
        for name, value in fields.items()
    ]
    write_bytes(path, ("{\n" + ",\n".join(lines) + "\n}\n").encode())


def printable(name: object) -> str:
    """A file's name as text that can be stored, even if its bytes are in no known encoding."""
    return str(name).encode(errors="backslashreplace").decode()
