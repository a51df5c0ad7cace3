"""Fit the ordinal SVM and its probabilities, choosing settings by cross-validation on the training patients."""

from itertools import product

import numpy as np
from numpy.typing import NDArray
from scipy.optimize import minimize
from scipy.special import log_softmax
from sklearn.metrics.pairwise import rbf_kernel
from sklearn.svm import SVC

from indexer.model.examples import Examples, Ints, balanced_weights, group_folds
from indexer.model.svm import Calibration, Svm
from storage.arrays import Doubles

GAMMAS = (0.25, 0.45)  # kernel widths, for points whose mean square is 1
COSTS = (1.2, 2.4)  # a wider grid picks by noise on a few hundred cases
TIGHT_COST = 40.0  # for the search: machines that put nearly every reference case on its own label's side
CACHE_MB = 4  # libsvm would keep a second copy of the kernel
TUNING_CASES = 1200  # settings are chosen on at most about this many cases
CALIBRATION_RIDGE = 1.0  # weak regularisation, which keeps probabilities finite when classes separate
LEAST_SLOPE = 0.5  # log odds for each unit of a boundary's own margin; it keeps a small index from inverting the scale


def fit_classifier(points: Doubles, examples: Examples, classes: int) -> tuple[Svm, Calibration, Calibration, Doubles]:
    """The SVM; its calibration for one image, and for the mean of an exam's views; and the held-out margins."""
    ranks, folds = examples.ranks, group_folds(examples.ranks, examples.patients, seed=0)
    denser = ranks[:, None] > np.unique(ranks)[:-1]
    few = group_folds(ranks, examples.patients, seed=1, folds=-(-len(ranks) // TUNING_CASES)) == 0
    trials = {pair: _held_out_margins(points[few], denser[few], folds[few], *pair) for pair in product(GAMMAS, COSTS)}
    gamma, cost = min(trials, key=lambda pair: np.square(trials[pair].clip(-1, 1) - (2 * denser[few] - 1)).mean())
    margins = trials[gamma, cost] if few.all() else _held_out_margins(points, denser, folds, gamma, cost)
    kernel = rbf_kernel(points, gamma=gamma)
    machines = (_fit_machines(kernel, denser, each) for each in (cost, TIGHT_COST))
    weights, intercepts = map(np.hstack, zip(*machines, strict=True))
    support = weights.any(axis=1)
    return (
        Svm(points[support], weights[support], intercepts, gamma, cost),
        _fit_calibration(margins, ranks, classes),
        _fit_calibration(_patient_means(margins, examples.patients), ranks, classes),
        margins,
    )


def _fit_machines(kernel: Doubles, denser: NDArray[np.bool_], cost: float) -> tuple[Doubles, Doubles]:
    weights, intercepts = np.zeros(denser.shape), np.zeros(denser.shape[1])
    for boundary, sides in enumerate(denser.T):
        if sides.all() or not sides.any():  # a small fold can lack one side
            intercepts[boundary] = 1 if sides.any() else -1
        else:
            machine = SVC(kernel="precomputed", C=cost, cache_size=CACHE_MB).fit(kernel, sides)
            weights[machine.support_, boundary], intercepts[boundary] = (
                machine.dual_coef_[0],
                machine.intercept_[0],
            )
    return weights, intercepts


def _held_out_margins(points: Doubles, denser: NDArray[np.bool_], folds: Ints, gamma: float, cost: float) -> Doubles:
    margins = np.zeros(denser.shape)
    for fold in np.unique(folds):
        test, train = folds == fold, folds != fold
        if train.any():
            weights, intercepts = _fit_machines(rbf_kernel(points[train], gamma=gamma), denser[train], cost)
            margins[test] = Svm(points[train], weights, intercepts, gamma, cost).margins(points[test])
    return margins


def _patient_means(margins: Doubles, patients: Ints) -> Doubles:
    _, patient, images = np.unique(patients, return_inverse=True, return_counts=True)
    return np.stack([np.bincount(patient, column) / images for column in margins.T], axis=1)[patient]


def _fit_calibration(margins: Doubles, ranks: Ints, classes: int) -> Calibration:
    """Adjacent-category logistic regression. No weight is negative, so a higher margin always means denser."""
    held, boundaries = np.unique(ranks), margins.shape[1]
    inputs, truths = np.column_stack([margins, np.ones(len(ranks))]), ranks[:, None] == held
    importance, passed = balanced_weights(ranks)[:, None], np.triu(np.ones((boundaries, len(held))), 1)

    def cost(flat: Doubles) -> tuple[float, Doubles]:
        steps = flat.reshape(-1, boundaries)  # the log odds of each class against the one before
        logs = log_softmax(inputs @ steps @ passed, axis=1)
        ridge = CALIBRATION_RIDGE * np.vstack([steps[:-1], np.zeros(boundaries)])
        gradient = inputs.T @ (importance * (np.exp(logs) - truths)) @ passed.T + ridge
        return (ridge * steps).sum() / 2 - (importance * logs)[truths].sum(), gradient.ravel()

    least = np.append(LEAST_SLOPE * np.eye(boundaries), np.full(boundaries, -np.inf))
    steps = minimize(cost, least.clip(0), jac=True, bounds=[(low, None) for low in least]).x
    logits = steps.reshape(-1, boundaries) @ passed
    weights, intercepts = np.zeros((boundaries, classes)), np.full(classes, -np.inf)
    weights[:, held], intercepts[held] = logits[:-1], logits[-1]
    return Calibration(weights, intercepts)
