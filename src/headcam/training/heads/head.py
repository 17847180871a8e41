"""One head in a picture, with what is known of its pose."""

from dataclasses import dataclass

import numpy as np

from headcam.angles import angles_deg, rotations
from headcam.boxes import Floats, centres, sizes
from headcam.results.labels import Entry, Mark
from headcam.results.tables import ANGLE_COLUMNS
from headcam.vision.crops import warped

PORTRAIT_PX, PORTRAIT_HEAD_SIZES = 224, 2.0


@dataclass(frozen=True, eq=False)
class Head:
    file: str
    box_px: Floats  # hair included, as the detector would draw it
    rotation: Floats
    face_box_px: Floats | None = None
    face_visible: bool | None = None

    @classmethod
    def of(cls, entry: Entry, mark: Mark) -> "Head":
        extra = mark.model_extra or {}
        rotation = rotations(np.array([extra.get(key, 0) for key in ANGLE_COLUMNS]))
        face_box = np.array(extra["face_box"]) if "face_box" in extra else None
        return cls(entry.file, np.array(mark.box), rotation, face_box, mark.face_visible)

    def entry(self, size_px: int) -> Entry:
        fields = dict(zip(ANGLE_COLUMNS, angles_deg(self.rotation).round(2).tolist(), strict=True))
        for key, box in (("box", self.box_px), ("face_box", self.face_box_px)):
            fields[key] = None if box is None else box.round(1).tolist()
        mark = Mark.model_validate(fields | {"face_visible": self.face_visible})
        return Entry(file=self.file, width=size_px, height=size_px, heads=[mark])


def portrait(picture: np.ndarray, box_px: Floats) -> tuple[np.ndarray, Floats]:
    """A small square around a head, which is far quicker to read, and the head's box in it."""
    scale = PORTRAIT_PX / (PORTRAIT_HEAD_SIZES * sizes(box_px).max())
    shift = PORTRAIT_PX / 2 - scale * centres(box_px)
    warp = np.column_stack([scale * np.eye(2), shift])
    return warped(picture, warp, (PORTRAIT_PX,) * 2), scale * box_px + np.tile(shift, 2)
