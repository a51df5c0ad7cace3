"""The basis, and the one encoder that building, querying and evaluating share."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from indexer.model.nnls import each_times, nnls
from storage.arrays import Doubles, Floats

RIDGE = 1e-6  # of a part's mean energy: makes the encoding unique when parts are nearly dependent


@dataclass(frozen=True)
class Scaling:
    """Turns a descriptor into the non-negative row that is factorized."""

    low: Doubles
    gain: Doubles
    weights: Doubles
    """All three cover the end of the descriptor, which may be all of it."""
    complement: bool
    """Join 1 − x, so that the lack of a feature can be a part as well."""

    def __call__(self, descriptors: Floats) -> Doubles:
        scaled = np.clip((descriptors[:, -len(self.low) :] - self.low) * self.gain, 0, 1) * self.weights
        return np.hstack([scaled, self.weights - scaled]) if self.complement else scaled


@dataclass(frozen=True)
class Basis:
    parts: Doubles
    """One row for each factor."""
    centre: Doubles | None = None
    """The mean row, for the PCA that the paper compares with; None for NMF."""

    @cached_property
    def gram(self) -> Doubles:
        gram = self.parts @ self.parts.T
        return gram + np.eye(len(gram)) * RIDGE * (gram.diagonal().mean() or 1)

    def encode(self, rows: Doubles) -> Floats:
        """The weights of the parts that best rebuild each row."""
        if self.centre is not None:
            return each_times(rows - self.centre, self.parts.T).astype(np.float32)
        return nnls(self.gram, each_times(rows, self.parts.T)).astype(np.float32)


@dataclass(frozen=True)
class Metric:
    """A linear map under which the distance between encodings is meaningful."""

    centre: Doubles
    axes: Doubles

    def __call__(self, encodings: Floats) -> Doubles:
        return each_times(encodings - self.centre, self.axes)
