"""Changes to how a picture looks that leave its labels where they are."""

import cv2
import numpy as np

from headcam.boxes import Floats, centres, sizes

# The middle and spread of skin in the Cr and Cb of YCrCb.
SKIN_CHROMA, SKIN_CHROMA_SPREAD = (152, 111), (17, 17)


def with_darker_skin(rgb: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Most people in the real sets are pale. Wood and sand darken too, which does no harm."""
    chroma = cv2.blur(cv2.cvtColor(rgb, cv2.COLOR_RGB2YCrCb), (3, 3))
    misfit = (np.arange(256)[:, None] - SKIN_CHROMA) / SKIN_CHROMA_SPREAD
    by_cr, by_cb = np.exp(-(misfit**4)).T.astype(np.float32)
    skin = cv2.LUT(chroma[..., 1], by_cr) * cv2.LUT(chroma[..., 2], by_cb)
    kept = rng.uniform(0.3, 0.65) ** np.array([1, 1.12, 1.2])
    gain = cv2.merge([1 - skin * float(1 - share) for share in kept])
    return cv2.multiply(rgb, gain, dtype=cv2.CV_8U)


def show_likeness(rgb: np.ndarray, photo: np.ndarray, rng: np.random.Generator) -> Floats:
    """Draws `photo` on a screen, in a frame or on a page. Gives the corners of what that hides."""
    width_px = round(min(rgb.shape[:2]) * rng.uniform(0.18, 0.6))
    height_px = round(width_px * np.clip(photo.shape[0] / photo.shape[1], 0.55, 1.3))
    photo = cv2.resize(photo, (width_px, height_px), interpolation=cv2.INTER_AREA)
    photo = cv2.convertScaleAbs(photo, alpha=rng.uniform(0.6, 1.1), beta=rng.uniform(0, 45))
    is_page = rng.random() < 0.35
    margins = np.ceil(width_px * rng.uniform(0.04, 0.25 if is_page else 0.08, 4)).astype(int)
    colour = rng.uniform(190, 250) if is_page else rng.choice([15, 30, 50, 110, 200])
    colour = (colour * np.exp(rng.normal(0, 0.05, 3))).tolist()
    top, bottom, left, right = margins.tolist()
    flat = cv2.copyMakeBorder(photo, top, bottom, left, right, cv2.BORDER_CONSTANT, value=colour)
    corners = np.array([[0, 0], [1, 0], [1, 1], [0, 1]]) * flat.shape[1::-1]
    tilt = cv2.getRotationMatrix2D((0.0, 0.0), rng.normal(0, 20 if is_page else 5), 1)[:, :2]
    placed = (corners - corners.mean(axis=0)) * rng.uniform(0.65, 1, 2) @ tilt
    placed += rng.normal(0, 0.035 * width_px, (4, 2)) + rng.uniform(0.2, 0.8, 2) * rgb.shape[1::-1]
    warp = cv2.getPerspectiveTransform(corners.astype(np.float32), placed.astype(np.float32))
    cv2.warpPerspective(flat, warp, rgb.shape[1::-1], rgb, borderMode=cv2.BORDER_TRANSPARENT)
    return np.asarray(placed)


def mask_face(rgb: np.ndarray, box: Floats, rng: np.random.Generator) -> None:
    """Shared footage is often anonymised, and a head is still a head."""
    size = sizes(box)
    x, y = (centres(box) + size * (rng.normal(0, 0.05), 0.12)).astype(int).tolist()
    half_x, half_y = np.maximum(size * rng.uniform(0.28, 0.42), 1).astype(int).tolist()
    face = rgb[max(y - half_y, 0) : y + half_y, max(x - half_x, 0) : x + half_x]
    if face.size:
        cv2.ellipse(rgb, (x, y), (half_x, half_y), 0, 0, 360, cv2.mean(face), -1, cv2.LINE_AA)


def saturating(saturation: float) -> Floats:
    """A matrix on colours: 0 makes them grey, and 1 leaves them alone."""
    return saturation * np.eye(3) + (1 - saturation) * np.array([[0.3, 0.59, 0.11]])


def relit(rgb: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    saturation = 0.0 if rng.random() < 0.14 else rng.uniform(0.55, 1.35)
    mixing = saturating(saturation)
    if saturation:
        mixing *= np.exp(rng.normal(0, 0.07 if rng.random() < 0.75 else 0.2, (3, 1)))
    return exposed(cv2.transform(rgb, mixing), rng)


def exposed(rgb: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    gain = rng.uniform(0.15, 0.7) if rng.random() < 0.3 else rng.uniform(0.7, 1.25)
    curve = 255 * gain * np.linspace(0, 1, 256) ** np.exp(rng.normal(0.05, 0.25))
    curve += rng.uniform(0, 30) * (rng.random() < 0.2)
    rgb = cv2.LUT(rgb, np.clip(curve, 0, 255).astype(np.uint8))
    if rng.random() < 0.35:  # a window or lamp lights one part of the view
        field = np.exp(rng.normal(-0.25, 0.45, (3, 4, 1))).repeat(3, axis=2).astype(np.float32)
        rgb = cv2.multiply(rgb, cv2.resize(field, rgb.shape[1::-1]), dtype=cv2.CV_8U)
    return rgb


def streaked(rgb: np.ndarray, right_px: float, down_px: float) -> np.ndarray:
    """Blurred as by a view that moves this far while the shutter is open."""
    x, y = round(right_px / 2), round(down_px / 2)
    streak = np.zeros((2 * abs(y) + 1, 2 * abs(x) + 1), np.float32)
    cv2.line(streak, (abs(x) - x, abs(y) - y), (abs(x) + x, abs(y) + y), (1.0,))
    return cv2.filter2D(rgb, -1, streak / streak.sum())


def degraded(rgb: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    if rng.random() < 0.25:
        rgb = streaked(rgb, *rng.uniform(-8, 8, 2))
    if rng.random() < 0.3:
        rgb = cv2.GaussianBlur(rgb, (0, 0), rng.uniform(0.4, 1.2))
    if rng.random() < 0.2:
        noise = rng.standard_normal(rgb.shape, np.float32) * rng.uniform(1, 6)
        rgb = cv2.add(rgb, noise, dtype=cv2.CV_8U)
    if rng.random() < 0.5:
        quality = [cv2.IMWRITE_JPEG_QUALITY, int(rng.integers(25, 90))]
        rgb = np.asarray(cv2.imdecode(cv2.imencode(".jpg", rgb, quality)[1], cv2.IMREAD_COLOR))
    return rgb
