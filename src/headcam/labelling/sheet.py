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
from headcam.labelling.sampling import Choice
from headcam.recording.inputs import Recording
from headcam.results.labels import FORMAT_VERSION, Entry, Hand, LabelFile, Mark, read_label_file
from headcam.results.storage import Result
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
    def __init__(self, path: Path, is_blind: bool, coder: str | None) -> None:
        self.path, self.is_blind, self._lock = path, is_blind, Lock()
        self.items: list[Item] = []
        self._about: dict[str, Any] = {"coder": coder, "blind": is_blind}
        if path.exists():
            self._resume(coder)

    def _resume(self, coder: str | None) -> None:
        labels = read_label_file(self.path)
        extra = dict(labels.model_extra or {})
        try:
            stored = [*(entry.model_dump() for entry in labels.entries), *extra.pop("pending")]
            self.items = sorted(map(Item.model_validate, stored), key=lambda item: item.order)
            list(
                map(Item.as_draft, self.items)
            )  # fails if they were edited into what it cannot show
        except (KeyError, TypeError, ValidationError) as error:
            raise HeadcamError(
                f"{self.path} was not made by `headcam label`. Choose a new name."
            ) from error
        if labels.blind is not self.is_blind:
            how = "blind; leave out" if labels.blind else "by correcting; add"
            raise HeadcamError(f"{self.path} was coded {how} --correct, or choose a new name.")
        if coder and labels.coder not in (None, coder):
            raise HeadcamError(f"{self.path} is the coding of {labels.coder!r}. Choose a new name.")
        self._about |= extra | {"coder": coder or labels.coder}

    def add(
        self,
        choices: Sequence[Choice],
        results: Sequence[Result],
        recordings: Sequence[Recording],
        most: int,
    ) -> None:
        """Those that it lacks, until it has `most`."""
        known = {(item.fingerprint, item.file.rsplit("/")[-1], item.frame) for item in self.items}
        for number, row in choices:
            item = self._item(results[number], recordings[number], row)
            if (
                len(self.items) < most
                and (item.fingerprint, item.file.rsplit("/")[-1], item.frame) not in known
            ):
                self.items.append(item)
        self._write(self.items)

    def change(self, index: int, draft: Draft) -> bool:
        """False if the draft is of an earlier revision, as a second tab's would be."""
        with self._lock:
            if draft.revision != self.items[index].revision:
                return False
            items = [
                *self.items[:index],
                self.items[index].changed_to(draft),
                *self.items[index + 1 :],
            ]
            self._write(items)
            self.items = items
            return True

    def _item(self, result: Result, recording: Recording, row: int) -> Item:
        frame = result.frames.row(row, named=True)
        files = recording.stills or recording.videos
        file = (
            files[frame["frame"]]
            if recording.stills
            else next(f for f in files if printable(f.name) == frame["source"])
        )
        parts = (
            []
            if self.is_blind
            else rows_of_frame(result.parts, frame["frame"]).iter_rows(named=True)
        )
        return Item(
            order=len(self.items),
            file=self._relative(file),
            frame=None if recording.stills else frame["frame"],
            time_s=frame["time_s"],
            recording=self._relative(recording.path) if recording.tracker else None,
            rotate_deg=result.run["settings"].get("rotate_deg", 0),
            fingerprint=result.run["input"]["fingerprint"],
            width=frame["width"],
            height=frame["height"],
            draft=[_predicted(part) for part in parts],
        )

    def _relative(self, path: Path) -> str:
        """So that a study's folder can move with its labels in it."""
        folder = self.path.resolve().parent
        return printable(
            Path(os.path.relpath(path, folder) if path.drive == folder.drive else path).as_posix()
        )

    def _write(self, items: list[Item]) -> None:
        finished, pending = (
            [item.model_dump(exclude_defaults=True) for item in items if item.is_finished == wanted]
            for wanted in (True, False)
        )
        fields = {
            "format_version": FORMAT_VERSION,
            **self._about,
            "entries": finished,
            "pending": pending,
        }
        write_bytes(
            self.path,
            LabelFile.model_validate(fields).model_dump_json(exclude_defaults=True).encode(),
        )


def _predicted(part: dict[str, Any]) -> Box:
    hand = f"{part['owner']}_{part['part'].removesuffix('_hand')}"
    kind = ("face" if part["face_visible"] else "head") if part["part"] == "head" else hand
    return Box.model_validate({"box": [part[corner] for corner in BOX_COLUMNS], "kind": kind})
