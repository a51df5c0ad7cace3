"""Dense tissue: a fitted network judges each pixel by its brightness, its surroundings and its place."""

import cv2
import numpy as np
from numpy.typing import NDArray

from indexer.anatomy.network import Network, fitted
from indexer.anatomy.view import Field, as_field, blur, depth, quantiles, resize, scaled_shape

SHRINK = 4
"""Picture pixels to a cell of the grid on which density is judged; a cell is about 1.5 mm."""
SCALES = 1.5, 4, 10
"""Cells: the σ of the surroundings with which a cell is compared."""


def find_dense(
    pixels: NDArray[np.uint8], tissue: NDArray[np.bool_], network: Network | None = None
) -> NDArray[np.bool_]:
    """Which of a picture's tissue is dense."""
    planes = features(pixels, tissue)
    scores = (network or fitted("dense")).log_odds(planes.reshape(len(planes), -1))
    return tissue & (cv2.resize(scores.reshape(planes.shape[1:]), tissue.shape[::-1]) > 0)


def features(pixels: NDArray[np.uint8], tissue: NDArray[np.bool_]) -> Field:
    """Features × rows × columns of the grid."""
    shape = scaled_shape(tissue.shape, 1 / SHRINK)
    cover = resize(as_field(tissue), shape) + 1e-4
    gray = resize(as_field(pixels * tissue), shape) / 255
    inside = cover > min(0.5, cover.max() / 2)
    fine = gray / cover
    around = [blur(gray, sigma) / blur(cover, sigma) for sigma in SCALES]

    # Muscle is no edge of the breast, so depth is from the air alone.
    air = resize(as_field(pixels > 0), shape) < 0.5
    deep = np.minimum(depth(~air), 40) / 40
    (rim,) = quantiles(deep[inside], 0.35)
    fat, middle, bright = quantiles(fine[inside & (deep >= rim)], 0.1, 0.5, 0.95)
    spread = bright - fat + 0.05
    grain = blur(np.abs(fine - around[0]) * inside, 3)

    planes = [(plane - middle) / spread for plane in (fine, *around)]
    planes += [around[0] - fat, deep, np.minimum(deep, 0.25), grain / spread]
    planes += [np.broadcast_to(np.linspace(0, 1, shape[1]), shape)]
    planes += [np.broadcast_to(np.linspace(0, 1, shape[0])[:, None], shape)]
    planes += [np.broadcast_to((middle - fat) / spread, shape)]
    return np.stack(planes, dtype=np.float32)
