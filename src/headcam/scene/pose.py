"""One head's pose over time: a class from the paper's Markov model, and steady angles."""

from dataclasses import dataclass

import numpy as np

from headcam.angles import angles_deg, between_deg, nearest_rotations, wrapped_deg
from headcam.boxes import Floats
from headcam.scene import hmm

# The paper's five classes, and one for facing away, which closes the ring.
YAW_CLASSES = np.array([-75, -45, 0, 45, 75, np.nan])
EDGES_DEG = np.array([-105, -60, -22.5, 22.5, 60, 105, 255])
_APART = np.abs(np.arange(len(YAW_CLASSES))[:, None] - np.arange(len(YAW_CLASSES)))
IS_NEIGHBOUR = np.isin(_APART, (1, len(YAW_CLASSES) - 1))
RATES_PER_S = np.where(IS_NEIGHBOUR, 0.4, 0.01)
# The paper's own model has no class for facing away, and a track is frontal just before it starts.
PAPERS_RATES_PER_S, FRONTAL, LEAD_IN_S = RATES_PER_S[:-1, :-1], 2, 0.1
# Yaw errs as a logistic distribution whose scale is this share of the expected error, but now and
# then it is anywhere.
YAW_SCALE_SHARE, ANYWHERE_SHARE = 0.5, 0.01
# Angles follow a straight line through the readings around them that agree with them.
SMOOTHING_S, NEIGHBOURS, AGREEING_ERRORS = 0.22, 5, 2.0


@dataclass(frozen=True, eq=False)
class Readings:
    """`HeadReading`s as columns."""

    rotation: Floats
    error_deg: Floats
    face_log_odds: Floats
    face_box: Floats
    class_chances: Floats

    def __getitem__(self, keep: np.ndarray) -> "Readings":
        return Readings(*(column[keep] for column in vars(self).values()))


@dataclass(frozen=True, eq=False)
class Poses:
    """NaN stands for unknown."""

    angles_deg: Floats
    yaw_class: Floats
    error_deg: Floats
    face_visible: Floats  # 0 or 1
    face_box: Floats  # in shares of the head's box

    @classmethod
    def unknown(cls, count: int) -> "Poses":
        return cls(*(np.full((count, *shape), np.nan) for shape in [(3,), (), (), (), (4,)]))

    def __setitem__(self, rows: np.ndarray, poses: "Poses") -> None:
        for name, column in vars(self).items():
            column[rows] = getattr(poses, name)


def class_numbers(yaw_deg: Floats) -> np.ndarray:
    """Places in `YAW_CLASSES`."""
    return (np.searchsorted(EDGES_DEG, wrapped_deg(yaw_deg)) - 1) % len(YAW_CLASSES)


def class_probabilities(readings: Readings) -> Floats:
    yaw_deg, pitch_deg, _ = angles_deg(readings.rotation).T
    # Looking straight up or down, a small turn is a great change of yaw.
    scale_deg = YAW_SCALE_SHARE * readings.error_deg / np.cos(np.radians(pitch_deg)).clip(0.3)
    edges_deg = EDGES_DEG + 360 * np.arange(-2, 2)[:, None, None] - yaw_deg[:, None]
    mass = np.diff(np.tanh(edges_deg / scale_deg[:, None] / 2), axis=2).sum(axis=0)
    mass /= mass.sum(axis=1, keepdims=True)
    return (1 - ANYWHERE_SHARE) * mass + ANYWHERE_SHARE / len(YAW_CLASSES)


