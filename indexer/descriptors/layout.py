"""How brightness is laid out over the tissue, and the breast's shape: what makes two cases look alike."""

from itertools import pairwise

import numpy as np

from indexer.anatomy.picture import DENSE, MUSCLE, Picture
from indexer.descriptors.tissue import GRID, Plane, Tissue, quantiles, resampled

LENGTH = {"roi": 13, "film": 33}
GRAY_SHARES = (0.02, 0.1, 0.25, 0.5, 0.75, 0.9, 0.98)
BAND_SHARES = (0, 0.15, 0.3, 0.5, 0.7, 1)  # of the tissue, counted from the skin inwards


def describe(tissue: Tissue, picture: Picture) -> Plane:
    gray, inner = tissue.levels[GRID], tissue.zones[0].view(bool)
    grays = quantiles(gray[inner], GRAY_SHARES)
    middle, spread = grays[3], grays[-1] - grays[0] + 1
    rows, columns = np.nonzero(inner)
    down, across, value = map(_standard, (rows, columns, gray[inner]))
    features = [
        np.delete(grays - middle, 3) / spread,
        grays[[1, 3]] / tissue.white,
        [(value * place).mean() for place in (across, down, across * across, down * down, across * down)],
    ]
    if picture.mask is not None:
        labels, depths, values = (
            resampled(picture.mask, gray),
            tissue.depth[tissue.inside],
            gray[tissue.inside],
        )
        for near, far in pairwise(quantiles(depths, BAND_SHARES)):
            features.append(
                quantiles(values[(depths >= near) & (depths <= far)], (0.1, 0.5, 0.9)) / tissue.white
            )
        features.append(
            [np.sqrt((labels[inner] == DENSE).mean()), (labels == MUSCLE).sum() / (len(depths) + 1)]
        )
        features.append(
            [np.log((rows.std() + 1) / (columns.std() + 1)), (across * down).mean(), (down**3).mean()]
        )
    return np.concatenate(features)


def _standard(values: Plane) -> Plane:
    return (values - values.mean()) / (values.std() + 1e-3)
