"""A partner's hand by its sleeve, which has more edges than a plain room and runs upwards."""

import cv2
import numpy as np

from headcam.boxes import Floats
from headcam.parts import Part

EDGE_STRENGTHS = (20, 40)  # low, as the creases of a white coat are faint
BLUR_PX, MIN_EDGE_DENSITY = 6.0, 0.05
# The skin's own outline is no sleeve.
OUTLINE_PX = 3
MIN_PATCH_PIXELS = 40
DIRECTIONS = 72
# An arm is at least this share of the picture's height long, and this near to straight up.
MIN_LENGTH_SHARE, MAX_TILT_DEG = 0.2, 70
WITH_ARM_LOG_ODDS, WITHOUT_ARM_LOG_ODDS, SIDE_LOG_ODDS = 1.0, -1.5, 0.4


def arm_mask(grey: np.ndarray, skin: np.ndarray) -> np.ndarray:
    edges = cv2.Canny(cv2.GaussianBlur(grey, (3, 3), 0), *EDGE_STRENGTHS)
    edges[cv2.dilate(skin, np.ones((2 * OUTLINE_PX + 1,) * 2, np.uint8)) > 0] = 0
    return (cv2.GaussianBlur(edges, (0, 0), BLUR_PX) > 255 * MIN_EDGE_DENSITY) & (skin == 0)


def longest_line(arm: np.ndarray, point_px: Floats) -> tuple[float, float]:
    """The length of the arm's longest chord through a point, and where its longer side points.

    The direction is in degrees clockwise from straight up.
    """
    angles = np.arange(DIRECTIONS) * 2 * np.pi / DIRECTIONS
    reach_px = np.arange(1, np.hypot(*arm.shape) + 2, dtype=np.float32)
    x = (point_px[0] + np.sin(angles)[:, None] * reach_px).astype(np.float32)
    y = (point_px[1] - np.cos(angles)[:, None] * reach_px).astype(np.float32)
    rays_px = cv2.remap(arm.view(np.uint8), x, y, cv2.INTER_NEAREST).argmin(axis=1)
    chords_px = rays_px + np.roll(rays_px, DIRECTIONS // 2)
    best = np.lexsort((rays_px, chords_px))[-1]
    return float(chords_px[best] + 1), float((np.degrees(angles[best]) + 180) % 360 - 180)


def arm_log_odds(grey: np.ndarray, skin: np.ndarray, points_px: np.ndarray) -> Floats:
    """What the arms add for each part at each point, by the patch of skin that it lies on."""
    arm = arm_mask(grey, skin)
    grown = cv2.dilate(skin, np.ones((4 * OUTLINE_PX + 1,) * 2, np.uint8))
    count, patches, stats, _ = cv2.connectedComponentsWithStats(grown)
    log_odds = np.zeros((count, len(Part)))
    log_odds[:, [Part.PARTNER_LEFT, Part.PARTNER_RIGHT]] = WITHOUT_ARM_LOG_ODDS
    y, x = np.nonzero(arm & (grown > 0))
    for patch in np.unique(patches[y, x]):
        if stats[patch, cv2.CC_STAT_AREA] < MIN_PATCH_PIXELS:
            continue
        contact_px = np.column_stack([x, y])[patches[y, x] == patch]
        middle = np.abs(contact_px - np.median(contact_px, axis=0)).sum(axis=1).argmin()
        length_px, direction_deg = longest_line(arm, contact_px[middle])
        if length_px > MIN_LENGTH_SHARE * len(grey) and abs(direction_deg) < MAX_TILT_DEG:
            # Their left shoulder is on the picture's right.
            side = SIDE_LOG_ODDS * np.sign(direction_deg)
            log_odds[patch, Part.PARTNER_LEFT] = WITH_ARM_LOG_ODDS + side
            log_odds[patch, Part.PARTNER_RIGHT] = WITH_ARM_LOG_ODDS - side
    return log_odds[patches[points_px[:, 1], points_px[:, 0]]]
