"""Bends a body: legs and trunk by angles, arms by where the wrists should be."""

from dataclasses import dataclass

import numpy as np

from headcam.training.render.bodies import Bodies
from headcam.training.render.motion import axes, heading, turn, unit

SIDES = (("L", 1), ("R", -1))


@dataclass(frozen=True, eq=False)
class Arm:
    wrist_m: np.ndarray
    elbow_out: float  # 0 hangs down, 1 points half sideways
    pronation_deg: float  # 0 has the thumb up, 90 the palm down
    flex_deg: float
    deviation_deg: float
    curls_deg: np.ndarray  # thumb first
    fan_deg: float


class Skeleton:
    """A body's joints, as each bone's rotation from rest moves them."""

    def __init__(self, bodies: Bodies, index: int, scale: float) -> None:
        self.bodies = bodies
        self.rest_m = bodies.joints_m[index].astype(float) * scale
        self.turns: dict[int, np.ndarray] = {}  # in the world; other bones follow their parent
        self.hips_m = np.zeros(3)

    def rest(self, name: str) -> np.ndarray:
        return np.asarray(self.rest_m[self.bodies.bone(name)])

    def set(self, name: str, rotation: np.ndarray) -> None:
        self.turns[self.bodies.bone(name)] = rotation

    def solved(self) -> tuple[np.ndarray, np.ndarray]:
        """The rotation and position of every bone."""
        rotations, places = np.empty((len(self.rest_m), 3, 3)), np.empty_like(self.rest_m)
        rotations[0], places[0] = self.turns[0], self.hips_m
        for bone, parent in enumerate(self.bodies.parents[1:], start=1):
            rotations[bone] = self.turns.get(bone, rotations[parent])
            offset = self.rest_m[bone] - self.rest_m[parent]
            places[bone] = places[parent] + rotations[parent] @ offset
        return rotations, places

    def place(self, name: str) -> np.ndarray:
        return np.asarray(self.solved()[1][self.bodies.bone(name)])

    def skinned(self, rest_vertices_m: np.ndarray) -> np.ndarray:
        rotations, places = self.solved()
        shifts = places - np.einsum("bij,bj->bi", rotations, self.rest_m)
        per_bone = np.concatenate([rotations, shifts[..., None]], axis=2).reshape(-1, 12)
        blend = (self.bodies.weights @ per_bone.astype(np.float32)).reshape(-1, 3, 4)
        return np.asarray(np.einsum("vij,vj->vi", blend[..., :3], rest_vertices_m) + blend[..., 3])

    def stand(self, facing_deg: float, lean_deg: float, legs_deg: np.ndarray) -> None:
        """`legs_deg` has a row per leg: hip raised, knee bent, thigh spread."""
        self.set("root", heading(facing_deg, 0))
        for share, name in ((0.5, "spine05"), (0.75, "spine03"), (1.0, "spine02")):
            self.set(name, heading(facing_deg, lean_deg * share))
        for (side, sign), (hip, knee, spread) in zip(SIDES, legs_deg, strict=True):
            self.set(f"upperleg01.{side}", heading(facing_deg + sign * spread, -hip))
            self.set(f"lowerleg01.{side}", heading(facing_deg + sign * spread, knee - hip))

    def reach(self, side: str, sign: int, arm: Arm) -> None:
        names = [f"{bone}.{side}" for bone in ("upperarm01", "lowerarm01", "wrist")]
        rest_upper, rest_fore = np.diff([self.rest(name) for name in names], axis=0)
        upper_m, fore_m = np.linalg.norm([rest_upper, rest_fore], axis=1)
        shoulder = self.place(names[0])
        towards = unit(arm.wrist_m - shoulder)
        span_m = np.clip(
            np.linalg.norm(arm.wrist_m - shoulder), 0.4 * upper_m, 0.995 * (upper_m + fore_m)
        )
        along_m = (upper_m**2 - fore_m**2 + span_m**2) / (2 * span_m)
        elbow_hint = self.turns[0] @ np.array([sign * arm.elbow_out, 0.35, -1])
        bend = axes(towards, elbow_hint)[:, 1]
        upper = towards * along_m + bend * np.sqrt(max(upper_m**2 - along_m**2, 1e-6))
        fore = towards * span_m - upper
        hinge, rest_hinge = np.cross(upper, fore), np.cross(rest_upper, rest_fore)
        self.set(names[0], axes(upper, hinge) @ axes(rest_upper, rest_hinge).T)
        forearm = axes(fore, hinge) @ axes(rest_fore, rest_hinge).T
        # Spreading the twist keeps the wrist from pinching like a sweet wrapper.
        for share, bone in ((0.2, "lowerarm01"), (0.65, "lowerarm02"), (1.0, "wrist")):
            twisted = turn(unit(fore), sign * arm.pronation_deg * share) @ forearm
            self.set(f"{bone}.{side}", twisted)
        self._shape_hand(side, sign, arm, twisted)

    def rest_hand_axes(self, side: str, sign: int) -> np.ndarray:
        """Columns: along the fingers, out of the palm, and the axis that they curl about."""
        index, little = (
            self.rest(f"finger{k}-1.{side}") - self.rest(f"wrist.{side}") for k in "25"
        )
        return axes(index + little, -sign * np.cross(index, little))

    def _shape_hand(self, side: str, sign: int, arm: Arm, forearm: np.ndarray) -> None:
        along, palm, across = self.rest_hand_axes(side, sign).T
        hand = forearm @ turn(across, arm.flex_deg) @ turn(palm, arm.deviation_deg)
        self.set(f"wrist.{side}", hand)
        for finger, curl_deg in enumerate(arm.curls_deg, start=1):
            if finger == 1:
                rotation = hand @ turn(along, sign * 0.4 * curl_deg)
                axis, shares = unit(0.5 * across + sign * palm), (0.25, 0.4, 0.6)
            else:
                rotation = hand @ turn(palm, sign * (finger - 3.3) * (arm.fan_deg - 6))
                axis, shares = across, (0.85, 1.1, 0.7)
            for joint, share in enumerate(shares, start=1):
                rotation = rotation @ turn(axis, curl_deg * share)
                self.set(f"finger{finger}-{joint}.{side}", rotation)

    def grip(self, side: str, sign: int) -> tuple[np.ndarray, np.ndarray]:
        """The axes of the hand, and the middle of what it would hold."""
        frame = self.turns[self.bodies.bone(f"wrist.{side}")] @ self.rest_hand_axes(side, sign)
        return frame, self.place(f"finger3-1.{side}") + frame @ [0.015, 0.035, 0]
