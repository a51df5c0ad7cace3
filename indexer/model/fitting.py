"""Fit a model with scikit-learn. Everything in it, settings too, comes from the examples that are given."""

import warnings

import numpy as np
from sklearn import config_context
from sklearn.decomposition import NMF, PCA
from sklearn.exceptions import ConvergenceWarning
from threadpoolctl import ThreadpoolController

from indexer.descriptors import pixels, texture
from indexer.model.basis import Basis, Metric, Scaling
from indexer.model.classifier import fit_classifier
from indexer.model.examples import UNLABELLED, Examples, Ints
from indexer.model.gauges import fit_gauges
from indexer.model.model import BATCH, Model
from indexer.model.nnls import Doubles
from indexer.settings import Settings
from storage.records import Floats

SPAN = 6.0  # standard deviations on each side of a feature's mean that are scaled to [0, 1]
NMF_ROUNDS = 30  # later rounds turn the parts but no longer change what they span
SEARCH_AXES = 32  # of the encodings' main axes; fewer dimensions keep a large search fast

_THREADS = ThreadpoolController()


def fit(examples: Examples, settings: Settings) -> Model:
    # One thread is the fastest at these sizes, and gives the same model on any number of cores.
    with _THREADS.limit(limits=1), config_context(skip_parameter_validation=True, assume_finite=True):
        scaling = _fit_scaling(examples.descriptors, settings)
        basis, encodings = _factorize(scaling(examples.descriptors), examples.ranks, settings)
        # What counts double in the search, for its looks, counts half for the label.
        for_label = basis.parts / np.resize(scaling.weights, basis.parts.shape[1]) ** 2
        metric, search = _fit_metric(for_label, encodings, None), _fit_metric(basis.parts, encodings, SEARCH_AXES)
        unlabelled = (scaling, basis, metric, search, *fit_gauges(examples, settings.kind))
        known = examples.ranks != UNLABELLED
        if len(set(examples.ranks[known])) < 2:
            return Model(*unlabelled)
        return Model(*unlabelled, *fit_classifier(metric(encodings[known]), examples[known], len(settings.scale)))


def _fit_scaling(descriptors: Floats, settings: Settings) -> Scaling:
    if settings.method == "pixels":
        ones = np.ones(np.prod(pixels.SHAPE[settings.kind]))
        return Scaling(0 * ones, ones, ones, complement=False)
    reach = SPAN * np.maximum(descriptors.std(axis=0, dtype=float), texture.LEAST_SPREAD)
    low = descriptors.mean(axis=0, dtype=float) - reach
    return Scaling(low, 1 / (2 * reach), texture.weights(settings.kind), complement=True)


def _factorize(rows: Doubles, ranks: Ints, settings: Settings) -> tuple[Basis, Floats]:
    basis = _fit_basis(rows, ranks, settings)
    return basis, np.vstack([basis.encode(rows[start : start + BATCH]) for start in range(0, len(rows), BATCH)])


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


def _fit_metric(parts: Doubles, encodings: Floats, keep: int | None) -> Metric:
    """Compare encodings by their reconstructions, on its main axes, scaled to a mean square of 1."""
    centre = encodings.mean(axis=0, dtype=float)
    root = np.linalg.cholesky(Basis(parts).gram)
    points = (encodings - centre) @ root
    variances, axes = np.linalg.eigh(points.T @ points / len(points))
    size = np.sqrt(variances[::-1][:keep].clip(0).sum())
    return Metric(centre, root @ axes[:, ::-1][:, :keep] / (size or 1))
