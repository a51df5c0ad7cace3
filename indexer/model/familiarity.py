"""Is an image's texture enough like the reference collection's for the SVM to be trusted on it?"""

from dataclasses import dataclass

import numpy as np

from indexer.model.examples import Ints
from indexer.model.nnls import each_times
from storage.arrays import Doubles, Floats


@dataclass(frozen=True)
class Mahalanobis:
    """The Mahalanobis distance from the reference, over some features of the descriptor.

    It looks at the descriptor, not the encoding, since NMF discards just what is new in a foreign image.
    """

    features: Ints
    centre: Doubles
    whitening: Doubles
    landmarks: Doubles
    """Whitened points; the distance is to the nearest two, or to the only one."""
    near: float = 0.0
    far: float = 0.0
    """The distances between which familiarity falls from 1 to 0."""

    def distances(self, descriptors: Floats) -> Doubles:
        offsets = each_times(descriptors[:, self.features] - self.centre, self.whitening)
        squares = np.square(self.landmarks).sum(axis=1) - each_times(2 * offsets, self.landmarks.T)
        nearest = np.sort(squares, axis=1)[:, :2].mean(axis=1) + np.square(offsets).sum(axis=1)
        return np.sqrt(nearest.clip(0) / len(self.features))

    def familiarity(self, descriptors: Floats) -> Doubles:
        return np.interp(self.distances(descriptors), [self.near, self.far], [1, 0])
