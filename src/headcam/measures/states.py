"""Everything that is measured as being so or not, and the spans in which it is."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
import polars as pl

from headcam.measures.facing import WEARER, faced, faces_wearer, floor_holders
from headcam.measures.gaze import Target, sample_steps
from headcam.measures.spans import Steps
from headcam.recording.lens import Lens


@dataclass(frozen=True)
class State:
    label: str
    owner: str | None
    part: str | None
    by_person: bool = False  # measured for each partner too
    needs_pose: bool = False
    is_gaze: bool = False


STATES = {
    "face": State("A face", "partner", "face", by_person=True, needs_pose=True),
    "head": State("A head", "partner", "head", by_person=True),
    "two_heads": State("Two heads or more", "partner", "head"),
    "hand": State("Any hand", None, "hand"),
    "wearer_hand": State("Either of the wearer's hands", "wearer", "hand"),
    "wearer_left_hand": State("The wearer's left hand", "wearer", "left_hand"),
    "wearer_right_hand": State("The wearer's right hand", "wearer", "right_hand"),
    "wearer_both_hands": State("Both the wearer's hands", "wearer", "both_hands"),
    "partner_hand": State("A partner's hand", "partner", "hand", by_person=True),
    "partner_left_hand": State("A partner's left hand", "partner", "left_hand", by_person=True),
    "partner_right_hand": State("A partner's right hand", "partner", "right_hand", by_person=True),
    "face_and_hand": State("A face and any hand", None, None, needs_pose=True),
    "face_and_wearer_hand": State("A face and the wearer's hand", None, None, needs_pose=True),
    "face_and_partner_hand": State("A face and a partner's hand", None, None, needs_pose=True),
    "facing_wearer": State("Facing the wearer", "partner", "head", True, needs_pose=True),
    "faced_by_partner": State("Faced by another partner", "partner", "head", True, needs_pose=True),
    "floor": State("A partner is faced by most", "partner", "head", True, needs_pose=True),
    "wearer_floor": State("The wearer is faced by most", "wearer", None, needs_pose=True),
    "gaze_on_head": State("Gaze on a head", "partner", "head", by_person=True, is_gaze=True),
    "gaze_on_face": State("Gaze on a face", "partner", "face", by_person=True, is_gaze=True),
    "gaze_on_facing_head": State(
        "Gaze on one who faces back", "partner", "head", True, is_gaze=True
    ),
    "gaze_on_partner_hand": State(
        "Gaze on a partner's hand", "partner", "hand", True, is_gaze=True
    ),
    "gaze_on_wearer_hand": State("Gaze on the wearer's hand", "wearer", "hand", is_gaze=True),
    "gaze_on_nothing": State("Gaze on none of these", None, None, is_gaze=True),
}
IS_HEAD, IS_WEARERS = pl.col("part") == "head", pl.col("owner") == "wearer"
# The states that one row of the parts table can make so.
OF_A_PART = {
    "face": pl.col("face_visible"),
    "head": IS_HEAD,
    "hand": ~IS_HEAD,
    "wearer_hand": IS_WEARERS,
    "partner_hand": ~IS_HEAD & ~IS_WEARERS,
    **{
        f"{owner}_{part}": (pl.col("owner") == owner) & (pl.col("part") == part)
        for owner in ("wearer", "partner")
        for part in ("left_hand", "right_hand")
    },
}
TOGETHER = {
    "wearer_both_hands": ("wearer_left_hand", "wearer_right_hand"),
    **{f"face_and_{hand}": ("face", hand) for hand in ("hand", "wearer_hand", "partner_hand")},
}
OF_A_SAMPLE = {
    "gaze_on_head": IS_HEAD,
    "gaze_on_face": pl.col("on_face"),
    "gaze_on_facing_head": pl.col("facing_wearer"),
    "gaze_on_partner_hand": OF_A_PART["partner_hand"],
    "gaze_on_wearer_hand": IS_WEARERS,
    "gaze_on_nothing": pl.col("target") == Target.NOTHING.value,
}


def frame_spans(
    frames: pl.DataFrame, parts: pl.DataFrame, steps: Steps, lens: Lens, facing_deg: float
) -> Iterator[pl.DataFrame]:
    """`parts` has the `row` of each one's frame."""
    rows_of = {}
    for what, is_so in (OF_A_PART | {"facing_wearer": faces_wearer(facing_deg)}).items():
        rows_of[what] = (chosen := parts.filter(is_so)["row", "person"])["row"].to_numpy()
        yield from _spans(steps, what, chosen)
    for what, (one, other) in TOGETHER.items():
        yield steps.spans(what, rows_of[one][np.isin(rows_of[one], rows_of[other], kind="table")])

    heads = parts.filter(IS_HEAD).filter(pl.col("row").is_duplicated())
    rows = heads["row"].to_numpy()
    yield steps.spans("two_heads", rows)
    target = faced(heads, frames["width", "height"][rows].to_numpy(), lens, facing_deg)
    yield from _spans(steps, "faced_by_partner", heads["row", "person"][target[target >= 0]])
    row, holder = floor_holders(rows, target)["frame", "target"].to_numpy().T
    yield from _spans(steps, "floor", heads["row", "person"][holder[holder != WEARER]])
    yield steps.spans("wearer_floor", row[holder == WEARER])


def gaze_spans(gaze: pl.DataFrame) -> Iterator[pl.DataFrame]:
    steps, rows = sample_steps(gaze), gaze.lazy().with_columns(row=pl.int_range(pl.len()))
    for what, is_so in OF_A_SAMPLE.items():
        yield from _spans(steps, what, rows.filter(is_so).select("row", "person").collect())


def _spans(steps: Steps, what: str, chosen: pl.DataFrame) -> Iterator[pl.DataFrame]:
    yield steps.spans(what, chosen["row"].to_numpy())
    if STATES[what].by_person:
        yield steps.spans(what, *chosen.drop_nulls().to_numpy().T)
