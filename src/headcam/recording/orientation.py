"""The eight ways to turn and mirror a picture."""

from dataclasses import dataclass

import av
import cv2
import numpy as np


@dataclass(frozen=True)
class Orientation:
    """Transposing comes first."""

    transposed: bool = False
    flipped_across: bool = False
    flipped_down: bool = False

    @classmethod
    def of(cls, frame: av.VideoFrame) -> "Orientation":
        """From the whole display matrix, since its angle alone hides a mirroring."""
        matrix = frame.side_data.get("DISPLAYMATRIX")
        if matrix is None:
            return cls()
        # FFmpeg shows the stored point (x, y) at (ax + cy, bx + dy).
        a, b, _, c, d = np.frombuffer(bytes(matrix), np.int32)[:5].tolist()
        return cls(True, c < 0, b < 0) if abs(b) > abs(a) else cls(False, a < 0, d < 0)

    def turned(self, clockwise_deg: int) -> "Orientation":
        result = self
        for _ in range(clockwise_deg // 90 % 4):
            result = Orientation(
                not result.transposed, not result.flipped_down, result.flipped_across
            )
        return result

    def size(self, width: int, height: int) -> tuple[int, int]:
        """The upright size from the stored one, or the other way round."""
        return (height, width) if self.transposed else (width, height)

    def flipped(self, box: np.ndarray) -> np.ndarray:
        """A box in shares of the upright frame, mirrored as the picture is."""
        corners = box.reshape(2, 2)
        return np.where(
            [self.flipped_across, self.flipped_down], 1 - corners[::-1], corners
        ).ravel()

    def apply(self, picture: np.ndarray) -> np.ndarray:
        if self.transposed:
            picture = cv2.transpose(picture)
        if self.flipped_across:
            picture = cv2.flip(picture, 1)
        return cv2.flip(picture, 0) if self.flipped_down else picture
