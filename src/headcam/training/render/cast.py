"""The people of a scene: where they are, where the camera looks, and what their hands do."""

from functools import partial

import numpy as np

from headcam.training.render.bodies import Bodies
from headcam.training.render.motion import Drift, X, Y, Z, heading, unit
from headcam.training.render.person import ON_FLOOR, SEATED, STANDING, Person, Posture
from headcam.training.render.pose import SIDES
from headcam.training.render.setup import Mount, Setup, Stance
from headcam.training.render.textures import Textures

# Columns: right, down and forward for a camera that faces -Y.
CAMERA_AXES = np.stack([-X, -Z, -Y], axis=1)
# Where a partner's left wrist may be, as left, ahead and up from the neck, and how often it is
# there at a table and away from one.
WRIST_PLACES = {
    "working": ((0.14, 0.36, -0.42), 0.6, 0.28),
    "gesturing": ((0.2, 0.3, -0.2), 0.17, 0.24),
    "at the chin": ((0.05, 0.17, -0.08), 0.08, 0.06),
    "before the face": ((0.06, 0.2, 0.03), 0.07, 0.07),
    "hanging": ((0.26, 0.03, -0.6), 0.08, 0.35),
}
CLASPED_M, CROSSED_M = (0.05, 0.32, -0.35), (-0.1, 0.27, -0.36)


