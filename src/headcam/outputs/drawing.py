"""Boxes and names on a picture."""

import cv2
import numpy as np
import polars as pl

from headcam.parts import Part
from headcam.results.tables import BOX_COLUMNS, part_numbers

# From Okabe and Ito's palette for colour-blind readers: cool for the wearer, warm for partners.
COLOURS_RGB = {
    Part.WEARER_LEFT: (0, 114, 178),
    Part.WEARER_RIGHT: (86, 180, 233),
    Part.PARTNER_LEFT: (213, 94, 0),
    Part.PARTNER_RIGHT: (240, 228, 66),
    Part.HEAD: (255, 255, 255),
}
BLACK, WHITE = (0, 0, 0), (255, 255, 255)
FONT = cv2.FONT_HERSHEY_SIMPLEX


def draw_parts(rgb: np.ndarray, parts: pl.DataFrame) -> None:
    thickness = max(round(max(rgb.shape) / 450), 2)
    boxes = parts.select(BOX_COLUMNS).to_numpy().round().astype(int).tolist()
    for part, (x1, y1, x2, y2) in zip(map(Part, part_numbers(parts)), boxes, strict=True):
        cv2.rectangle(rgb, (x1, y1), (x2, y2), BLACK, thickness + 2)
        cv2.rectangle(rgb, (x1, y1), (x2, y2), COLOURS_RGB[part], thickness)
        name = f"{part.owner} {part.side}" if part.side else "head"
        draw_caption(rgb, name, (x1, y1), COLOURS_RGB[part])


def draw_caption(
    rgb: np.ndarray, text: str, above_px: tuple[int, int] = (0, 0), colour: tuple[int, ...] = BLACK
) -> None:
    """The caption sits on `above_px`, or as near as keeps it inside the picture."""
    scale = max(max(rgb.shape) / 2000, 0.35)
    weight = max(round(1.6 * scale), 1)
    (width, height), below = cv2.getTextSize(text, FONT, scale, weight)
    x = max(min(above_px[0], rgb.shape[1] - width - 4), 0)
    y = max(above_px[1], height + below + 2)
    cv2.rectangle(rgb, (x, y - height - below - 2), (x + width + 3, y), colour, cv2.FILLED)
    ink = BLACK if sum(colour) > 400 else WHITE
    cv2.putText(rgb, text, (x + 2, y - below), FONT, scale, ink, weight, cv2.LINE_AA)
