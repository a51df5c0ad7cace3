"""The tissue's pattern at one scale, in each zone."""

import cv2
import numpy as np

from indexer.descriptors.tissue import Plane, Tissue, blur, resampled

FINE, COARSE = 0.7, 1.6  # σ in pixels; detail is what lies between them
NEARBY = 1.1  # σ in pixels at half the resolution, over which detail is pooled
FLAT = 0.02  # gray values; keeps the logarithm of a flat region finite
SHAPES = 6  # bins of the shape index, from pit through valley, saddle and ridge to peak
SIGNATURE = (17, 19, 22)  # the places of the inner zone's mean square, contrast and coherence

_RING = ((0, 1), (1, 1), (1, 0), (1, -1), (0, -1), (-1, -1), (-1, 0), (-1, 1))
_BITS = np.unpackbits(np.arange(256, dtype=np.uint8)[:, None], axis=1)
# A ring of at most one bright arc is named by the arc's length, 0 to 8; every other ring is 9.
_UNIFORM = np.eye(10)[np.where((np.roll(_BITS, 1, axis=1) != _BITS).sum(axis=1) <= 2, _BITS.sum(axis=1), 9)]


def length(zones: int) -> int:
    """For each zone: ten rings, the shapes, three powers of the detail and four measures of contrast."""
    return zones * (10 + SHAPES + 3 + 4) + zones - 1


def describe(level: Plane, tissue: Tissue) -> Plane:
    fine = blur(level, FINE)
    detail = fine - blur(level, COARSE)
    # What is pooled varies slowly, so it is measured at half the resolution, for a quarter of the work.
    gray, strength = cv2.pyrDown(level), _pooled(np.abs(detail)) + FLAT
    contrast, coherence = cv2.log(strength), _coherence(fine)
    detail /= cv2.resize(strength, level.shape[::-1])
    rings, shapes, square = _rings(level), _shape_index(fine), detail * detail
    powers, together = ((detail > 0).view(np.uint8), square, square * detail), contrast * gray
    features, contrasts = [], []
    for mask in tissue.zones:
        zone, half = resampled(mask, level), resampled(mask, gray)
        area = max(cv2.countNonZero(zone), 1)
        (mean, spread), (brightness, brightness_spread) = _moments(contrast, half), _moments(gray, half)
        correlation = (cv2.mean(together, half)[0] - mean * brightness) / (spread * brightness_spread + 1e-2)
        features += [
            np.sqrt(_histogram(rings, zone, 256, 256) @ _UNIFORM / area),
            _histogram(shapes, zone, SHAPES, np.pi + 1e-3) / area,
            [cv2.mean(power, zone)[0] for power in powers],
            [mean - np.log(tissue.white), spread, correlation, cv2.mean(coherence, half)[0]],
        ]
        contrasts.append(mean)
    return np.concatenate([*features, np.subtract(contrasts[1:], contrasts[0])])


def _pooled(plane: Plane) -> Plane:
    return blur(cv2.pyrDown(plane), NEARBY)


def _rings(gray: Plane) -> Plane:
    """Local binary patterns: a bit for each neighbour that is brighter."""
    padded, (rows, columns) = cv2.copyMakeBorder(gray, 1, 1, 1, 1, cv2.BORDER_REFLECT_101), gray.shape
    codes = np.zeros(gray.shape, np.uint8)
    for down, right in _RING:
        codes += codes
        codes += (padded[1 + down : 1 + down + rows, 1 + right : 1 + right + columns] > gray).view(np.uint8)
    return codes


def _shape_index(gray: Plane) -> Plane:
    """Koenderink's shape index of the gray surface, as an angle from 0 (a pit) to π (a peak)."""
    xx, yy, xy = cv2.Sobel(gray, -1, 2, 0), cv2.Sobel(gray, -1, 0, 2), cv2.Sobel(gray, -1, 1, 1, scale=2)
    return cv2.phase(xx + yy, cv2.magnitude(xx - yy, xy))


def _coherence(gray: Plane) -> Plane:
    """1 where the nearby gradients share a direction, as along strands, and 0 where they have none."""
    x, y = cv2.Sobel(gray, -1, 1, 0), cv2.Sobel(gray, -1, 0, 1)
    xx, yy, xy = _pooled(x * x), _pooled(y * y), _pooled(x * y)
    return cv2.magnitude(xx - yy, xy + xy) / (xx + yy + 1e-3)


def _moments(plane: Plane, zone: Plane) -> tuple[float, float]:
    mean, spread = cv2.meanStdDev(plane, mask=zone)
    return mean.item(), spread.item()


def _histogram(plane: Plane, zone: Plane, bins: int, top: float) -> Plane:
    return cv2.calcHist([plane], [0], zone, [bins], [0, top]).ravel()
