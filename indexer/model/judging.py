"""From what the SVM and the network make of an image to its label, or to the reason for giving none."""

from collections.abc import Sequence
from dataclasses import dataclass
from enum import Enum, auto

import numpy as np

from indexer.model.svm import Calibration
from indexer.network.grades import Grading
from storage.arrays import Doubles

CONTRADICTED = 0.06  # the whole breast's probability for an ROI's label, under which that label is withheld


class Doubt(Enum):
    UNLIKE = auto()
    """Its texture is unlike the reference's, and the network cannot stand in."""
    BEYOND = auto()
    """It is probably of a class that the reference lacks."""
    CONTRADICTED = auto()
    """The ROI's label contradicts the whole breast."""


@dataclass(frozen=True)
class Opinion:
    """What a model makes of one image, before it becomes a label."""

    margins: Doubles
    """The SVM's."""
    familiarity: float
    """1 for a texture like the reference's, down to 0 for another scanner's."""
    score: float | None
    """The network's; None for an image that was an ROI."""


@dataclass(frozen=True)
class Judgement:
    doubt: Doubt | None = None
    probabilities: Doubles | None = None
    """None if the label is withheld, or the reference has no labels."""

    @property
    def rank(self) -> int | None:
        """The label is the most probable class, so the two never disagree."""
        return None if self.probabilities is None else int(self.probabilities.argmax())


@dataclass(frozen=True)
class Blend:
    """How the SVM and the network share a label."""

    svm_share: float
    """For a wholly familiar image."""
    of_rois: bool
    """Whether the SVM sees only an ROI of what the network sees."""


def judge(
    views: Sequence[Opinion], calibration: Calibration, grading: Grading | None, blend: Blend | None
) -> Judgement:
    """Label an image, or an exam's views together. The less familiar they are, the more the network decides."""
    familiar = [view for view in views if view.familiarity > 0]
    scores = [view.score for view in views if view.score is not None]
    own = np.zeros(len(calibration.intercepts))
    if familiar:
        (own,) = calibration.probabilities(np.mean([view.margins for view in familiar], axis=0)[None])
    if not scores or grading is None or blend is None:
        return Judgement(None, own) if familiar else Judgement(Doubt.UNLIKE)

    graded = grading.probabilities(np.mean(scores))
    held = graded[calibration.held].sum()
    # The SVM knows only the classes that the reference holds, so it divides only their part of the probability.
    share = blend.svm_share * np.mean([view.familiarity**2 for view in views])
    chances = np.where(calibration.held, share * held * own + (1 - share) * graded, graded)
    if held < 0.5 or not calibration.held[chances.argmax()]:
        return Judgement(Doubt.BEYOND)
    if blend.of_rois and graded[chances.argmax()] < CONTRADICTED:
        return Judgement(Doubt.CONTRADICTED)
    return Judgement(None, chances)