def poses_over_time(readings: Readings, read_s: Floats, wanted_s: Floats) -> Poses:
    """The poses at `wanted_s` of a head that was read at `read_s`."""

    def at_wanted(values: Floats) -> Floats:
        columns = [np.interp(wanted_s, read_s, c) for c in values.reshape(len(read_s), -1).T]
        return np.column_stack(columns).reshape(len(wanted_s), *values.shape[1:])

    near, nearness = _neighbourhoods(read_s)
    shares = _line_shares(readings, read_s, near, nearness)
    rotation = at_wanted(np.einsum("tn,tnij->tij", shares, readings.rotation[near]))
    angles = angles_deg(nearest_rotations(rotation))
    if len(read_s) > 1:
        belief = hmm.posterior(RATES_PER_S, read_s, class_probabilities(readings)).smoothed
        # Between readings the angle knows better when an edge was crossed.
        either = belief.argmax(axis=1)[_either_side(read_s, wanted_s)]
        options = np.column_stack([_into_class(angles[:, 0], side) for side in either.T])
        best = np.abs(wrapped_deg(options - angles[:, :1])).argmin(axis=1)
        angles[:, 0] = options[np.arange(len(best)), best]
    else:
        angles[:, 0] = _into_class(angles[:, 0], class_numbers(angles[:, 0]))
    yaw_class = YAW_CLASSES[class_numbers(angles[:, 0])]

    weights = nearness**4 / (nearness**4).sum(axis=1, keepdims=True)

    def steadied(values: Floats) -> Floats:
        return at_wanted(np.einsum("tn,tn...->t...", weights, values[near]))

    is_face = (steadied(readings.face_log_odds) > 0) & np.isfinite(yaw_class)
    face_box = np.where(is_face[:, None], steadied(readings.face_box), np.nan)
    return Poses(angles, yaw_class, steadied(readings.error_deg), is_face.astype(float), face_box)


def classes_over_time(readings: Readings, read_s: Floats) -> Poses:
    """The paper's filtered classes, for readings that have nothing else. Yaw is its class."""
    belief = readings.class_chances
    if len(read_s) > 1:
        start = hmm.transitions(PAPERS_RATES_PER_S, np.array([LEAD_IN_S]))[0, FRONTAL]
        belief = hmm.posterior(PAPERS_RATES_PER_S, read_s, belief, start).filtered
    poses = Poses.unknown(len(read_s))
    poses.angles_deg[:, 0] = poses.yaw_class[:] = YAW_CLASSES[belief.argmax(axis=1)]
    poses.face_visible[:], poses.face_box[:] = 1, readings.face_box
    return poses


def _either_side(read_s: Floats, wanted_s: Floats) -> np.ndarray:
    """The readings before and after each time; one reading twice if it falls on that time."""
    before, after = (
        np.searchsorted(read_s, wanted_s, "right") - 1,
        np.searchsorted(read_s, wanted_s),
    )
    return np.column_stack([before, after]).clip(0, len(read_s) - 1)


def _into_class(yaw_deg: Floats, classes: np.ndarray) -> Floats:
    """The nearest yaw that lies in each class, also once it is rounded."""
    middle = (EDGES_DEG[classes] + EDGES_DEG[classes + 1]) / 2
    reach = EDGES_DEG[classes + 1] - middle - 0.1
    return wrapped_deg(middle + wrapped_deg(yaw_deg - middle).clip(-reach, reach))


def _neighbourhoods(read_s: Floats) -> tuple[np.ndarray, Floats]:
    near = np.arange(len(read_s))[:, None] + np.arange(-NEIGHBOURS, NEIGHBOURS + 1)
    inside = near.clip(0, len(read_s) - 1)
    gap_s = read_s[inside] - read_s[:, None]
    return inside, np.exp(-0.5 * (gap_s / SMOOTHING_S) ** 2) * (near == inside)


def _line_shares(readings: Readings, read_s: Floats, near: np.ndarray, nearness: Floats) -> Floats:
    """What each neighbour adds to the value of a weighted line at the middle one's time.

    A line has no lag in a steady turn. Neighbours count if they agree with the median of the
    middle three, which drops a stray reading and keeps a sudden turn sharp.
    """
    weights, three = nearness / readings.error_deg[near] ** 2, slice(NEIGHBOURS - 1, NEIGHBOURS + 2)
    turns = readings.rotation[near]
    apart_deg = between_deg(turns[:, three, None], turns[:, None])
    cost = (apart_deg[:, :, three] * weights[:, None, three]).sum(axis=2)
    off_deg = apart_deg[np.arange(len(near)), cost.argmin(axis=1)]
    weights *= np.exp(-0.5 * (off_deg / (AGREEING_ERRORS * readings.error_deg[near])) ** 2) + 1e-9
    weights /= weights.sum(axis=1, keepdims=True)
    gap_s = read_s[near] - read_s[:, None]
    mean_s = (weights * gap_s).sum(axis=1, keepdims=True)
    variance = (weights * (gap_s - mean_s) ** 2).sum(axis=1, keepdims=True) + 1e-3
    return weights * (1 - mean_s * (gap_s - mean_s) / variance)
