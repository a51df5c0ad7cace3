"""Fit the two distances of familiarity. Their limits come from the collection's own patients, left out in turn."""

from dataclasses import replace

import numpy as np
from scipy.linalg import cholesky, lapack

from indexer.descriptors import texture
from indexer.descriptors.descriptor import TEXTURE_START
from indexer.model.examples import Examples, Ints, group_folds
from indexer.model.familiarity import Mahalanobis
from indexer.settings import Kind
from storage.arrays import Floats

USUAL = 0.9  # the quantile of own distances that limits are multiples of; higher ones are noisy
TISSUE_LIMITS = 1.3, 1.75  # under one own image in 100 is beyond the second
SCANNER_LIMITS = 1.1, 1.5  # about one own image in 20 is beyond the first, and one in 300 beyond the second
TISSUE_SHRINKAGE, SCANNER_SHRINKAGE = 0.3, 0.01  # towards uncorrelated features; more features need more


def fit_distances(examples: Examples, kind: Kind) -> tuple[Mahalanobis, Mahalanobis]:
    """One on the whole texture descriptor, and one on the few features that tell scanners apart.

    The first measures from the mean. The second measures from the nearest cases, so that a few cases from
    a new scanner make it familiar.
    """
    every, telling = TEXTURE_START + np.arange(texture.LENGTH[kind]), TEXTURE_START + texture.signature(kind)
    return (
        _fit(examples, every, TISSUE_SHRINKAGE, TISSUE_LIMITS, local=False),
        _fit(examples, telling, SCANNER_SHRINKAGE, SCANNER_LIMITS, local=True),
    )


def _fit(
    examples: Examples, features: Ints, shrinkage: float, limits: tuple[float, float], *, local: bool
) -> Mahalanobis:
    descriptors, folds = examples.descriptors, group_folds(examples.ranks, examples.patients, seed=0)
    if not folds.any():  # a single patient
        folds = np.arange(len(folds)) % 2
    own = [
        _around(descriptors[folds != fold], features, shrinkage, local).distances(descriptors[folds == fold])
        for fold in np.unique(folds)
    ]
    usual = max(float(np.quantile(np.concatenate(own), USUAL)), texture.LEAST_SPREAD)
    return replace(_around(descriptors, features, shrinkage, local), near=limits[0] * usual, far=limits[1] * usual)


def _around(descriptors: Floats, features: Ints, shrinkage: float, local: bool) -> Mahalanobis:
    known = descriptors[:, features].astype(float)
    mean, spread = known.mean(axis=0), np.maximum(known.std(axis=0), texture.LEAST_SPREAD)
    standard = (known - mean) / spread
    correlation = (1 - shrinkage) * (standard.T @ standard) / len(known) + shrinkage * np.eye(len(mean))
    inverse_root, _ = lapack.dtrtri(cholesky(correlation))
    whitening = np.ascontiguousarray(inverse_root / spread[:, None])
    return Mahalanobis(features, mean, whitening, (known - mean) @ whitening if local else np.zeros((1, len(mean))))
