"""The default descriptor: the tissue's pattern at five scales, then the layout of its brightness.

Nothing in it depends on the image's gain. Dense tissue is told from fat mostly by the shape of its detail:
fat shows thin strands and vessels, and gland shows clouds.
"""

import numpy as np
from numpy.typing import NDArray

from indexer.anatomy.picture import Picture
from indexer.descriptors import layout, pattern
from indexer.descriptors.tissue import LEVELS, ZONES, Tissue
from indexer.settings import Kind
from storage.arrays import Floats

# A breast's finest level gives only its binary patterns: its other features took a third of the time, for no gain.
PLAIN_LEVELS = {"roi": 0, "film": 1}
LENGTH = {
    kind: (LEVELS - plain) * pattern.length(len(ZONES[kind]))
    + plain * pattern.BINARY_PATTERNS * len(ZONES[kind])
    + layout.LENGTH[kind]
    for kind, plain in PLAIN_LEVELS.items()
}
LAYOUT_WEIGHT = 2.0  # in NMF and the search; the few features of layout are what makes neighbours look alike
LEAST_SPREAD = 1e-4  # a feature that varies less than this is treated as constant


def describe(picture: Picture) -> Floats:
    tissue, zones, plain = Tissue.of(picture), ZONES[picture.kind], PLAIN_LEVELS[picture.kind]
    patterns = [pattern.describe(level, zones, tissue.white) for level in tissue.levels[plain:]]
    patterns += [pattern.binary_patterns(level, zones).ravel() for level in tissue.levels[:plain]]
    return np.concatenate([*patterns, layout.describe(tissue, picture)], dtype=np.float32)


def weights(kind: Kind) -> NDArray[np.float64]:
    return np.where(np.arange(LENGTH[kind]) < LENGTH[kind] - layout.LENGTH[kind], 1, LAYOUT_WEIGHT)


def signature(kind: Kind) -> NDArray[np.intp]:
    """The features that a scanner's sharpness and contrast change far more than a patient does."""
    starts = np.arange(LEVELS - PLAIN_LEVELS[kind]) * pattern.length(len(ZONES[kind]))
    return np.add.outer(starts, pattern.SIGNATURE).ravel()
