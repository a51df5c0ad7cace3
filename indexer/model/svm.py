"""The ordinal SVM as plain arrays: one margin for each boundary between neighbouring classes."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from indexer.model.nnls import each_times
from storage.arrays import Doubles


@dataclass(frozen=True)
class Svm:
    """An RBF machine for each question "is it denser than this class?", on shared support vectors."""

    support: Doubles
    weights: Doubles
    """A column for each boundary, for the label; then again, fitted more tightly, for the search."""
    intercepts: Doubles
    gamma: float
    cost: float

    @cached_property
    def _norms(self) -> Doubles:
        return np.square(self.support).sum(axis=1)

    def margins(self, points: Doubles) -> Doubles:
        kernel = each_times(2 * points, self.support.T)
        kernel -= self._norms
        kernel -= np.square(points).sum(axis=1, keepdims=True)
        kernel *= self.gamma
        return each_times(np.exp(kernel, out=kernel), self.weights) + self.intercepts


@dataclass(frozen=True)
class Calibration:
    """A multinomial logistic model of the margins, fitted on patients that the SVM had not seen."""

    weights: Doubles
    intercepts: Doubles
    """One for each class of the scale; −∞ for a class that had no cases."""

    @property
    def held(self) -> NDArray[np.bool_]:
        """Which classes had cases."""
        return np.isfinite(self.intercepts)

    def probabilities(self, margins: Doubles) -> Doubles:
        logits = each_times(margins, self.weights) + self.intercepts
        odds = np.exp(logits - logits.max(axis=1, keepdims=True))
        return odds / odds.sum(axis=1, keepdims=True)
