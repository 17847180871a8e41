"""A label file while it is being coded. Every change is on disk before it is confirmed.

Only finished frames are `entries`. The others wait in `pending`, so that neither an unchecked
prediction nor a frame that no one looked at can pass for a label.
"""

import os
from collections.abc import Sequence
from pathlib import Path
from threading import Lock
from typing import Annotated, Any, Literal, Self

from pydantic import BaseModel, ConfigDict, Field, ValidationError, model_validator

from headcam.errors import HeadcamError
from headcam.files import printable, write_bytes
from headcam.labelling.gallery import Source
from headcam.results.footage import rotation_of
from headcam.results.labels import FORMAT_VERSION, Entry, Hand, LabelFile, Mark, read_label_file
from headcam.results.tables import BOX_COLUMNS, rows_of_frame

MAX_BOXES = 200
Kind = Literal[
    "wearer_left",
    "wearer_right",
    "partner_left",
    "partner_right",
    "face",
    "head",
    "wearer",
    "partner",
]


class Box(BaseModel):
    model_config = ConfigDict(allow_inf_nan=False)
    box: tuple[float, float, float, float]
    kind: Kind | None = None
    unsure: bool = False

    @model_validator(mode="after")
    def _is_upright(self) -> Self:
        Mark(box=self.box)
        return self


class Draft(BaseModel):
    """One frame as the page holds it."""

    revision: int = 0
    boxes: Annotated[list[Box], Field(max_length=MAX_BOXES)] = []
    state: Literal["open", "done", "cannot_tell"] = "open"

    @model_validator(mode="after")
    def _is_named_if_done(self) -> Self:
        if self.state == "done" and not all(box.kind for box in self.boxes):
            raise ValueError("every box needs a name")
        return self


class Item(Entry):
    """A sampled frame. Its draft is stored only while it says more than the entry does."""

    order: int
    revision: int = 0
    cannot_tell: bool = False
    draft: list[Box] = []  # noqa: RUF012 (Pydantic copies it)

    @property
    def is_finished(self) -> bool:
        return self.cannot_tell or self.hands is not None

    def as_draft(self) -> Draft:
        if self.hands is None:
            state: Any = "cannot_tell" if self.cannot_tell else "open"
            return Draft(revision=self.revision, boxes=self.draft, state=state)
        kinds = ["_".join(filter(None, (hand.owner, hand.side))) for hand in self.hands]
        kinds += ["face" if head.face_visible else "head" for head in self.heads or []]
        boxes = [
            {"box": m.box, "kind": kind, "unsure": m.ignore}
            for m, kind in zip(self.marks, kinds, strict=True)
        ]
        return Draft.model_validate({"revision": self.revision, "boxes": boxes, "state": "done"})

    def changed_to(self, draft: Draft) -> "Item":
        hands, heads, is_done = [], [], draft.state == "done"
        for each in draft.boxes if is_done else []:
            limits = [self.width, self.height] * 2
            box = [round(min(max(v, 0), most), 1) for v, most in zip(each.box, limits, strict=True)]
            owner, _, side = (each.kind or "").partition("_")
            fields = {"box": box, "ignore": each.unsure}
            if owner in ("face", "head"):
                heads.append(Mark.model_validate(fields | {"face_visible": owner == "face"}))
            else:
                hands.append(Hand.model_validate(fields | {"owner": owner, "side": side}))
        return self.model_copy(
            update={
                "revision": self.revision + 1,
                "cannot_tell": draft.state == "cannot_tell",
                "draft": [] if is_done else draft.boxes,
                "hands": hands if is_done else None,
                "heads": heads if is_done else None,
            }
        )


