"""The kinds of scene that users film, and how often each is drawn."""

from dataclasses import dataclass
from enum import Enum, auto

import numpy as np

from headcam.training.render.raster import Lens


class Mount(Enum):
    FOREHEAD = auto()
    GLASSES = auto()
    CHEST = auto()


class Stance(Enum):
    """Where the first partner is. Any others are spread around the table or the room."""

    OPPOSITE = auto()
    LEANING_IN = auto()
    BESIDE = auto()
    BEHIND = auto()


@dataclass(frozen=True)
class Setup:
    lens: Lens
    partners: int
    stance: Stance = Stance.OPPOSITE
    mount: Mount = Mount.GLASSES
    steep: bool = False  # looking down at one's own work, not across at others
    table: bool = True
    round_image: bool = False
    wearer_scale: float = 1.0  # about 0.55 gives a toddler's height and reach
    exposure: float = 1.0
    shutter_s: float = 0.0
    # Given these, everyone looks alike in that respect and the scene is otherwise the same.
    skin_tone: float | None = None  # from 0, the lightest, to 1
    gloved: bool | None = None
    long_sleeves: bool = False


def random_lens(kind: str, rng: np.random.Generator) -> Lens:
    size_px = (448, 252) if rng.random() < 0.75 else (400, 300)
    return {
        "narrow": Lens(*size_px, rng.uniform(50, 85), 1.0),
        "wide": Lens(*size_px, rng.uniform(85, 125), rng.uniform(0.3, 0.9)),
        "fisheye": Lens(340, 340, rng.uniform(105, 150), rng.uniform(0.05, 0.5)),
    }[kind]


def random_setup(rng: np.random.Generator) -> Setup:
    toddler = rng.random() < 0.2
    group_odds = (
        [0.15, 0.7, 0.15, 0, 0, 0] if toddler else np.array([0.26, 0.33, 0.14, 0.13, 0.09, 0.05])
    )
    partners = int(rng.choice(6, p=group_odds))
    stance = list(Stance)[
        rng.choice(4, p=[0.2, 0.45, 0.15, 0.2] if toddler else [0.68, 0.12, 0.14, 0.06])
    ]
    kind = str(rng.choice(["narrow", "wide", "fisheye"], p=[0.22, 0.4, 0.38]))
    faces_someone = partners > 0 and stance in (Stance.OPPOSITE, Stance.LEANING_IN)
    steep = rng.random() < (0.12 if faces_someone else 0.65)
    dim = rng.random() < 0.12
    return Setup(
        random_lens(kind, rng),
        partners,
        stance,
        list(Mount)[rng.choice(3, p=[0.5, 0.5, 0] if steep else [0.4, 0.45, 0.15])],
        steep,
        table=rng.random() < (0.35 if toddler else 0.68),
        round_image=kind == "fisheye" and rng.random() < 0.8,
        wearer_scale=rng.uniform(0.45, 0.68) if toddler else 1.0,
        exposure=rng.uniform(0.35, 0.7) if dim else 1.0,
        shutter_s=rng.uniform(0, 1 / 25 if dim else 1 / 60),
    )
