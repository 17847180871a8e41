"""Label files: where the hands and heads of some frames truly are."""

import json
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import Annotated, Any, Literal, Self

from pydantic import (
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    ValidationError,
    WrapValidator,
    model_validator,
)
from pydantic_core import PydanticUseDefault

from headcam.errors import HeadcamError
from headcam.files import replacing
from headcam.parts import HANDS, Part

FORMAT_VERSION = 1
MAX_FILE_BYTES = 500_000_000
MAX_FAULTS_SHOWN = 5


def _plain_word(value: Any) -> Any:
    return (value.strip().lower() or None) if isinstance(value, str) else value


def _or_default(value: Any, read: Callable[[Any], Any]) -> Any:
    try:
        return read(value)
    except ValidationError:
        raise PydanticUseDefault from None


# Format 1 first left these keys to its users, so what we cannot read in them is passed over.
_IF_READABLE = WrapValidator(_or_default)


class _Record(BaseModel):
    # Other keys are kept: a head's angles, say, or a skin tone.
    model_config = ConfigDict(allow_inf_nan=False, extra="allow")

    @model_validator(mode="before")
    @classmethod
    def _keys_in_any_case(cls, data: Any) -> Any:
        if not isinstance(data, dict):
            return data
        return {key.strip().lower(): value for key, value in data.items() if value is not None}


class Mark(_Record):
    """A labelled head, and what a hand has in common with one."""

    box: tuple[float, float, float, float] | None = None
    point: tuple[float, float] | None = None
    polygon: list[tuple[float, float]] | None = None
    person: int | str | None = None
    face_visible: Annotated[bool | None, _IF_READABLE] = None
    ignore: bool = False

    @model_validator(mode="after")
    def _has_a_place(self) -> Self:
        if self.box is None and self.point is None:
            raise ValueError("needs a box or a point")
        if self.box and (self.box[2] < self.box[0] or self.box[3] < self.box[1]):
            raise ValueError("its box must be x1, y1, x2, y2, not a width and height")
        return self

    @property
    def parts(self) -> list[Part]:
        """Every part that this label allows."""
        return [Part.HEAD]


class Hand(Mark):
    owner: Annotated[Literal["wearer", "partner"] | None, BeforeValidator(_plain_word)] = None
    side: Annotated[Literal["left", "right"] | None, BeforeValidator(_plain_word)] = None

    @model_validator(mode="after")
    def _has_an_owner(self) -> Self:
        if self.owner is None and not self.ignore:
            raise ValueError("needs an owner, unless it is to be ignored")
        return self

    @property
    def parts(self) -> list[Part]:
        return [p for p in HANDS if self.owner in (None, p.owner) and self.side in (None, p.side)]


class Entry(_Record):
    """One frame. `hands` or `heads` being None means not labelled; empty means none there."""

    file: str
    frame: Annotated[int, Field(ge=0)] | None = None
    video: str | int | None = None
    # The labelling page adds these, by which a frame is found again quickly and surely.
    time_s: Annotated[float | None, Field(ge=0), _IF_READABLE] = None
    # An eye tracker's folder, through which `frame` counts on.
    recording: Annotated[str | None, _IF_READABLE] = None
    rotate_deg: Annotated[int, Field(multiple_of=90), _IF_READABLE] = 0
    fingerprint: Annotated[str | None, _IF_READABLE] = None
    width: Annotated[int, Field(gt=0)]
    height: Annotated[int, Field(gt=0)]
    hands: list[Hand] | None = None
    heads: list[Mark] | None = None

    @property
    def marks(self) -> list[Mark]:
        return [*(self.hands or []), *(self.heads or [])]

    @property
    def labelled_parts(self) -> list[bool]:
        return [(self.heads if part is Part.HEAD else self.hands) is not None for part in Part]


class LabelFile(_Record):
    format_version: int
    coder: Any = None
    blind: Any = None
    entries: list[Entry]


def read_labels(path: Path) -> list[Entry]:
    return labelled_entries(read_label_file(path), path)


def labelled_entries(labels: LabelFile, path: Path) -> list[Entry]:
    if all(entry.hands is None and entry.heads is None for entry in labels.entries):
        raise HeadcamError(
            f"The entries of {path} have neither `hands` nor `heads`. Code some frames."
        )
    return labels.entries


def read_json(path: Path) -> Any:
    try:
        if path.stat().st_size > MAX_FILE_BYTES:
            raise HeadcamError(f"{path} is over 500 MB, the limit for labels. Split it.")
        return json.loads(path.read_bytes())
    except OSError as error:
        raise HeadcamError(f"Cannot open {path}: {error.strerror}. Check the path.") from error
    except (ValueError, RecursionError) as error:
        raise HeadcamError(f"{path} is not JSON ({error}). Save it as JSON in UTF-8.") from error


def read_label_file(path: Path, data: Any = None) -> LabelFile:
    """It may also be a bare list of entries. `data` is its JSON, if that has been read."""
    data = read_json(path) if data is None else data
    version = data.get("format_version") if isinstance(data, dict) else None
    if isinstance(version, int) and version > FORMAT_VERSION:
        raise HeadcamError(f"{path} has the newer label format {version}. Upgrade headcam.")
    try:
        return LabelFile.model_validate(
            {"format_version": FORMAT_VERSION, "entries": data} if isinstance(data, list) else data
        )
    except ValidationError as error:
        faults = "; ".join(
            f"{'.'.join(map(str, fault['loc'])) or 'top level'}: {fault['msg']}"
            for fault in error.errors()[:MAX_FAULTS_SHOWN]
        )
        raise HeadcamError(
            f"{path} is not a valid label file ({faults}). Correct it; entries count from 0."
        ) from error


def write_labels(path: Path, entries: Iterable[Entry], coder: str) -> None:
    labels = LabelFile(format_version=FORMAT_VERSION, coder=coder, entries=list(entries))
    with replacing(path) as unfinished:
        unfinished.write_text(labels.model_dump_json(exclude_defaults=True), encoding="utf-8")
