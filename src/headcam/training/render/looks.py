"""Gives a body its skin, face, hair and clothes."""

from dataclasses import dataclass

import numpy as np

from headcam.training.render.bodies import EYE, FOOT, HEAD, LEFT_HAND, RIGHT_HAND, Bodies
from headcam.training.render.motion import unit
from headcam.training.render.raster import NOT_A_PART, Mesh, vertex_normals
from headcam.training.render.textures import Textures, random_colour

LIGHTEST_TO_DARKEST_SKIN = [
    (0.98, 0.80, 0.72),
    (0.90, 0.67, 0.56),
    (0.78, 0.56, 0.42),
    (0.56, 0.37, 0.26),
    (0.28, 0.18, 0.14),
]
# A person's parts are tagged from their number times this: left hand, right hand, head.
TAGS_PER_PERSON = 3


@dataclass(eq=False)
class _Paint:
    colours: np.ndarray
    textures: np.ndarray
    thickness_m: np.ndarray

    def cover(
        self, where: np.ndarray, texture: int, thickness_m: float, colour: np.ndarray | float = 1.0
    ) -> None:
        self.textures[where], self.thickness_m[where] = texture, thickness_m
        self.colours[where] = colour


def dressed(
    bodies: Bodies,
    index: int,
    person: int,
    textures: Textures,
    rng: np.random.Generator,
    tone: float | None = None,
    gloved: bool | None = None,
    long_sleeves: bool = False,
) -> Mesh:
    """The body at rest. Person 0 is the wearer, whose head the camera replaces."""
    vertices, regions = bodies.vertices_m[index], bodies.regions
    normals = vertex_normals(vertices, bodies.triangles)
    # Drawn even when given, so that the rest of the scene does not depend on that.
    own_tone, wears_gloves = rng.random(), rng.random() < 0.08
    glove = textures.mottled(0.03), 0.002, random_colour(rng)
    tone, tones = (
        own_tone if tone is None else tone,
        np.linspace(0, 1, len(LIGHTEST_TO_DARKEST_SKIN)),
    )
    skin = np.array(
        [np.interp(tone, tones, channel) for channel in np.transpose(LIGHTEST_TO_DARKEST_SKIN)]
    ) * np.exp(rng.normal(0, 0.03, 3))
    paint = _Paint(
        skin * (1 + 0.05 * _ripples(vertices, 60, rng)[:, None] * [0.5, 1, 1]),
        np.full(len(vertices), textures.mottled(0.035), np.int16),
        np.zeros(len(vertices)),
    )
    hands = np.isin(regions, [LEFT_HAND, RIGHT_HAND])
    palms = hands & (normals[:, 0] * np.sign(vertices[:, 0]) + normals[:, 2] < -0.4)
    paint.colours[palms] = 0.6 * paint.colours[palms] + 0.4 * np.array([0.9, 0.64, 0.56])
    if wears_gloves if gloved is None else gloved:
        paint.cover(hands, *glove)
    under_sleeves = _clothe(paint, bodies, index, textures, rng, long_sleeves)
    _draw_face(paint, bodies, index, textures, rng)

    folds = 1 + 0.45 * _ripples(vertices, 45, rng)
    triangles = bodies.triangles
    if person == 0:
        triangles = triangles[~np.isin(regions[triangles], [HEAD, EYE]).any(axis=1)]
    tags = np.full(len(vertices), NOT_A_PART, np.int16)
    for offset, of_part in enumerate(([LEFT_HAND], [RIGHT_HAND], [HEAD, EYE])):
        tags[np.isin(regions, of_part)] = person * TAGS_PER_PERSON + offset
    tags[under_sleeves] = NOT_A_PART
    return Mesh(
        (vertices + normals * (paint.thickness_m * folds)[:, None]).astype(np.float32),
        triangles,
        (vertices[:, [0, 2]] + vertices[:, 1:2] * [0.6, 0.4]) * rng.uniform(2, 5),
        paint.colours,
        paint.textures[triangles].max(axis=1),
        tags[triangles].min(axis=1),
    )


def _ripples(vertices: np.ndarray, per_m: float, rng: np.random.Generator) -> np.ndarray:
    return np.asarray(np.sin(vertices @ rng.normal(0, per_m, (3, 4))).sum(axis=1) / 2)


