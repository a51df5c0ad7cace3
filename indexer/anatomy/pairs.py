"""Two breasts in one image, as a viewer hangs them."""

from collections.abc import Iterator

import numpy as np
from numpy.typing import NDArray

from indexer.anatomy.geometry import Patch, quantiles

LEVEL = 0.15  # share of the range from air to bright tissue, above which a pixel is breast
PEER = 0.5  # the smaller breast has at least this share of the other's height and area
WAIST = 0.6  # between two breasts, and at the nipple of each, the height falls under this share of theirs
FLAT_SIDE = 0.75  # a single breast on its side has this share of its width along the top or the bottom


def halves(sketch: Patch) -> Iterator[tuple[Patch, Patch]]:
    """The ways to cut the sketch into what may be two breasts. For a single breast there is seldom one."""
    dark, bright = quantiles(sketch.pixels[::2, ::2], 0.05, 0.95)
    lit = sketch.pixels > dark + LEVEL * (bright - dark)
    rows, columns = lit.shape
    heights, widths = lit.sum(axis=0), lit.sum(axis=1)
    for cut in (_waist(heights), _seam(heights, widths)):
        if cut:
            yield sketch.cropped(0, 0, cut, rows), sketch.cropped(cut, 0, columns - cut, rows)
    if cut := _waist(widths):
        yield sketch.cropped(0, 0, columns, cut), sketch.cropped(0, cut, columns, rows - cut)


def _waist(sizes: NDArray[np.intp]) -> int | None:
    """The narrowest place between two bodies that face each other, or the same way."""
    lower = np.minimum(np.maximum.accumulate(sizes), np.maximum.accumulate(sizes[::-1])[::-1])
    between = (lower > PEER * sizes.max()) & (sizes < WAIST * lower) & _balanced(sizes)
    return int(np.flatnonzero(between)[sizes[between].argmin()]) if between.any() else None


def _seam(heights: NDArray[np.intp], widths: NDArray[np.intp]) -> int | None:
    """Where two chest walls meet back to back: the tallest column of a body that narrows to both sides."""
    if not heights.any() or max(heights[:3].max(), heights[-3:].max()) > WAIST * heights.max():
        return None
    ends = widths[widths > 0][[2 % len(widths[widths > 0]), -3 % len(widths[widths > 0])]]
    tallest = np.flatnonzero((heights > 0.95 * heights.max()) & _balanced(heights))
    return int(np.median(tallest)) if len(tallest) and ends.max() < FLAT_SIDE * widths.max() else None


def _balanced(sizes: NDArray[np.intp]) -> NDArray[np.bool_]:
    before = sizes.cumsum()
    return np.minimum(before, before[-1] - before) > PEER * np.maximum(before, before[-1] - before)