class Sheet:
    """`places` has the source of each of `items`, and its row there."""

    def __init__(
        self, path: Path, sources: Sequence[Source], is_blind: bool, coder: str | None
    ) -> None:
        self.path, self.is_blind, self._lock = path, is_blind, Lock()
        self.about: dict[str, Any] = {"coder": coder, "blind": is_blind}
        stored = self._stored(coder) if path.exists() else []
        self.places = [self._place(item, sources) for item in stored]
        # A recording may have moved since, and `adapt` finds it by these paths.
        self.items = [
            item.model_copy(update=self._paths(*place))
            for item, place in zip(stored, self.places, strict=True)
        ]

    @property
    def is_finished(self) -> bool:
        return all(item.is_finished for item in self.items)

    def add(self, places: Sequence[tuple[Source, int]], most: int) -> None:
        """Those that it lacks, until it has `most`."""
        known = set(self.places)
        for place in places:
            if len(self.items) < most and place not in known:
                self.items.append(self._item(*place))
                self.places.append(place)

    def save(self) -> None:
        self._write(self.items)

    def change(self, index: int, draft: Draft) -> bool:
        """False if the draft is of an earlier revision, as a second tab's would be."""
        with self._lock:
            items = list(self.items)
            if draft.revision != items[index].revision:
                return False
            items[index] = items[index].changed_to(draft)
            self._write(items)
            self.items = items
            return True

    def _stored(self, coder: str | None) -> list[Item]:
        labels = read_label_file(self.path)
        extra = dict(labels.model_extra or {})
        try:
            stored = [*(entry.model_dump() for entry in labels.entries), *extra.pop("pending")]
            items = sorted(map(Item.model_validate, stored), key=lambda item: item.order)
            for item in items:
                item.as_draft()  # fails if it was edited into what the page cannot show
        except (KeyError, TypeError, ValidationError) as error:
            raise HeadcamError(
                f"{self.path} was not made by `headcam label`. Choose a new name with --out."
            ) from error
        if labels.blind is not self.is_blind:
            how = "blind; leave out" if labels.blind else "by correcting; add"
            raise HeadcamError(f"{self.path} was coded {how} --correct, or choose a new name.")
        if coder and labels.coder not in (None, coder):
            raise HeadcamError(
                f"{self.path} is the coding of {labels.coder!r}. Choose a new name with --out."
            )
        self.about |= extra | {"coder": coder or labels.coder}
        return items

    def _place(self, item: Item, sources: Sequence[Source]) -> tuple[Source, int]:
        column, key = (
            ("source", Path(item.file).name) if item.frame is None else ("frame", item.frame)
        )
        for source in sources:
            result = source.result
            is_same = result.run["input"]["fingerprint"] == item.fingerprint
            if is_same and rotation_of(result) == item.rotate_deg:
                row = result.frames[column].index_of(key)
                if row is not None:
                    return source, row
        raise HeadcamError(
            f"{self.path} holds a frame of {item.file} that these results lack. "
            "Name the results that it was sampled from, or choose a new name with --out."
        )

    def _item(self, source: Source, row: int) -> Item:
        result = source.result
        frame = result.frames.row(row, named=True)
        parts = [] if self.is_blind else rows_of_frame(result.parts, frame["frame"]).to_dicts()
        return Item(
            **self._paths(source, row),
            order=len(self.items),
            frame=None if source.recording.stills else frame["frame"],
            time_s=frame["time_s"],
            rotate_deg=rotation_of(result),
            fingerprint=result.run["input"]["fingerprint"],
            width=frame["width"],
            height=frame["height"],
            draft=[_predicted(part) for part in parts],
        )

    def _paths(self, source: Source, row: int) -> dict[str, Any]:
        recording = source.recording
        number, name = source.result.frames["frame", "source"].row(row)
        if recording.stills:
            file = recording.stills[number]
        else:
            named = (video for video in recording.videos if printable(video.name) == name)
            file = next(named, recording.videos[0])  # it may have been renamed
        folder = self._relative(recording.path) if recording.tracker else None
        return {"file": self._relative(file), "recording": folder}

    def _relative(self, path: Path) -> str:
        """So that a study's folder can move with its labels in it."""
        folder = self.path.resolve().parent
        if path.drive == folder.drive:
            path = Path(os.path.relpath(path, folder))
        return printable(path.as_posix())

    def _write(self, items: list[Item]) -> None:
        lists: dict[str, list[Any]] = {"entries": [], "pending": []}
        for item in items:
            fields = item.model_dump(exclude_defaults=True)
            lists["entries" if item.is_finished else "pending"].append(fields)
        labels = LabelFile.model_validate({"format_version": FORMAT_VERSION} | self.about | lists)
        write_bytes(self.path, labels.model_dump_json(exclude_defaults=True).encode())


def _predicted(part: dict[str, Any]) -> Box:
    hand = f"{part['owner']}_{part['part'].removesuffix('_hand')}"
    kind = ("face" if part["face_visible"] else "head") if part["part"] == "head" else hand
    return Box.model_validate({"box": [part[corner] for corner in BOX_COLUMNS], "kind": kind})
