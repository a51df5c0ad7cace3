"""Dense tissue: a fitted network judges each place by its brightness, its contrast and its depth."""

import cv2
import numpy as np
from numpy.typing import NDArray

from indexer.anatomy.geometry import Field, as_field, blur, depth, quantiles, resize, scaled_shape
from indexer.anatomy.network import Network, fitted

SHRINK = 4
"""Picture pixels to a cell of the grid on which density is judged; a cell is about 1.5 mm."""
NEAR, MIDDLE, FAR = 1.5, 4, 10
"""Cells: the σ of the surroundings with which a cell is compared."""
DEEPEST = 40
"""Cells from the skin, beyond which depth makes no difference."""
RIM_SHARE = 0.35
"""The shallowest share of the tissue, too thin to show the brightness of fat."""
MIN_SPREAD = 0.05
"""Share of white that is added to the tissue's range, so that an even breast's noise is not blown up."""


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
    cover = resize(as_field(tissue), shape) + 1e-6
    inside = cover > cover.max() / 2
    gray = resize(as_field(pixels * tissue), shape) / (255 * cover)
    weights = {sigma: blur(cover, sigma) for sigma in (NEAR, MIDDLE, FAR)}

    def around(plane: Field, sigma: float) -> Field:
        return blur(plane * cover, sigma) / weights[sigma]

    near, middle, far = (around(gray, sigma) for sigma in weights)
    # Depth is from the air alone: the breast does not thin out towards its muscle or the film's edge.
    breast = cv2.resize(pixels, shape[::-1], interpolation=cv2.INTER_NEAREST_EXACT) > 0
    deep = np.minimum(depth(breast), DEEPEST) / DEEPEST
    (rim,) = quantiles(deep[inside], RIM_SHARE)
    core = inside & (deep >= rim)
    fat, median, bright = quantiles(gray[core], 0.1, 0.5, 0.95)
    spread = bright - fat + MIN_SPREAD
    # The rim is dark on film, and as bright as the rest where a digital unit has evened out the thickness.
    shade = (fat - quantiles(gray[inside & (deep <= rim)], 0.4)[0]) / spread
    # Fat lies above the gland, towards the armpit, even in a dense breast.
    darkest_above = np.minimum.accumulate(np.where(core, near, np.float32(1)), axis=0)

    mean, deviation = gray[inside].mean(), gray[inside].std() + 1e-3
    brightness = [(plane - mean) / deviation for plane in (near, middle, far)]
    brightness += [
        near,
        near - fat,
        (far - median) / spread,
        around(np.maximum(near - darkest_above, 0), NEAR),
    ]
    bands = (near - middle, MIDDLE), (middle - far, FAR)
    contrast = [np.log(around(band * band, sigma) + 1e-5) for band, sigma in bands]
    place = [deep, np.minimum(deep, 0.25), shade * np.maximum(0.4 - deep, 0)]
    return np.stack([*brightness, *contrast, *place], dtype=np.float32)
