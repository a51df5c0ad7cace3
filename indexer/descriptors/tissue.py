"""A picture made ready for measuring: a pyramid with no edges, and the zones to measure in."""

from dataclasses import dataclass
from typing import Any, Self

import cv2
import numpy as np
from numpy.typing import NDArray

from indexer.anatomy.picture import BACKGROUND, MUSCLE, Picture

Plane = NDArray[Any]

# σ in pixels. Finer detail is film grain and resampling, which every re-saving changes; a breast's picture
# has lost most of it already, in being scaled down.
GRAIN = {"roi": 1.1, "film": 0.65}
LEVELS = 5  # an octave apart: details from about 1 to 20 mm
GRID = 2  # the level on which zones are drawn
ZONES = {"roi": 2, "film": 3}  # within an ROI the busiest zone cost accuracy
RIM_SHARE = (
    0.3  # of the tissue, nearest the skin, where the breast thins out; patterns are measured inside it
)
ZONE_SHARE = (
    0.35  # of the inner tissue: the brightest part and the busiest part, where gland is if there is any
)
BRIGHT_SIGMA, BUSY_SIGMA = 1.5, 3.0  # grid cells, so that these zones follow regions and not single strands


@dataclass(frozen=True)
class Tissue:
    levels: list[Plane]
    """Gray values. Beyond the tissue they continue smoothly, so that its outline is not taken for texture."""
    inside: Plane
    depth: Plane
    """Grid cells from the skin."""
    zones: list[Plane]
    """Masks of 0 and 1 on the grid: the inner tissue, its brightest part and, of a breast, its busiest."""
    white: float
    """The gray value of the brightest tissue."""

    @classmethod
    def of(cls, picture: Picture) -> Self:
        breast = picture.pixels > 0 if picture.mask is None else picture.mask != BACKGROUND
        tissue = breast if picture.mask is None else breast & (picture.mask != MUSCLE)
        levels, covers = _pyramid(picture.pixels * tissue, tissue)
        levels[0] = blur(levels[0], GRAIN[picture.kind])
        gray, cover = levels[GRID], covers[GRID]
        inside = cover >= 0.6 * cover.max()
        depth = cv2.distanceTransform(resampled(breast.view(np.uint8), gray), cv2.DIST_L2, 5).clip(
            0, sum(gray.shape)
        )
        inner = inside if picture.mask is None else inside & (depth >= quantiles(depth[inside], RIM_SHARE))
        measures = blur(gray, BRIGHT_SIGMA), blur(np.abs(gray - blur(gray, 2)), BUSY_SIGMA)
        tops = [inner & (plane >= quantiles(plane[inner], 1 - ZONE_SHARE)) for plane in measures]
        white = float(quantiles(gray[inner], 0.98)) + 1
        return cls(
            levels,
            inside,
            depth,
            [zone.view(np.uint8) for zone in (inner, *tops)][: ZONES[picture.kind]],
            white,
        )


def _pyramid(pixels: Plane, tissue: Plane) -> tuple[list[Plane], list[Plane]]:
    """Shrink the tissue and its cover, then fill what is not tissue from each coarser level in turn."""
    levels: list[Plane] = [pixels.astype(np.float32)]
    covers: list[Plane] = [tissue.astype(np.float32)]
    for pyramid in (levels, covers):
        while len(pyramid) <= LEVELS:
            pyramid.append(cv2.pyrDown(pyramid[-1]))
    levels[-1] /= covers[-1] + 1e-4
    for fine in reversed(range(LEVELS)):
        levels[fine] += (1 - covers[fine]) * cv2.pyrUp(levels[fine + 1], dstsize=levels[fine].shape[::-1])
    return levels[:LEVELS], covers


def blur(plane: Plane, sigma: float) -> Plane:
    width = 2 * round(2.5 * sigma) + 1
    return cv2.GaussianBlur(plane, (width, width), sigma)


def resampled(mask: Plane, like: Plane) -> Plane:
    return cv2.resize(mask, like.shape[::-1], interpolation=cv2.INTER_NEAREST_EXACT)


def quantiles(values: Plane, shares: Any) -> Plane:
    """Several times faster than numpy's own at these sizes; zeros if there are no values."""
    ordered = np.sort(values) if len(values) else np.zeros(1, np.float32)
    return ordered[(np.asarray(shares) * (len(ordered) - 1)).astype(int)]