class Cast:
    """The wearer stands at the origin, facing -Y."""

    def __init__(
        self, bodies: Bodies, setup: Setup, textures: Textures, rng: np.random.Generator
    ) -> None:
        self.setup, self.rng = setup, rng
        self._person = partial(
            Person,
            bodies,
            textures=textures,
            rng=rng,
            tone=setup.skin_tone,
            gloved=setup.gloved,
            long_sleeves=setup.long_sleeves,
        )
        postures = [SEATED, STANDING] if setup.table else [STANDING, STANDING, SEATED, ON_FLOOR]
        self.wearer = wearer = self._person(
            0,
            place_m=np.zeros(2),
            facing_deg=0,
            posture=postures[rng.integers(len(postures))],
            lean_deg=rng.uniform(0, 18),
            scale=setup.wearer_scale,
        )
        turn_deg = min(setup.lens.fov_deg / 6, 14)
        down_deg = rng.uniform(42, 84) if setup.steep else rng.uniform(5, 36)
        wearer.head_deg = Drift([0, down_deg, 0], [turn_deg, 5, 5], rng, 0.3)
        above_m = rng.uniform(0.04, 0.1) if setup.mount is Mount.FOREHEAD else 0.01
        self.mount_m = np.array([rng.normal(0, 0.03), -0.035, above_m]) * setup.wearer_scale
        self.table_m = wearer.in_own_axes(0, 0, -rng.uniform(0.3, 0.52))[2] if setup.table else 0.0
        self.table_size_m = rng.uniform([0.8, 0.55], [1.9, 1.3]) * setup.table * wearer.scale
        self.middle_m = np.array(
            [rng.normal(0, 0.1), -0.22 * wearer.scale - self.table_size_m[1] / 2, self.table_m]
        )
        self.people = [wearer]
        is_near = setup.partners > 0 and setup.stance is not Stance.OPPOSITE
        for number in range(1, setup.partners + 1):
            self.people.append(self._near() if is_near and number == 1 else self._around(number))
        in_front = setup.partners and setup.stance in (Stance.OPPOSITE, Stance.LEANING_IN)
        if in_front and not setup.steep and rng.random() < 0.85:
            self._look_at(self.people[1])
        self._place_wearers_hands()
        if is_near:
            self._reach_into_view(self.people[1])
        if setup.partners and rng.random() < 0.25:
            self._pass_something(self.people[1])

    def camera(self, time_s: float) -> tuple[np.ndarray, np.ndarray]:
        """Its axes and its place."""
        gaze = heading(*self.wearer.head_deg(time_s))
        if self.setup.mount is Mount.CHEST:
            return gaze @ CAMERA_AXES, self.wearer.in_own_axes(0, 0.2, -0.12)
        return gaze @ CAMERA_AXES, self.wearer.between_eyes_m() + gaze @ self.mount_m

    def _look_at(self, partner: Person) -> None:
        # Aiming as low as the waist cuts the head off, as a child's camera so often does.
        aim_m = partner.in_own_axes(0, 0.1, self.rng.uniform(-0.4, 0.1))
        x, y, z = aim_m - self.camera(0.0)[1]
        left_deg, down_deg = np.degrees([np.arctan2(x, -y), np.arctan2(-z, np.hypot(x, y))])
        self.wearer.head_deg.middle = np.array([np.clip(0.8 * left_deg, -45, 45), down_deg, 0])

    def _in_view(self, across_down: np.ndarray, distance_m: float) -> np.ndarray:
        camera_axes, camera_m = self.camera(0.0)
        return np.asarray(camera_m + camera_axes @ self.setup.lens.ray(*across_down) * distance_m)

    def _place_wearers_hands(self) -> None:
        rng, wearer = self.rng, self.wearer
        # How far apart the hands are: crossed, together or each on its own side.
        apart = rng.choice([-0.7, 0.0, 1.0], p=[0.07, 0.33, 0.6])
        aims = rng.normal([0, 0.2 if self.setup.steep else 0.55], [0.18, 0.3]) + apart * np.array(
            [[-sign * rng.normal(0.3, 0.22), rng.normal(0, 0.22)] for _, sign in SIDES]
        )
        reach_m = rng.triangular(0.3, 0.62, 0.78) * wearer.scale
        for i, (_, sign) in enumerate(SIDES):
            if rng.random() < 0.2:
                wearer.wrists_m[i] = Drift(wearer.in_own_axes(sign * 0.28, 0.05, -0.62), 0.04, rng)
                continue
            # The fingers reach the aim, so the wrist stops short of it.
            short_m = np.array([sign * (0.02 if apart else 0.075), 0.08, 0.05 * i * (apart < 0)])
            wrist = self._in_view(aims[i], reach_m) + short_m * wearer.scale
            wrist[1] = min(wrist[1], wearer.in_own_axes(0, 0.2, 0)[1])
            wearer.wrists_m[i] = Drift(wrist, (0.05 if apart else 0.02) * wearer.scale, rng)
            wearer.lowest_wrists_m[i] = self.table_m + 0.05 * wearer.scale

    def _around(self, number: int) -> Person:
        rng = self.rng
        for _ in range(20):
            bearing_deg = rng.normal(0, 25 if self.setup.partners == 1 else 55)
            outwards = heading(bearing_deg, 0) @ -Y
            to_edge_m = np.min(self.table_size_m / 2 / (np.abs(outwards[:2]) + 1e-6))
            gap_m = rng.uniform(0.15, 0.45) if rng.random() < 0.7 else rng.uniform(0.5, 2.6)
            place = self.middle_m + outwards * (max(to_edge_m, 0.35) + gap_m)
            if all(np.linalg.norm((p.skeleton.hips_m - place)[:2]) > 0.55 for p in self.people):
                break
        at_table = self.setup.table and gap_m < 0.5
        odds = np.array([1.0, 0.2, 0] if at_table and self.table_m < 0.9 else [0.4, 1.0, 0.2])
        person = self._person(
            number,
            place_m=place,
            facing_deg=bearing_deg + 180 + rng.normal(0, 15 if gap_m < 0.5 else 90),
            posture=[SEATED, STANDING, ON_FLOOR][rng.choice(3, p=odds / odds.sum())],
            lean_deg=rng.uniform(0, 32 if gap_m < 0.5 else 12),
        )
        self._place_partners_hands(person, at_table)
        return person

    def _near(self) -> Person:
        rng, hand = self.rng, self.rng.choice([-1, 1])
        is_small = self.wearer.scale < 1
        left_m, ahead_m, facing_deg, lean_deg = {
            Stance.LEANING_IN: (rng.normal(0, 0.15), rng.uniform(0.8, 1.15), 180, 30),
            Stance.BESIDE: (hand * rng.uniform(0.4, 0.6), rng.uniform(0, 0.3), -hand * 45, 15),
            # An adult's reach gets round a child on the lap, but only past another's shoulder.
            Stance.BEHIND: (
                0 if is_small else hand * 0.33,
                -0.28,
                0 if is_small else -hand * 15,
                15,
            ),
        }[self.setup.stance]
        person = self._person(
            1,
            place_m=np.array([left_m, -ahead_m]),
            facing_deg=facing_deg + rng.normal(0, 10),
            posture=self._level_with_wearer(),
            lean_deg=lean_deg + rng.uniform(-12, 15),
        )
        self._place_partners_hands(person, self.setup.table)
        return person

    def _level_with_wearer(self) -> Posture:
        hips_m = self.wearer.skeleton.hips_m[2] + self.rng.uniform(-0.25, 0.2)
        return min([ON_FLOOR, SEATED, STANDING], key=lambda posture: abs(posture.hips_m - hips_m))

    def _place_partners_hands(self, person: Person, at_table: bool) -> None:
        rng = self.rng
        places, at_table_odds, away_odds = zip(*WRIST_PLACES.values(), strict=True)
        both = [None, CLASPED_M, CROSSED_M][rng.choice(3, p=[0.78, 0.15, 0.07])]
        lift_m = rng.normal(0, 0.08)
        for i, (_, sign) in enumerate(SIDES):
            choice = rng.choice(len(places), p=at_table_odds if at_table else away_odds)
            left, ahead, up = rng.normal(places[choice], [0.08, 0.06, 0.05])
            if both:
                left, ahead, up = np.add(both, [0, 0.04 * i * (both is CROSSED_M), lift_m])
            wrist = person.in_own_axes(sign * left, ahead, up)
            person.wrists_m[i] = Drift(wrist, 0.012 if both else 0.04, rng)
            if at_table and up > -0.52:
                person.lowest_wrists_m[i] = self.table_m + 0.05

    def _reach_into_view(self, partner: Person) -> None:
        rng = self.rng
        from_behind = self.setup.stance is Stance.BEHIND
        for i, (_, sign) in enumerate(SIDES):
            if rng.random() < (0.4 if self.setup.stance is Stance.LEANING_IN else 0.8):
                aim = rng.normal([-0.45 * sign * from_behind, 0.1], [0.25, 0.3])
                wrist = self._in_view(aim, rng.uniform(0.48, 0.75) * self.wearer.scale**0.5)
                partner.wrists_m[i] = Drift(wrist, 0.04, rng)
                partner.lowest_wrists_m[i] = self.table_m + 0.05
                partner.elbows_out[i] += 0.8 * from_behind

    def _pass_something(self, partner: Person) -> None:
        """A hand of each meets the other's, if the two are near enough."""
        mine, theirs = self.rng.integers(2, size=2)
        wrist = self.wearer.wrists_m[mine].middle
        to_partner = partner.in_own_axes(SIDES[theirs][1] * 0.18, 0, -0.08) - wrist
        if np.linalg.norm(to_partner) < 0.85:
            partner.wrists_m[theirs] = Drift(wrist + 0.2 * unit(to_partner), 0.02, self.rng)
            partner.lowest_wrists_m[theirs] = self.table_m + 0.05
