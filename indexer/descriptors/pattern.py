"""The tissue's pattern at one scale, in each zone."""

from collections.abc import Sequence

import cv2
import numpy as np

from indexer.anatomy.geometry import blur
from indexer.descriptors.tissue import Level, Plane, resampled

FINE, COARSE = 0.7, 1.6  # σ in pixels; detail is what lies between them
NEARBY = 1.1  # σ in pixels at half the resolution, over which detail is pooled
FLAT = 0.02  # gray values; keeps the logarithm of a flat region finite
BINARY_PATTERNS = 10
SHAPES = 6  # bins of the shape index, from pit through valley, saddle and ridge to peak
ZONE_CODES = 16  # combinations of the four zones
SIGNATURE = (17, 19, 20)  # the places of the inner zone's mean square, coherence and contrast

_NEIGHBOURS = ((0, 1), (1, 1), (1, 0), (1, -1), (0, -1), (-1, -1), (-1, 0), (-1, 1))
_BITS = np.unpackbits(np.arange(256, dtype=np.uint8)[:, None], axis=1)
# A uniform pattern has at most one run of brighter neighbours, and its bin is their number. All others share bin 9.
_UNIFORM = np.eye(BINARY_PATTERNS)[
    np.where((np.roll(_BITS, 1, axis=1) != _BITS).sum(axis=1) <= 2, _BITS.sum(axis=1), 9)
]


def length(zones: int) -> int:
    """For each zone: ten binary patterns, the shapes, three powers of the detail and four measures of contrast."""
    return zones * (BINARY_PATTERNS + SHAPES + 3 + 4) + zones - 1


def describe(level: Level, zones: Sequence[int], white: float) -> Plane:
    fine = blur(level.gray, FINE)
    detail = fine - blur(level.gray, COARSE)
    # What is pooled varies slowly, so it is measured at half the resolution, for a quarter of the work.
    gray, strength = cv2.pyrDown(level.gray) - white, _pooled(np.abs(detail)) + FLAT
    detail /= cv2.resize(strength, detail.shape[::-1])
    contrast, square = cv2.log(strength / white), detail * detail
    powers = [cv2.pyrDown(power) for power in ((detail > 0).astype(np.float32), square, square * detail)]
    planes = *powers, _coherence(fine), contrast, contrast**2, gray, gray**2, contrast * gray

    members, inside = _members(np.arange(ZONE_CODES), zones), _members(resampled(level.zones, gray).ravel(), zones)
    means = np.array([inside @ plane.ravel() for plane in planes]) / np.maximum(inside.sum(axis=1), 1)
    *simple, mean, mean_square, brightness, brightness_square, product = means
    spread, brightness_spread = _spread(mean, mean_square), _spread(brightness, brightness_square)
    correlation = (product - mean * brightness) / (spread * brightness_spread + 1e-2)
    shapes = _shares(members @ _counts(level.zones, _shape_index(fine), SHAPES))
    patterns = np.sqrt(_shares(members @ _counts(level.zones, _local_binary_patterns(level.gray), 256) @ _UNIFORM))
    by_zone = np.column_stack([patterns, shapes, *simple, mean, spread, correlation])
    return np.concatenate([by_zone.ravel(), mean[1:] - mean[0]])


def _members(codes: Plane, zones: Sequence[int]) -> Plane:
    """For each zone, 1 for the codes that include it."""
    return (codes & np.array(zones, np.uint8)[:, None] > 0).astype(np.float32)


def _pooled(plane: Plane) -> Plane:
    return blur(cv2.pyrDown(plane), NEARBY)


def _local_binary_patterns(gray: Plane) -> Plane:
    """Local binary patterns: a bit for each neighbour that is brighter."""
    padded = cv2.copyMakeBorder(gray, 1, 1, 1, 1, cv2.BORDER_REFLECT_101)
    flat, width = padded.ravel(), padded.shape[1]  # as one row, in which a neighbour is a fixed step away
    start, end, codes = width + 1, flat.size - width - 1, np.zeros(padded.shape, np.uint8)
    bits = codes.ravel()[start:end]
    for step in (down * width + right for down, right in _NEIGHBOURS):
        bits += bits
        bits += (flat[start + step : end + step] > flat[start:end]).view(np.uint8)
    return codes[1:-1, 1:-1]


def _shape_index(gray: Plane) -> Plane:
    """Koenderink's shape index of the gray surface, binned from 0 (a pit) upwards (to a peak)."""
    xx, yy, xy = cv2.Sobel(gray, -1, 2, 0), cv2.Sobel(gray, -1, 0, 2), cv2.Sobel(gray, -1, 1, 1, scale=2)
    angle = cv2.phase(xx + yy, cv2.magnitude(xx - yy, xy))
    return cv2.convertScaleAbs(angle, alpha=(SHAPES - 0.01) / np.pi, beta=-0.499)


def _coherence(gray: Plane) -> Plane:
    """1 where the nearby gradients share a direction, as along strands, and 0 where they have none."""
    x, y = cv2.Sobel(gray, -1, 1, 0), cv2.Sobel(gray, -1, 0, 1)
    xx, yy, xy = _pooled(x * x), _pooled(y * y), _pooled(x * y)
    return cv2.magnitude(xx - yy, xy + xy) / (xx + yy + 1e-3)


def _counts(zones: Plane, codes: Plane, bins: int) -> Plane:
    """How often each code occurs in each combination of zones."""
    return cv2.calcHist([zones, codes], [0, 1], None, [ZONE_CODES, bins], [0, ZONE_CODES, 0, bins])


def _shares(rows: Plane) -> Plane:
    return rows / np.maximum(rows.sum(axis=1, keepdims=True), 1)


def _spread(mean: Plane, mean_square: Plane) -> Plane:
    return np.sqrt(np.maximum(mean_square - mean * mean, 0))
