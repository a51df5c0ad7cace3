"""Fit the two gauges of familiarity. Their limits come from the collection's own patients, left out in turn."""

from dataclasses import replace

import numpy as np
from scipy.linalg import cholesky, lapack

from indexer.anatomy.picture import Kind
from indexer.descriptors import texture
from indexer.model.examples import Examples, Ints, group_folds
from indexer.model.familiarity import Gauge
from storage.records import Floats

USUAL = 0.9  # the quantile of own distances that limits are multiples of; higher ones are noisy
TISSUE_LIMIT = 1.75  # under one own image in 100 is beyond it
FOREIGN_LIMIT = 1.33  # about one own image in 100 is beyond it
SCANNER_LIMIT = {"film": 2.2, "roi": 1.6}  # lower for an ROI, which has no outline to show that it is a breast
TISSUE_SHRINKAGE, SCANNER_SHRINKAGE = 0.3, 0.01  # towards uncorrelated features; more features need more


def fit_gauges(examples: Examples, kind: Kind) -> tuple[Gauge, Gauge]:
    """One on the whole texture descriptor, and one on the few features that tell scanners apart.

    The first measures from the mean. The second measures from the nearest cases, so that a few cases from
    a new scanner make it familiar.
    """
    tissue, usual = _fit(examples, np.arange(texture.LENGTH[kind]), TISSUE_SHRINKAGE, local=False)
    scanner, typical = _fit(examples, texture.signature(kind), SCANNER_SHRINKAGE, local=True)
    return (
        replace(tissue, strange=TISSUE_LIMIT * usual),
        replace(scanner, foreign=FOREIGN_LIMIT * typical, strange=SCANNER_LIMIT[kind] * typical),
    )


def _fit(examples: Examples, features: Ints, shrinkage: float, *, local: bool) -> tuple[Gauge, float]:
    descriptors, folds = examples.descriptors, group_folds(examples.ranks, examples.patients, seed=0)
    if not folds.any():  # a single patient
        folds = np.arange(len(folds)) % 2
    own = [
        _around(descriptors[folds != fold], features, shrinkage, local).distances(descriptors[folds == fold])
        for fold in np.unique(folds)
    ]
    return _around(descriptors, features, shrinkage, local), float(np.quantile(np.concatenate(own), USUAL))


def _around(descriptors: Floats, features: Ints, shrinkage: float, local: bool) -> Gauge:
    known = descriptors[:, features].astype(float)
    mean, spread = known.mean(axis=0), np.maximum(known.std(axis=0), texture.LEAST_SPREAD)
    standard = (known - mean) / spread
    correlation = (1 - shrinkage) * (standard.T @ standard) / len(known) + shrinkage * np.eye(len(mean))
    inverse_root, _ = lapack.dtrtri(cholesky(correlation))
    whitening = np.ascontiguousarray(inverse_root / spread[:, None])
    return Gauge(features, mean, whitening, (known - mean) @ whitening if local else np.zeros((1, len(mean))))
