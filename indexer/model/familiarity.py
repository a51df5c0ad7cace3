"""Is an image enough like the reference collection for its label to be trusted?"""

from dataclasses import dataclass

import numpy as np

from indexer.model.nnls import Doubles, each_times
from storage.records import Floats


@dataclass(frozen=True)
class Familiarity:
    """A Mahalanobis distance between texture descriptors.

    It looks at the descriptor, not the encoding, since NMF discards just what is new in a foreign image.
    """

    centre: Doubles
    whitening: Doubles
    limit: float

    def strangeness(self, descriptors: Floats) -> Doubles:
        """Above 1 for an unfamiliar image."""
        offsets = each_times(descriptors[:, : len(self.centre)] - self.centre, self.whitening)
        return np.sqrt(np.square(offsets).mean(axis=1)) / self.limit
