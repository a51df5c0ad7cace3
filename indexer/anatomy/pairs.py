"""Two breasts in one image, as a viewer hangs them."""

from collections.abc import Iterator
from contextlib import suppress

import numpy as np
from numpy.typing import NDArray

from indexer.anatomy.breast import Breast, breast_on
from indexer.anatomy.geometry import Patch, quantiles
from indexer.anatomy.outline import sketch_of
from indexer.errors import ImageError, NoOutlineError
from indexer.network.inference import assess

LEVEL = 0.15  # share of the range from air to bright tissue, above which a pixel is breast
EVEN_AIR = 0.05  # share of that range within which the darkest pixels lie if they are air; an ROI has none
PEER = 0.45  # the smaller breast has at least this share of the other's height and area
WAIST = 0.3  # between two breasts, the height falls under this share of theirs
LIKELY = 0.5  # the network's probability that each half is a mammogram


def refuse_pair(film: Patch, sketch: Patch, one_breast: float = 0) -> None:
    """`one_breast` is the area, in the file's pixels, of a breast that was found for sure. A pair must be larger."""
    dark, dim, bright = quantiles(sketch.pixels[::2, ::2], 0.05, 0.1, 0.95)
    if dim - dark > EVEN_AIR * (bright - dark):
        return
    lit, least = sketch.pixels > dark + LEVEL * (bright - dark), (1 + PEER) * one_breast
    for pair in _halves(sketch, lit) if lit.sum() * abs(np.linalg.det(sketch.to_stored)) > least else ():
        with suppress(NoOutlineError):
            breasts = [Breast.on(film, breast_on(sketch_of(half))) for half in pair]
            small, large = sorted(one.outline.stored_area for one in breasts)
            chances = (assess(one.gray(), one.region()).contents["mammogram"] for one in breasts)
            if small > PEER * large and small + large > least and all(chance > LIKELY for chance in chances):
                raise ImageError("shows two breasts; save each view as an image of its own")


def _halves(sketch: Patch, lit: NDArray[np.bool_]) -> Iterator[tuple[Patch, Patch]]:
    (rows, columns), heights = lit.shape, lit.sum(axis=0)
    for cut in filter(None, (_waist(heights), _seam(heights))):
        yield sketch.cropped(0, 0, cut, rows), sketch.cropped(cut, 0, columns - cut, rows)
    if top := _waist(lit.sum(axis=1)):
        yield sketch.cropped(0, 0, columns, top), sketch.cropped(0, top, columns, rows - top)


def _waist(sizes: NDArray[np.intp]) -> int:
    """The narrowest place between two bodies, or 0."""
    lower = np.minimum(np.maximum.accumulate(sizes), np.maximum.accumulate(sizes[::-1])[::-1])
    between = (lower > PEER * sizes.max()) & (sizes < WAIST * lower) & _balanced(sizes)
    return int(np.flatnonzero(between)[sizes[between].argmin()]) if between.any() else 0


def _seam(heights: NDArray[np.intp]) -> int:
    """Where two chest walls may meet: the tallest column, if as much lies on either side of it. Else 0."""
    tallest = np.flatnonzero((heights > 0.95 * heights.max()) & _balanced(heights))
    return int(np.median(tallest)) if len(tallest) else 0


def _balanced(sizes: NDArray[np.intp]) -> NDArray[np.bool_]:
    before = sizes.cumsum()
    return np.minimum(before, before[-1] - before) > PEER * np.maximum(before, before[-1] - before)
