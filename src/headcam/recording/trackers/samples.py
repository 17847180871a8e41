"""Gaze as an eye tracker stores it, on the tracker's own clock."""

import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from tokenize import TokenError

import msgpack
import numpy as np

from headcam.boxes import Floats
from headcam.errors import HeadcamError

MIN_CONFIDENCE = 0.6  # as Pupil Labs advise


@dataclass(frozen=True, eq=False)
class Samples:
    file: Path
    clock_s: Floats
    places: Floats  # (samples, 2) from the top left, before any turn that the user asks for
    valid: np.ndarray
    in_pixels: bool  # or else in shares of the frame
    frames: Floats | None = None  # the video's frame of each, where no clock is shared


@contextmanager
def reading(what: str) -> Iterator[None]:
    """Turns whatever a damaged file raises into advice."""
    try:
        with np.errstate(all="ignore"):
            yield
    except (
        OSError,
        EOFError,
        ValueError,
        LookupError,
        TypeError,
        AttributeError,
        OverflowError,
        RecursionError,
        SyntaxError,  # NumPy parses the head of an array as Python
        TokenError,
        zlib.error,
        msgpack.UnpackException,
    ) as error:
        fault = f"a record lacks {error}" if isinstance(error, KeyError) else str(error)
        if isinstance(error, FileNotFoundError):
            fault = f"{Path(error.filename).name if error.filename else 'a file'} is missing"
        raise HeadcamError(
            f"{what} cannot be read: {fault.rstrip('.') or 'it is damaged'}. "
            "Copy the folder again in full, or name its video alone to go without gaze."
        ) from error
