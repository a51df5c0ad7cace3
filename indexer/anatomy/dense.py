"""Dense tissue: a fitted network judges each pixel by its brightness, its surroundings and its place."""

import cv2
import numpy as np
from numpy.typing import NDArray

from indexer.anatomy.masks import is_tissue
from indexer.anatomy.network import Network, fitted
from indexer.anatomy.picture import Picture
from indexer.anatomy.view import Field, as_field, blur, depth, quantiles, resize, scaled_shape

SHRINK = 4
"""Picture pixels to a cell of the grid on which density is judged; a cell is about 1.5 mm."""
SCALES = 1.5, 4, 10
"""Cells: the σ of the surroundings with which a cell is compared."""
DEEPEST = 40
"""Cells from the skin, beyond which depth makes no difference."""
RIM_SHARE = 0.35
"""The shallowest share of the tissue, too thin to show the brightness of fat."""
MIN_SPREAD = 0.05
"""Share of white that is added to the tissue's range, so that an even breast's noise is not blown up."""
MIN_MUSCLE = 100
"""Cells; a smaller muscle is no measure of brightness."""


def find_dense(picture: Picture, network: Network | None = None) -> NDArray[np.bool_]:
    """Which of a whole breast's tissue is dense, whatever its mask says of that."""
    planes = features(picture)
    scores = (network or fitted("dense")).log_odds(planes.reshape(len(planes), -1))
    dense = cv2.resize(scores.reshape(planes.shape[1:]), picture.pixels.shape[::-1]) > 0
    return dense & is_tissue(picture.mask)


def features(picture: Picture, *, use_muscle: bool = True) -> Field:
    """Features × rows × columns of the grid."""
    tissue = is_tissue(picture.mask)
    shape = scaled_shape(tissue.shape, 1 / SHRINK)
    cover = resize(as_field(tissue), shape) + 1e-4
    gray = resize(as_field(picture.pixels * tissue), shape) / 255
    inside = cover > cover.max() / 2
    fine = gray / cover
    near, *far = (blur(gray, sigma) / blur(cover, sigma) for sigma in SCALES)

    # Depth is from the air alone: the breast does not thin out towards its muscle or the film's edge.
    sparse = cv2.resize(picture.pixels, shape[::-1], interpolation=cv2.INTER_NEAREST_EXACT)
    deep = np.minimum(depth(sparse > 0), DEEPEST) / DEEPEST
    (rim,) = quantiles(deep[inside], RIM_SHARE)
    fat, middle, bright = quantiles(fine[inside & (deep >= rim)], 0.1, 0.5, 0.95)
    spread = bright - fat + MIN_SPREAD
    # The rim is dark on film, and as bright as the rest where a digital unit has evened out the thickness.
    shade = (fat - quantiles(fine[inside & (deep <= rim)], 0.4)[0]) / spread
    muscle = sparse[(cover < 0.01) & (sparse > 0)]
    has_muscle = use_muscle and muscle.size > MIN_MUSCLE
    against_muscle = near - quantiles(muscle, 0.75)[0] / 255 if has_muscle else 0

    planes = [(plane - middle) / spread for plane in (fine, near, *far)]
    planes += [near - fat, near, against_muscle, has_muscle]
    planes += [deep, np.minimum(deep, 0.25), shade * np.maximum(0.4 - deep, 0), (middle - fat) / spread]
    planes += [np.linspace(0, 1, shape[0])[:, None]]
    return np.stack(np.broadcast_arrays(*planes), dtype=np.float32)
