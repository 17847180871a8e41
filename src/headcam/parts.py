"""The five parts of a first-person scene."""

from enum import IntEnum


class Part(IntEnum):
    """A column of every per-part array. Left and right are the person's own."""

    WEARER_LEFT = 0
    WEARER_RIGHT = 1
    PARTNER_LEFT = 2
    PARTNER_RIGHT = 3
    HEAD = 4

    @property
    def owner(self) -> str:
        return "wearer" if self < Part.PARTNER_LEFT else "partner"

    @property
    def side(self) -> str | None:
        return None if self is Part.HEAD else ("left", "right")[self % 2]

    @property
    def column_value(self) -> str:
        """The name in the `part` column of `parts.parquet`."""
        return f"{self.side}_hand" if self.side else "head"


HANDS = tuple(Part)[: Part.HEAD]

# What each part becomes in a mirror image.
MIRRORED = [Part.WEARER_RIGHT, Part.WEARER_LEFT, Part.PARTNER_RIGHT, Part.PARTNER_LEFT, Part.HEAD]
