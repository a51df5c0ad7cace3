"""Fit an index's own cut points on the network's score, and decide how far its SVM outweighs them."""

import numpy as np
from scipy.optimize import minimize

from indexer.density import Scale
from indexer.descriptors.descriptor import scores_of
from indexer.model.examples import Examples, balanced_weights
from indexer.network.grades import Grading, built_in
from storage.arrays import Doubles

SHIFT_PRIOR = 0.2  # grades: the standard deviation by which a reader or a scanner moves all cut points together
CUT_PRIOR = 0.15  # and each one on its own
SLIP = 0.01  # probability that a label has nothing to do with its image, so that one such label moves nothing
EQUAL_SAY = 30  # labelled patients with which the SVM may count as much as the network
MAX_SHARE = 0.6  # the SVM's; more gains nothing on its own scanner, and lets a re-saving change the label


def fit_grading(examples: Examples, scale: Scale) -> Grading:
    """The most probable cut points, under a Gaussian prior around the built-in ones. A patient counts once."""
    prior, held = built_in(scale), np.unique(examples.ranks)
    examples = examples[~np.isnan(scores_of(examples.descriptors))]
    if not len(examples):
        return prior
    scores = scores_of(examples.descriptors)
    weights = balanced_weights(examples.ranks) / np.bincount(examples.patients)[examples.patients]
    precision = np.linalg.inv(SHIFT_PRIOR**2 + CUT_PRIOR**2 * np.eye(len(prior.cuts)))

    def cost(moves: Doubles) -> float:
        chances = Grading(np.sort(prior.cuts + moves), prior.slope).probabilities(scores) + SLIP
        # Conditional on the classes that the reference has, so that a missing class does not move its cut point.
        right = chances[np.arange(len(scores)), examples.ranks] / chances[:, held].sum(axis=1)
        return float(moves @ precision @ moves / 2 - weights @ np.log(right))

    return Grading(np.sort(prior.cuts + minimize(cost, 0 * prior.cuts).x), prior.slope)


def svm_share(examples: Examples, grading: Grading, held_out: Doubles) -> float:
    """The SVM's share of a label: the one that best predicts held-out patients, but little while they are few.

    `held_out` has the SVM's probabilities for each example, from folds that lacked its patient.
    """
    patients, scores = len(set(examples.patients)), scores_of(examples.descriptors)
    most, whole = min(patients**2 / (patients**2 + EQUAL_SAY**2), MAX_SHARE), np.flatnonzero(~np.isnan(scores))
    if 2 * len(whole) < len(examples):  # too few whole breasts to compare the two on
        return most
    truths = examples.ranks[whole]
    own, graded = held_out[whole, truths], grading.probabilities(scores[whole])[np.arange(len(whole)), truths]
    shares = np.linspace(0, most, 11)
    return float(max(shares, key=lambda share: np.log(share * own + (1 - share) * graded + SLIP).sum()))
