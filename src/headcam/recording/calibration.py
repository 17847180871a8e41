"""The lens of a recording, from the user's word or an eye tracker's calibration beside it."""

import json
from collections.abc import Callable
from dataclasses import dataclass
from fnmatch import fnmatchcase
from pathlib import Path
from typing import Any

import cv2
import msgpack
import numpy as np

from headcam.errors import HeadcamError
from headcam.recording.frame import detail_size
from headcam.recording.inputs import Recording
from headcam.recording.lens import ASSUMED_LENS, OFF_AXIS_RAD, Lens
from headcam.recording.video import open_video
from headcam.settings import FOV_RANGE_DEG, Settings

NEON_PX, INVISIBLE_PX = (1600, 1200), (1088, 1080)
MAX_FILE_BYTES = 10_000_000
MAX_ASPECT_MISFIT = 0.02


@dataclass(frozen=True)
class _Camera:
    """In OpenCV's terms."""

    size_px: tuple[int, int]
    focal_px: float
    distortion: Any
    is_fisheye: bool = False

    def radii_px(self) -> np.ndarray:
        angles = OFF_AXIS_RAD[: np.searchsorted(OFF_AXIS_RAD, 1.5)]
        rays = np.column_stack([np.sin(angles), 0 * angles, np.cos(angles)])[:, None]
        project = cv2.fisheye.projectPoints if self.is_fisheye else cv2.projectPoints
        matrix, still = np.diag([float(self.focal_px)] * 2 + [1]), np.zeros(3)
        radii = project(rays, still, still, matrix, np.array(self.distortion, float).ravel())[0]
        # The fitted polynomials turn back somewhere outside the frame.
        rising = np.logical_and.accumulate(np.diff(radii[:, 0, 0], prepend=0) > 0)
        return np.asarray(radii[rising, 0, 0])


def _neon(content: bytes) -> list[_Camera]:
    numbers = np.frombuffer(content, "<f8", count=9 + 8, offset=7)
    return [_Camera(NEON_PX, numbers[0], numbers[9:])]


def _pupil_export(content: bytes) -> list[_Camera]:
    camera = json.loads(content)
    focal_px, _, centre_px = camera["camera_matrix"][0]
    size_px = min(NEON_PX, INVISIBLE_PX, key=lambda size: abs(size[0] / 2 - centre_px))
    distortion = camera.get("dist_coefs") or camera["distortion_coefficients"]
    return [_Camera(size_px, focal_px, distortion)]


def _pupil_core(content: bytes) -> list[_Camera]:
    return [
        _Camera(
            c["resolution"], c["camera_matrix"][0][0], c["dist_coefs"], c["cam_type"] == "fisheye"
        )
        for name, c in msgpack.unpackb(content).items()
        if name != "version" and c["cam_type"] != "dummy"
    ]


def _tobii_3(content: bytes) -> list[_Camera]:
    camera = json.loads(content)["scenecamera"]["camera-calibration"]
    first, second, third = camera["radial-distortion"]
    return [_Camera(camera["resolution"], camera["focal-length"][0], [first, second, 0, 0, third])]


# Each calibration file, the videos beside it that it describes, and its reader.
READERS: list[tuple[str, str, Callable[[bytes], list[_Camera]]]] = [
    ("calibration.bin", "neon scene camera *", _neon),
    ("scene_camera.json", "[0-9a-f]" * 8 + "_*-*.mp4", _pupil_export),
    ("world.intrinsics", "world*", _pupil_core),
    ("recording.g3", "scenevideo*", _tobii_3),
]


def lens_of(recording: Recording, settings: Settings) -> Lens:
    if settings.fov_deg is not None:
        return Lens.from_fov(settings.fov_deg)
    for name, videos, read in [] if recording.stills else READERS:
        scene = recording.videos[0]
        path = scene.with_name(name)
        if fnmatchcase(scene.name.lower(), videos) and path.is_file():
            with open_video(scene) as video:
                first = next(video.frames(Settings(rotate_deg=settings.rotate_deg), detail_size))
            if lens := _calibrated(path, read, (first.width or 1, first.height or 1)):
                return lens
    return ASSUMED_LENS


def camera_px(recording: Recording, frame_px: tuple[int, int]) -> tuple[int, int] | None:
    """The size in which a Pupil Labs camera gives gaze, even if its video was scaled since."""
    is_pupils = any((recording.path / name).is_file() for name, *_ in READERS[:2])
    for size_px in (NEON_PX, INVISIBLE_PX) if is_pupils else ():
        if abs(size_px[0] / size_px[1] * min(frame_px) / max(frame_px) - 1) < MAX_ASPECT_MISFIT:
            return size_px
    return None


def _calibrated(
    path: Path, read: Callable[[bytes], list[_Camera]], upright_px: tuple[int, int]
) -> Lens | None:
    """None if the video has another shape, and so was cropped or is not from this camera."""
    fault = "its numbers describe no lens"
    try:
        with path.open("rb") as file, np.errstate(all="raise", under="ignore"):
            cameras = read(file.read(MAX_FILE_BYTES))
            for camera in sorted(cameras, key=lambda c: abs(c.size_px[0] - max(upright_px))):
                zoom = np.divide(sorted(upright_px, reverse=True), camera.size_px)
                if abs(zoom[0] / zoom[1] - 1) < MAX_ASPECT_MISFIT:
                    lens = Lens(path.name, camera.radii_px() * zoom[0] / upright_px[0])
                    # A calibration reaches at least most of the way to the frame's edge.
                    if zoom[0] > 0 and lens.radii[-1] > 0.4 and lens.fov_deg >= FOV_RANGE_DEG[0]:
                        return lens
                    break
            else:
                return None
    except (OSError, json.JSONDecodeError) as error:
        fault = str(error)
    except KeyError as error:
        fault = f"it lacks {error}"
    except (
        ValueError,
        IndexError,
        TypeError,
        AttributeError,
        ArithmeticError,
        RecursionError,
        cv2.error,
    ):
        fault = "it is cut short, or has something else where numbers belong"
    raise HeadcamError(
        f"The lens calibration {path} cannot be read: {fault}. "
        "Copy it again, or give the field of view with --fov."
    )
