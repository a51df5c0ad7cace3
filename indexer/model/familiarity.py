"""Is an image enough like the reference collection for its label to be trusted?"""

from dataclasses import dataclass
from enum import IntEnum

import numpy as np

from indexer.model.examples import Ints
from indexer.model.nnls import Doubles, each_times
from storage.records import Floats


class Trust(IntEnum):
    FAMILIAR = 0
    FOREIGN = 1
    """Like the reference's tissue, but with the sharpness and contrast of another scanner."""
    STRANGE = 2


@dataclass(frozen=True)
class Gauge:
    """A Mahalanobis distance from the reference, over some features of the descriptor.

    It looks at the descriptor, not the encoding, since NMF discards just what is new in a foreign image.
    """

    features: Ints
    centre: Doubles
    whitening: Doubles
    landmarks: Doubles
    """Whitened points; the distance is to the nearest two, or to the only one."""
    foreign: float = np.inf
    strange: float = np.inf
    """The distances beyond which an image is each."""

    def distances(self, descriptors: Floats) -> Doubles:
        offsets = each_times(descriptors[:, self.features] - self.centre, self.whitening)
        squares = np.square(self.landmarks).sum(axis=1) - each_times(2 * offsets, self.landmarks.T)
        nearest = np.sort(squares, axis=1)[:, :2].mean(axis=1) + np.square(offsets).sum(axis=1)
        return np.sqrt(nearest.clip(0) / len(self.features))

    def trust(self, descriptors: Floats) -> Ints:
        return np.searchsorted([min(self.foreign, self.strange), self.strange], self.distances(descriptors))
