"""A closer search for distant heads, which only hiding them is worth."""

from itertools import product

import numpy as np

from headcam.boxes import Floats, sizes
from headcam.vision.networks import CAREFUL_SIZE, Networks

# Four tiles of this share of each side overlap enough to hold any small head whole.
TILE_SHARE = 0.55
# The detectors' own picture shows larger heads than this share of a tile well enough.
MAX_SIDE_SHARE = 0.25


def distant_heads(rgb: np.ndarray, networks: Networks) -> tuple[Floats, Floats]:
    """Their boxes, as shares of the picture, and their log odds."""
    frame_px = np.array(rgb.shape[1::-1])
    tile_px = np.ceil(TILE_SHARE * frame_px).astype(int)
    boxes: list[Floats] = [np.empty((0, 4))]
    log_odds: list[Floats] = [np.empty(0)]
    has_more_to_show = frame_px.prod() > 1.5 * CAREFUL_SIZE.pixels
    for corner in product((0, 1), repeat=2) if has_more_to_show else []:
        x, y = corner * (frame_px - tile_px)
        found, _ = networks.look(rgb[y : y + tile_px[1], x : x + tile_px[0]], mirrored=False)
        found = found[found.is_head & (sizes(found.boxes).min(axis=1) < MAX_SIDE_SHARE)]
        boxes.append((found.boxes * np.tile(tile_px, 2) + [x, y, x, y]) / np.tile(frame_px, 2))
        log_odds.append(found.log_odds)
    return np.concatenate(boxes), np.concatenate(log_odds)
