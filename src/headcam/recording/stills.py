"""Image files as upright frames."""

import warnings
from collections.abc import Iterator, Sequence
from functools import cache, partial
from pathlib import Path

import cv2
import numpy as np
from PIL import Image, ImageOps

from headcam.files import printable
from headcam.recording.frame import MAX_PIXELS, Frame, PictureSize, Status, detail_size, whole
from headcam.recording.orientation import Orientation
from headcam.recording.visibility import status_of
from headcam.settings import Settings


def read_stills(
    paths: Sequence[Path], settings: Settings, picture_size: PictureSize, first: int = 0
) -> Iterator[Frame]:
    orientation = Orientation().turned(settings.rotate_deg)
    for index, path in enumerate(paths, start=first):
        name, rgb = printable(path.name), _upright_rgb(path)
        if rgb is None:
            yield Frame(index, None, name, None, None, Status.UNREADABLE)
            continue
        size = orientation.size(rgb.shape[1], rgb.shape[0])
        picture, large = (
            cache(partial(orientation.apply, _scaled(rgb, orientation.size(*size_for(*size)))))
            for size_for in (picture_size, detail_size)
        )
        frame = Frame(index, None, name, *size, status_of(picture()), picture, whole(large))
        yield frame if frame.status is Status.OK else frame.without_pictures()


def _scaled(rgb: np.ndarray, size: tuple[int, int]) -> np.ndarray:
    stored = rgb.shape[1], rgb.shape[0]
    method = cv2.INTER_AREA if size < stored else cv2.INTER_LINEAR
    return rgb if size == stored else cv2.resize(rgb, size, interpolation=method)


def _upright_rgb(path: Path) -> np.ndarray | None:
    try:
        with warnings.catch_warnings(action="ignore"), Image.open(path) as image:
            if image.width * image.height > MAX_PIXELS:
                return None
            ImageOps.exif_transpose(image, in_place=True)
            if image.mode[0] in "IF":  # converting would clip these, and their range is not stated
                grey = np.nan_to_num(np.asarray(image, np.float32)).clip(0)
                return cv2.convertScaleAbs(
                    np.dstack([grey] * 3), alpha=255 / float(grey.max() or 1)
                )
            return np.asarray(image if image.mode == "RGB" else image.convert("RGB"))
    except (OSError, ValueError, SyntaxError, Image.DecompressionBombError):
        return None
