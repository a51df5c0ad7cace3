"""Fit a model with scikit-learn. Everything in it, settings too, comes from the examples that are given."""

import warnings

import numpy as np
from sklearn import config_context
from sklearn.decomposition import NMF, PCA
from sklearn.exceptions import ConvergenceWarning
from sklearn.linear_model import LogisticRegression
from sklearn.svm import SVR
from threadpoolctl import ThreadpoolController

from indexer.descriptors import texture
from indexer.model.basis import Basis, Metric, Scaling
from indexer.model.examples import UNLABELLED, Examples, Ints, deal
from indexer.model.familiarity import Familiarity
from indexer.model.model import Model
from indexer.model.nnls import Doubles
from indexer.model.svm import Calibration, Svm
from indexer.settings import Settings
from storage.records import Floats

SPAN = 3.0  # standard deviations on each side of a feature's mean that are scaled to [0, 1]
NMF_ROUNDS = 100  # later rounds turn the parts but no longer change what they span
GAMMAS = (0.05, 0.15, 0.45)  # kernel widths, for points whose mean square is 1
COSTS = (0.5, 1.5, 4.5)
EPSILON = 0.2  # class ranks; errors this small cost nothing
TUNING_CASES = 600  # settings are chosen on at most about this many cases
CALIBRATION_COST = 10.0  # weak regularisation, that keeps probabilities finite when classes separate
SHRINKAGE = 0.1  # of the correlation matrix towards the identity
STRANGE_QUANTILE, STRANGE_MARGIN = 0.9, 1.6

_THREADS = ThreadpoolController()


def fit(examples: Examples, settings: Settings) -> Model:
    # One thread is the fastest at these sizes, and gives the same model on any number of cores.
    with _THREADS.limit(limits=1), config_context(skip_parameter_validation=True, assume_finite=True):
        textures = examples.descriptors[:, : texture.LENGTH[settings.kind]]
        scaling = _fit_scaling(examples.descriptors, textures.shape[1], settings)
        rows = scaling(examples.descriptors)
        basis = _fit_basis(rows, examples.ranks, settings)
        encodings = basis.encode(rows)
        metric = _fit_metric(basis, encodings, 0.0)
        search = _fit_metric(basis, encodings, 0.3)
        familiarity = _fit_familiarity(textures, deal(examples.ranks, examples.patients, seed=0))
        known = examples.ranks != UNLABELLED
        if len(set(examples.ranks[known])) < 2:
            return Model(scaling, basis, metric, search, familiarity)
        svm, calibration = _fit_classifier(metric(encodings[known]), examples[known], len(settings.scale))
        return Model(scaling, basis, metric, search, familiarity, svm, calibration)


def _fit_scaling(descriptors: Floats, texture_length: int, settings: Settings) -> Scaling:
    if settings.method == "pixels":
        length = descriptors.shape[1] - texture_length
        return Scaling(np.zeros(length), np.ones(length), complement=False)
    mean, spread = _moments(descriptors)
    return Scaling(mean - SPAN * spread, 1 / (2 * SPAN * spread), complement=True)


def _moments(descriptors: Floats) -> tuple[Doubles, Doubles]:
    return descriptors.mean(axis=0, dtype=float), np.maximum(descriptors.std(axis=0, dtype=float), 1e-4)


def _fit_basis(rows: Doubles, ranks: Ints, settings: Settings) -> Basis:
    if settings.decomposition == "pca":
        pca = PCA(min(settings.factors, *rows.shape), random_state=0).fit(rows)
        return Basis(pca.components_, pca.mean_)
    classes = np.unique(ranks[ranks != UNLABELLED])
    by_class = settings.method == "pixels" and len(classes) > 0
    groups = [rows[ranks == rank] for rank in classes] if by_class else [rows]
    return Basis(np.vstack([nmf_parts(group, settings.factors) for group in groups]))


def nmf_parts(rows: Doubles, factors: int) -> Doubles:
    """Parts of unit length, so that the weights of different factors can be compared."""
    nmf = NMF(min(factors, *rows.shape), init="nndsvd", max_iter=NMF_ROUNDS, random_state=0)
    with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
        parts = nmf.fit(rows).components_
    return parts / np.maximum(np.linalg.norm(parts, axis=1, keepdims=True), 1e-12)


