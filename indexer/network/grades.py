"""From the network's score to the probabilities of density classes."""

import json
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache
from pathlib import Path

import numpy as np
from numpy.typing import ArrayLike

from indexer.density import BINARY, BIRADS, Scale
from storage.arrays import Doubles

CALIBRATION = Path(__file__).with_name("calibration.json")


@dataclass(frozen=True)
class Grading:
    """A proportional-odds model: the log odds of "denser than this class" are linear in the score."""

    cuts: Doubles
    """The scores at which neighbouring classes meet."""
    slope: float

    @property
    def middles(self) -> Doubles:
        """A score that is typical of each class. The classes at the ends count as one grade wide."""
        return np.convolve([self.cuts[0] - 1, *self.cuts, self.cuts[-1] + 1], [0.5, 0.5], "valid")

    def probabilities(self, scores: ArrayLike) -> Doubles:
        """One more axis than `scores`, with a place for each class."""
        denser = (1 + np.tanh(self.slope / 2 * (np.asarray(scores)[..., None] - self.cuts))) / 2
        return -np.diff(denser, prepend=1, append=0) + 0.0


@cache
def built_in(scale: Scale = BIRADS) -> Grading:
    """The shipped calibration. A scale of another number of classes divides the same range evenly."""
    shipped = json.loads(CALIBRATION.read_text(encoding="utf-8"))
    cuts = np.array(shipped["cuts"])
    if scale == BINARY:
        return Grading(cuts[1:2], shipped["slope"])
    places = np.arange(1, len(scale)) * len(BIRADS) / max(len(scale), 1)
    return Grading(np.interp(places, np.arange(1, len(BIRADS)), cuts), shipped["slope"])


def birads_of(scores: Sequence[float | None]) -> str | None:
    """The built-in grade of an image, or of an exam's views together. None if none shows a whole breast."""
    known = [score for score in scores if score is not None]
    return BIRADS[int(built_in().probabilities(np.mean(known)).argmax())] if known else None
