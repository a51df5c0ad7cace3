"""Masks: the user's own, and what counts as tissue."""

import numpy as np
from numpy.typing import NDArray

from indexer.anatomy.picture import BACKGROUND, DENSE, FAT, MUSCLE
from indexer.errors import ImageError

GRAY_BACKGROUND = 64
"""Some annotation tools keep 0 for "not drawn", and paint the background with this."""


def as_labels(mask: NDArray[np.uint8]) -> NDArray[np.uint8]:
    """A mask in the picture's convention. Any other is binary: what is not zero is tissue."""
    if mask.ndim != 2:
        raise ImageError(f"the mask has the shape {mask.shape}; give one gray plane")
    if has_labels(mask):
        return np.where(mask == GRAY_BACKGROUND, np.uint8(BACKGROUND), mask)
    return np.where(mask > 0, np.uint8(FAT), np.uint8(BACKGROUND))


def has_labels(mask: NDArray[np.uint8]) -> bool:
    values = set(np.flatnonzero(np.bincount(mask.ravel())).tolist())
    return values <= {BACKGROUND, GRAY_BACKGROUND, FAT, DENSE, MUSCLE} and bool(values & {FAT, DENSE})


def is_tissue(labels: NDArray[np.uint8]) -> NDArray[np.bool_]:
    return (labels == FAT) | (labels == DENSE)


def percent_density(labels: NDArray[np.uint8]) -> float:
    """Dense tissue as a percentage of the tissue's area, to one decimal. Muscle is not tissue."""
    return round(100 * int(np.count_nonzero(labels == DENSE)) / int(np.count_nonzero(is_tissue(labels))), 1)