def _fit_metric(basis: Basis, encodings: Floats, whitening: float) -> Metric:
    """Compare encodings by their reconstructions, with the variances of the main axes evened out in part."""
    centre, root = encodings.mean(axis=0, dtype=float), np.linalg.cholesky(basis.gram)
    points = (encodings - centre) @ root
    variances, axes = np.linalg.eigh(points.T @ points / len(points))
    axes = root @ axes[:, ::-1] * (variances[::-1] + 1e-3 * variances.mean() + 1e-12) ** (-whitening / 2)
    size = np.sqrt(np.square((encodings - centre) @ axes).sum(axis=1).mean())
    return Metric(centre, axes / (size or 1))


def _fit_classifier(points: Doubles, examples: Examples, classes: int) -> tuple[Svm, Calibration]:
    """Choose the settings, and calibrate, by cross-validation on the training patients."""
    ranks, folds = examples.ranks, deal(examples.ranks, examples.patients, seed=0)
    norms = np.square(points).sum(axis=1)
    distances = np.maximum(norms[:, None] + norms - 2 * points @ points.T, 0)
    few = deal(ranks, examples.patients, seed=1, folds=-(-len(ranks) // TUNING_CASES)) == 0

    def error(gamma: float, cost: float) -> float:
        scores = _held_out_scores(np.exp(-gamma * distances[np.ix_(few, few)]), ranks[few], folds[few], cost)
        return float(np.square(scores - ranks[few]).mean())

    gamma, cost = min(((gamma, cost) for gamma in GAMMAS for cost in COSTS), key=lambda pair: error(*pair))
    kernel = np.exp(-gamma * distances)
    svr = fit_svr(kernel, ranks, cost)
    svm = Svm(points[svr.support_], svr.dual_coef_[0], float(svr.intercept_[0]), gamma, cost)
    return svm, _fit_calibration(_held_out_scores(kernel, ranks, folds, cost), ranks, classes)


def fit_svr(kernel: Doubles, ranks: Ints, cost: float) -> SVR:
    return SVR(kernel="precomputed", C=cost, epsilon=EPSILON).fit(kernel, ranks)


def _held_out_scores(kernel: Doubles, ranks: Ints, folds: Ints, cost: float) -> Doubles:
    scores = np.full(len(ranks), ranks.mean())
    for fold in np.unique(folds):
        test, train = np.flatnonzero(folds == fold), np.flatnonzero(folds != fold)
        if len(train):
            svr = fit_svr(kernel[np.ix_(train, train)], ranks[train], cost)
            scores[test] = kernel[np.ix_(test, train[svr.support_])] @ svr.dual_coef_[0] + svr.intercept_[0]
    return scores


def _fit_calibration(scores: Doubles, ranks: Ints, classes: int) -> Calibration:
    logistic = LogisticRegression(C=CALIBRATION_COST).fit(scores[:, None], ranks)
    slopes, intercepts = np.zeros(classes), np.full(classes, -np.inf)
    intercepts[logistic.classes_] = 0
    fitted = logistic.classes_[-len(logistic.coef_) :]  # of two classes, scikit-learn models only the second
    slopes[fitted], intercepts[fitted] = logistic.coef_[:, 0], logistic.intercept_
    return Calibration(slopes, intercepts)


def _fit_familiarity(textures: Floats, folds: Ints) -> Familiarity:
    """The limit comes from how strange the collection's own patients look when they are left out."""

    def around(known: Floats, limit: float) -> Familiarity:
        mean, spread = _moments(known)
        standard = (known - mean) / spread
        correlation = (1 - SHRINKAGE) * standard.T @ standard / len(known) + SHRINKAGE * np.eye(len(mean))
        return Familiarity(mean, np.linalg.inv(np.linalg.cholesky(correlation)).T / spread[:, None], limit)

    if folds.max() == 0:  # a single patient
        folds = np.arange(len(folds)) % 2
    own = [around(textures[folds != fold], 1).strangeness(textures[folds == fold]) for fold in set(folds)]
    return around(
        textures, max(STRANGE_MARGIN * float(np.quantile(np.concatenate(own), STRANGE_QUANTILE)), 1)
    )
