"""The ordinal SVM as plain arrays: a regression of the class's rank, and probabilities from that score."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from indexer.model.nnls import Doubles, each_times


@dataclass(frozen=True)
class Svm:
    support: Doubles
    weights: Doubles
    intercept: float
    gamma: float
    cost: float

    @cached_property
    def _norms(self) -> Doubles:
        return np.square(self.support).sum(axis=1)

    def score(self, points: Doubles) -> Doubles:
        """About 0 for the least dense class, 1 for the next, and so on."""
        kernel = each_times(2 * points, self.support.T)
        kernel -= self._norms
        kernel -= np.square(points).sum(axis=1, keepdims=True)
        kernel *= self.gamma
        return each_times(np.exp(kernel, out=kernel), self.weights[:, None])[:, 0] + self.intercept


@dataclass(frozen=True)
class Calibration:
    """A multinomial logistic model of the score, fitted on patients that the SVM had not seen."""

    slopes: Doubles
    intercepts: Doubles
    """One of each for every class of the scale; −∞ for a class that had no cases."""

    def probabilities(self, scores: Doubles) -> Doubles:
        logits = scores[:, None] * self.slopes + self.intercepts
        odds = np.exp(logits - logits.max(axis=1, keepdims=True))
        return odds / odds.sum(axis=1, keepdims=True)
