"""Whether an outline is that of a whole breast, and not of a close-up, a photograph or a page."""

import cv2
import numpy as np

from indexer.anatomy.geometry import Field, blur, quantiles
from indexer.anatomy.outline import Outline, cuts
from indexer.errors import ImageError

MIN_AREA = 1200
"""Pixels of the sketch, a twentieth of it: smaller bodies are markers or specks."""
TYPICAL_AREA = 3500
"""Pixels of the sketch, a seventh of it, which even a small breast covers."""
TYPICAL_BULGE, TYPICAL_SOLIDITY = 1.15, 0.85
"""Most breasts are so much wider in the middle than at either end, and fill so much of their hull."""
MAX_HAZE = 0.35
"""Air varies by less than this share of the range from air to bright tissue."""
EVEN_HAZE = 0.05
"""On nearly every film, air varies by less than this."""
PALE_AIR, PALE_HAZE = 0.4, 0.06
"""Pale air has over this share of the breast's gray value. If it varies more, it is fat around a patch of gland."""
MAX_ASPECT, DIM_WALL_ASPECT = 1.15, 0.9
"""Chest wall to nipple, over the height; and the same where the chest wall is not the brightest side."""
MIN_WALL = 0.45
"""Share of the height that lies along the chest wall."""
PAINTED_STEP = 0.2
"""Where the muscle was painted out, the wall side starts brighter than the skin side by this share of white."""
MIN_SOLIDITY, MAX_FILL = 0.76, 0.95
"""Shares of its convex hull and of its bounding box that a breast fills."""
DETAIL = 0.002, 0.8
"""Mean millimetre detail over mean brightness: a silhouette has less, print and noise have more."""
SOME_CUT, MAX_CUT = 0.25, 0.6
"""Brightness along both top and bottom, against the chest wall. Between these lie very large breasts."""
MAX_OPEN_ENDS = 1.45
"""The widths of the top and of the bottom together, in heights."""
MAGNIFIED = 0.11
"""Detail over the width of the dim rim, in heights. Magnifying smooths the one and widens the other."""
FLAT_VALUES, MIN_VARIED = 4, 0.06
"""A mask has so many gray values, and under this share of others where its edges were smoothed or compressed."""


def check_has_grays(pixels: Field) -> None:
    """Refuse a mask or a drawing, which is neither a breast nor an ROI."""
    sample = pixels[:: len(pixels) // 64 + 1, :: pixels.shape[1] // 64 + 1]
    commonest, *others = sorted(np.unique(sample, return_counts=True)[1], reverse=True)
    if (rest := sum(others[FLAT_VALUES - 1 :])) <= MIN_VARIED * sample.size and rest <= (sample.size - commonest) / 3:
        raise ImageError("has only a few gray values, as a mask has; give the mammogram itself")


def objection(outline: Outline) -> str | None:
    """Why this is no whole breast; None if it is one."""
    inside = outline.breast.view(bool)
    height, width = inside.shape
    area = np.count_nonzero(inside)
    if area < MIN_AREA:
        return "nothing large stands out from the background"

    values = outline.sketch.pixels[inside][::3] - outline.background
    (bright,) = quantiles(values, 0.9)
    if bright <= 0 or outline.haze > (PALE_HAZE if _has_pale_air(outline, bright) else MAX_HAZE):
        return "there is no even, dark background"

    wall = max(inside[:, :3].any(axis=1).mean(), _cut_off(outline, bright))
    rounded = MIN_SOLIDITY * _hull_area(outline) < area < MAX_FILL * inside.size
    along_wall, _, top, bottom = cuts(outline.thickness)
    longest = MAX_ASPECT if along_wall > max(top, bottom) else DIM_WALL_ASPECT
    if not rounded or width > longest * height or wall < MIN_WALL:
        return "the bright part has not the shape of a breast against a chest wall"

    fine = np.abs(outline.sketch.pixels - blur(outline.sketch.pixels, 1.5))[inside].mean()
    detail = fine / max(float(values.mean()), 1e-6)
    if not DETAIL[0] < detail < DETAIL[1] or quantiles(values, 0.1)[0] == bright:
        return "the bright part has not the texture of tissue"

    cut = min(top, bottom) / max(along_wall, 1e-6)
    rim = np.mean(values < bright / 2) * area / height**2
    open_ends = (inside[1].sum() + inside[-2].sum()) / height
    if open_ends > MAX_OPEN_ENDS or cut > MAX_CUT or (cut > SOME_CUT and detail < MAGNIFIED * rim):
        return "tissue runs off the top and the bottom, as in a close-up"
    return None


def is_typical(outline: Outline) -> bool:
    """A stricter test, to choose between readings. A breast bulges; the air beside a close-up has a waist."""
    widths = outline.breast.sum(axis=1)
    ends = len(widths) // 20 + 1
    widest_end = max(widths[:ends].max(), widths[-ends:].max())
    large = widths.sum() > max(TYPICAL_AREA, TYPICAL_SOLIDITY * _hull_area(outline))
    return bool(large and widths.max() > TYPICAL_BULGE * widest_end)


def oddities(outline: Outline) -> int:
    """How many of these it has: an unusual shape, uneven air, and pale air."""
    (bright,) = quantiles(outline.tissue[outline.breast.view(bool)][::3], 0.9)
    return sum((not is_typical(outline), outline.haze > EVEN_HAZE, _has_pale_air(outline, bright)))


def _has_pale_air(outline: Outline, bright: float) -> bool:
    return bool(outline.background > PALE_AIR * (outline.background + bright))


def reads_better(negative: Outline, positive: Outline) -> bool:
    """A negative's air can pass for a saturated breast. The right reading has the better shape, or air."""
    if is_typical(negative) != is_typical(positive):
        return is_typical(negative)
    return bool(negative.haze < positive.haze and negative.breast.sum() > TYPICAL_AREA)


def _cut_off(outline: Outline, bright: float) -> float:
    """The share of rows that begin abruptly and fade at the skin, wherever they begin."""
    inside, tissue = outline.breast.view(bool), outline.tissue
    rows, last = np.arange(len(inside)), inside.shape[1] - 1
    begins, ends = inside.argmax(axis=1), last - inside[:, ::-1].argmax(axis=1)
    step = tissue[rows, np.minimum(begins + 2, last)] - tissue[rows, np.maximum(ends - 2, 0)]
    return float(np.mean(step > PAINTED_STEP * bright))


def _hull_area(outline: Outline) -> float:
    contour = cv2.findContours(outline.breast, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)[0][0]
    return cv2.contourArea(cv2.convexHull(contour))
