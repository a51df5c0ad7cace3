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

LENGTH = {kind: LEVELS * pattern.length(len(ZONES[kind])) + layout.LENGTH[kind] for kind in ZONES}
LAYOUT_WEIGHT = 2.0  # in NMF and the search; the few features of layout are what makes neighbours look alike
LEAST_SPREAD = 1e-4  # a feature that varies less than this is treated as constant


def describe(picture: Picture) -> Floats:
    tissue = Tissue.of(picture)
    patterns = [pattern.describe(level, ZONES[picture.kind], tissue.white) for level in tissue.levels]
    return np.concatenate([*patterns, layout.describe(tissue, picture)], dtype=np.float32)


def weights(kind: Kind) -> NDArray[np.float64]:
    return np.where(np.arange(LENGTH[kind]) < LENGTH[kind] - layout.LENGTH[kind], 1, LAYOUT_WEIGHT)


def signature(kind: Kind) -> NDArray[np.intp]:
    """The features that a scanner's sharpness and contrast change far more than a patient does."""
    return np.add.outer(np.arange(LEVELS) * pattern.length(len(ZONES[kind])), pattern.SIGNATURE).ravel()
