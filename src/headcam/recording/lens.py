"""How a lens bends directions into the picture."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from headcam.boxes import Floats

# Lenses up to the first field of view keep lines straight, and from the second are fisheyes.
STRAIGHT_FOV_DEG, FISHEYE_FOV_DEG = 90.0, 130.0
# Halfway between, a lens keeps shapes as they are, so assuming it changes no picture.
ASSUMED_FOV_DEG = 110.0
OFF_AXIS_RAD = np.radians(np.arange(0.5, 140, 0.5))


@dataclass(frozen=True, eq=False)
class Lens:
    source: str  # "assumed", "fov", or the name of a calibration file
    radii: Floats  # from the frame's centre, in widths, for the first of `OFF_AXIS_RAD`

    @classmethod
    def from_fov(cls, fov_deg: float, source: str = "fov") -> "Lens":
        straightness = np.interp(fov_deg, (STRAIGHT_FOV_DEG, FISHEYE_FOV_DEG), (1, 0.01))
        bent = straightness * OFF_AXIS_RAD
        return cls(
            source, np.tan(bent[bent < 1.5]) / np.tan(straightness * np.radians(fov_deg) / 2) / 2
        )

    @property
    def fov_deg(self) -> float:
        """Across the frame's width."""
        return round(2 * float(np.degrees(np.interp(0.5, self.radii, self._angles_rad))), 1)

    def sight(self, offsets: Floats) -> Floats:
        """Unit lines of sight through places given from the frame's centre, in widths."""
        radius = np.hypot(*offsets.T).clip(1e-9)
        off_axis = np.interp(radius, np.append(0, self.radii), np.append(0, self._angles_rad))
        return np.column_stack([offsets * (np.sin(off_axis) / radius)[:, None], np.cos(off_axis)])

    def straightening(self, offset: Floats) -> Floats:
        """The 2x2 map that shows a small thing as a camera turned straight to it would.

        `offset` is its place from the frame's centre, in widths.
        """
        radius = float(np.hypot(*offset))
        outwards = offset / max(radius, 1e-9)
        stretch = np.interp(radius, self.radii, self._stretches)
        return np.eye(2) + (stretch - 1) * np.outer(outwards, outwards)

    @property
    def _angles_rad(self) -> Floats:
        return OFF_AXIS_RAD[: len(self.radii)]

    @cached_property
    def _stretches(self) -> Floats:
        """The angle that a pixel spans outwards, against the angle that it spans sideways."""
        outwards = np.gradient(self._angles_rad, self.radii)
        return np.clip(outwards * self.radii / np.sin(self._angles_rad), 0.4, 2.5)


ASSUMED_LENS = Lens.from_fov(ASSUMED_FOV_DEG, "assumed")