def _clothe(
    paint: _Paint,
    bodies: Bodies,
    index: int,
    textures: Textures,
    rng: np.random.Generator,
    long_sleeves: bool,
) -> np.ndarray:
    """Gives the vertices of the hands that long sleeves hide."""
    vertices, joints = bodies.vertices_m[index], bodies.joints_m[index]
    height = vertices[:, 2]
    on_arm = bodies.weights[:, np.char.find(bodies.bone_names, "arm") >= 0].sum(axis=1) > 0.5
    on_arm |= bodies.weights[:, np.char.startswith(bodies.bone_names, "wrist")].sum(axis=1) > 0.1
    mirrored = np.column_stack([np.abs(vertices[:, 0]), vertices[:, 1:]])
    from_wrist_m = np.linalg.norm(mirrored - joints[bodies.bone("wrist.L")], axis=1)
    body = ~np.isin(bodies.regions, [HEAD, EYE, LEFT_HAND, RIGHT_HAND])
    bare_m = rng.choice([rng.uniform(0, 0.05), rng.uniform(0.08, 0.25), rng.uniform(0.28, 0.4)])
    bare_m = 0.03 if long_sleeves else bare_m
    waist, collar = joints[bodies.bone("spine05"), 2], joints[bodies.bone("neck01"), 2] - 0.015
    hem = joints[bodies.bone("lowerleg01.L" if rng.random() < 0.35 else "foot.L"), 2] + 0.04

    top = body & np.where(on_arm, from_wrist_m > bare_m, (height > waist) & (height < collar))
    overhang_m = rng.uniform(0.04, 0.11) * (bare_m < 0.025)
    hidden = np.isin(bodies.regions, [LEFT_HAND, RIGHT_HAND]) & (from_wrist_m < overhang_m)
    paint.cover(top | hidden, textures.cloth(), rng.uniform(0.008, 0.022))
    paint.cover(body & ~on_arm & (height <= waist) & (height > hem), textures.pattern(), 0.014)
    if rng.random() < 0.5:
        paint.cover(bodies.regions == FOOT, textures.pattern(), 0.012)
    if bare_m > 0.06 and rng.random() < 0.3:
        watch = body & (np.abs(from_wrist_m - 0.045) < 0.012) & (vertices[:, 0] * rng.normal() > 0)
        paint.cover(watch, textures.pattern(), 0.004)
    return np.asarray(hidden)


def _draw_face(
    paint: _Paint, bodies: Bodies, index: int, textures: Textures, rng: np.random.Generator
) -> None:
    eye = bodies.joints_m[index, bodies.bone("eye.L")]
    vertices = bodies.vertices_m[index]
    side, back, up = np.abs(vertices[:, 0]), vertices[:, 1] - eye[1], vertices[:, 2] - eye[2]
    head, eyes = bodies.regions == HEAD, bodies.regions == EYE
    hair = rng.choice([0.07, 0.12, 0.3, 0.65], p=[0.4, 0.3, 0.2, 0.1]) * np.array(
        [1, 0.8, 0.6]
    ) ** rng.uniform(0, 1.5)
    paint.colours[eyes] = 0.8
    gaze = unit(np.column_stack([side - eye[0], back, up]))
    paint.colours[eyes & (gaze[:, 1] < -0.8)] = 0.08
    front = head & (back < 0.005)
    paint.colours[front & (np.hypot(side / 0.026, (up + 0.069) / 0.009) < 1)] *= [0.9, 0.62, 0.64]
    paint.colours[front & (np.hypot((side - 0.034) / 0.025, (up - 0.019) / 0.006) < 1)] = hair
    if rng.random() < 0.25:
        rim = np.hypot((side - 0.033) / 0.028, up / 0.02)
        paint.colours[front & (rim < 1.1) & (rim > rng.choice([0, 0.8, 0.8]))] = 0.08
    if rng.random() < 0.12:
        paint.colours[head & (back < 0.06) & (up < -0.08)] = hair
    hairline = np.interp(
        back, [0.0, 0.04, 0.075, 0.12], [rng.uniform(0.02, 0.065), 0.04, 0.0, -0.07]
    )
    if rng.random() < 0.35:
        hairline[(back > 0.03) & ((side > 0.05) | (back > 0.09))] = -0.2
    if rng.random() < 0.95:
        colour = random_colour(rng) if rng.random() < 0.1 else hair  # or a cap
        strands = textures.mottled(0.25, (5, 120))
        paint.cover(head & (up > hairline), strands, rng.uniform(0.006, 0.026), colour)
