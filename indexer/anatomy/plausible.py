"""Whether an outline is that of a whole breast, and not of a close-up, a photograph or a page."""

import cv2
import numpy as np

from indexer.anatomy.geometry import Field, blur, quantiles
from indexer.anatomy.outline import Outline, cuts
from indexer.errors import ImageError

MIN_AREA = 1200  # pixels, a twentieth of the sketch; smaller bodies are markers or specks
TYPICAL_AREA = 3500  # pixels, a seventh of the sketch, which even a small breast covers
TYPICAL_BULGE = 1.15  # a breast's width in the middle, as a multiple of that at its wider end
TYPICAL_SOLIDITY = 0.85  # share of its convex hull that most breasts fill
MIN_SOLIDITY = 0.76  # and that any breast fills
MAX_FILL = 0.95  # share of its bounding box; a body that fills more is a crop

# Haze is how much the air varies, as a share of the range from air to bright tissue.
MAX_HAZE = 0.35  # with more there is no background
EVEN_HAZE = 0.05  # nearly every film has less
PALE_AIR = 0.4  # share of the breast's gray value above which air counts as pale
PALE_HAZE = 0.06  # pale air that varies more is fat around a patch of gland

MAX_ASPECT = 1.15  # the distance from chest wall to nipple, over the height
DIM_WALL_ASPECT = 0.9  # the same, where the chest wall is not the brightest side
MIN_WALL = 0.45  # share of the height that lies along the chest wall
PAINTED_STEP = 0.2  # share of white by which a row's start exceeds its end where the muscle was painted out
DETAIL = 0.002, 0.8  # fine detail over mean brightness; a silhouette has less, and print or noise more

# A close-up has tissue along its top and its bottom. Its brightness there is given as a share of the chest wall's.
MAX_CUT = 0.6  # above this it is a close-up
SOME_CUT = 0.25  # above this it is one only if it also looks magnified, as very large breasts reach this too
MAGNIFIED = 0.11  # fine detail over the width of the dim rim, under which it looks magnified
MAX_OPEN_ENDS = 1.45  # the widths of the top and the bottom together, over the height

FLAT_VALUES = 4  # the gray values of a mask
MIN_VARIED = 0.06  # share of pixels with other values that smoothing or compressing a mask can add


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
    """A stricter test than `objection`: whether it is large, nearly convex, and widest in the middle."""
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
    """Whether the image is a negative, whose white air can pass for a breast: by shape, and then by evenness of air."""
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
