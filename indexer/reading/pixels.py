"""What every format shares: size limits, reduction, and the way from stored values to gray."""

from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray

from indexer.errors import ImageError

Stored = NDArray[Any]
"""Values as a file holds them: rows by columns, perhaps by channels."""

MAX_PIXELS = 64_000_000  # the largest film scans have 7000×6000; this bounds one decode's memory
MAX_SIDE = 16_000  # pixels: twice the longest side of any scan
MIN_SIDE = 32  # pixels: anything smaller is an icon or a stub, and shows no texture
BIT_DEPTHS = (8, 10, 12, 14, 16)
FLOAT_OVERSHOOT = 1.5  # floats up to this are on the scale 0 to 1, which resampling can overshoot
UNDERSHOOT = 0.1  # of the brightest value: negative values down to this are ringing, not signed data
COLOUR_CHROMA = 0.08  # of white, between a pixel's channels: above JPEG's chroma noise
COLOUR_SHARE = 0.15  # of the pixels: annotations cover less, and photographs far more


def check_size(rows: int, columns: int) -> None:
    """Refuse a size that a header states, before any pixel is decoded."""
    size = f"{columns}×{rows} pixels"
    if rows * columns > MAX_PIXELS or max(rows, columns) > MAX_SIDE:
        limit = f"{MAX_PIXELS // 10**6} megapixels and {MAX_SIDE} a side"
        raise ImageError(f"{size} is past the limit of {limit}; save it at a lower resolution")
    if min(rows, columns) < MIN_SIDE:
        raise ImageError(f"{size} is too small, the least is {MIN_SIDE} a side; use the full image")


def reduction(shape: tuple[int, ...], detail: int) -> int:
    """The largest whole factor that leaves `detail` pixels on the long side."""
    return max(1, min(max(shape[:2]) // detail, min(shape[:2]) // MIN_SIDE))


def reduce(stored: Stored, detail: int) -> Stored:
    """Average square blocks of pixels, keeping their type where OpenCV can."""
    if stored.dtype == np.int8:
        stored = stored.astype(np.int16)
    elif stored.dtype not in (np.uint8, np.uint16, np.int16, np.float32):
        stored = stored.astype(np.float32)
    factor = reduction(stored.shape, detail)
    if factor == 1:
        return stored
    return cv2.resize(stored, None, fx=1 / factor, fy=1 / factor, interpolation=cv2.INTER_AREA)


def white_of(brightest: float) -> float:
    """The white of the least bit depth that holds the value."""
    return next((2**bits - 1 for bits in BIT_DEPTHS if brightest < 2**bits), brightest)


def to_gray(stored: Stored, detail: int, white: float | None = None) -> NDArray[np.float32]:
    """Reduce, and scale to 0..1 by `white`, or else by the bit depth in use."""
    small = np.atleast_3d(reduce(stored, detail))
    has_alpha = small.shape[2] in (2, 4)
    colours = _to_unit(small[..., :-1] if has_alpha else small, white)
    gray = colours[..., 0] if colours.shape[2] == 1 else _without_colour(colours)
    if has_alpha and (opaque := small[..., -1].max()) > 0:
        gray[small[..., -1] < opaque / 2] = 0
    return gray


def _to_unit(stored: Stored, white: float | None) -> NDArray[np.float32]:
    if stored.dtype == np.uint8 and white in (None, 255):
        return np.divide(stored, 255, dtype=np.float32)
    darkest, brightest = float(stored.min()), float(stored.max())
    if not np.isfinite([darkest, brightest]).all():
        raise ImageError("some pixels are NaN or infinite; replace them with 0")
    black = 0.0
    if darkest < -UNDERSHOOT * brightest:
        black, white = darkest, brightest
    elif white is None:
        white = 1 if stored.dtype.kind == "f" and brightest <= FLOAT_OVERSHOOT else white_of(brightest)
    if stored.dtype.kind == "u" and 0 < brightest <= white:
        return np.divide(stored, white, dtype=np.float32)
    return np.clip((stored.astype(np.float64) - black) / (white - black or 1), 0, 1).astype(np.float32)


def _without_colour(rgb: NDArray[np.float32]) -> NDArray[np.float32]:
    red, green, blue = np.moveaxis(rgb[::4, ::4], 2, 0)
    chroma = np.maximum(np.maximum(abs(red - green), abs(green - blue)), abs(blue - red))
    if np.mean(chroma > COLOUR_CHROMA) > COLOUR_SHARE:
        raise ImageError("a colour picture, not a mammogram; use the gray original")
    return np.minimum(cv2.cvtColor(rgb, cv2.COLOR_RGB2GRAY), 1, dtype=np.float32)
