"""People cut out from their surroundings, as (people, views, rows, columns, RGBA) arrays."""

from collections.abc import Sequence
from pathlib import Path

import cv2
import numpy as np

from headcam.boxes import Floats, sizes
from headcam.results.labels import Entry
from headcam.training.augment import read_rgb
from headcam.training.render.bodies import load_bodies
from headcam.training.render.cast import CAMERA_AXES, Cast
from headcam.training.render.looks import TAGS_PER_PERSON
from headcam.training.render.motion import heading
from headcam.training.render.raster import Lens, draw
from headcam.training.render.scene import random_light
from headcam.training.render.setup import Setup
from headcam.training.render.textures import Photos, Textures
from headcam.vision.crops import FIGURE_HEAD_PX, FIGURE_HEAD_RISE_PX, figure_warp, warped

CANVAS_PX = (80, 112)
POSES, VIEWS_PER_POSE, PEOPLE_PER_CAST = 2, 3, 5
MIN_HEAD_PX = 24


def rendered_cutouts(bodies_file: Path, photos: Photos, seeds: range) -> np.ndarray:
    bodies, people = load_bodies(bodies_file), []
    for seed in seeds:
        rng = np.random.default_rng(seed)
        textures = Textures(photos, rng)
        cast = Cast(bodies, Setup(Lens(64, 64, 90, 1), PEOPLE_PER_CAST), textures, rng)
        images = np.stack(textures.images)
        for number, person in enumerate(cast.people[1:], start=1):
            views = []
            for time_s in rng.uniform(0, 100, POSES):
                meshes, eyes_m = person.at(time_s), person.between_eyes_m()
                for _ in range(VIEWS_PER_POSE):
                    around_deg = person.trunk_deg(time_s)[0] + 180 + rng.normal(0, 60)
                    axes = heading(around_deg, rng.normal(5, 14)) @ CAMERA_AXES
                    distance_m = rng.uniform(0.7, 2.5)
                    lens = Lens(140, 200, np.degrees(2 * np.arctan(0.4 / distance_m)), 1)
                    camera_m = eyes_m + axes @ [0, 0.25, -distance_m]
                    rgb, tags, near = draw(meshes, images, random_light(rng), lens, axes, camera_m)
                    on_head = tags == (number + 1) * TAGS_PER_PERSON - 1
                    x, y, width, height = cv2.boundingRect(on_head.astype(np.uint8))
                    rgba = np.dstack([rgb, np.uint8(255) * (near > 0)])
                    views.append(_on_canvas(rgba, np.array([x, y, x + width, y + height])))
            people.append(views)
    return np.array(people)


def photographed_cutouts(entries: Sequence[Entry]) -> np.ndarray:
    """One view of each, cut along the outline that most heads and shoulders have."""
    outline = np.zeros(CANVAS_PX[::-1], np.uint8)
    x, y = CANVAS_PX[0] // 2, CANVAS_PX[1] // 2 - FIGURE_HEAD_RISE_PX
    for down, half_axes in [(0, (0.45, 0.53)), (2, (0.9, 1.65))]:
        middle, half_px = (x, y + down * FIGURE_HEAD_PX), np.multiply(half_axes, FIGURE_HEAD_PX)
        cv2.ellipse(outline, middle, half_px.astype(int).tolist(), 0, 0, 360, 255, -1)
    outline = cv2.blur(outline, (3, 3))
    people = []
    for entry in entries:
        boxes = np.array([h.box for h in entry.heads or [] if h.box and not h.ignore]).reshape(
            -1, 4
        )
        if len(boxes := boxes[sizes(boxes).max(axis=1) >= MIN_HEAD_PX]):
            rgb = read_rgb(entry.file)
            people += [[np.dstack([_on_canvas(rgb, box), outline])] for box in boxes]
    return np.array(people)


def _on_canvas(picture: np.ndarray, head_px: Floats) -> np.ndarray:
    return warped(picture, figure_warp(head_px, CANVAS_PX), CANVAS_PX)
