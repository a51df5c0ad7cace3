"""Fit on some patients, to be scored on others."""

from collections.abc import Iterator

import numpy as np

from indexer.model.apart import fit
from indexer.model.examples import FOLDS, UNLABELLED, Examples, Ints, group_folds, training_sample
from indexer.model.model import Model
from indexer.settings import Settings
from indexer.workers.progress import Progress
from storage.arrays import Rows


def fit_as_build(examples: Examples, settings: Settings) -> Model:
    """The model that `build` would fit on these examples."""
    groups: dict[tuple[str | None, str | None], Rows] = {
        (None, None if rank == UNLABELLED else settings.scale[rank]): np.flatnonzero(examples.ranks == rank)
        for rank in np.unique(examples.ranks)
    }
    return fit(examples[training_sample(groups)], settings)


def held_out(examples: Examples, settings: Settings, progress: Progress) -> Iterator[tuple[Model, Ints]]:
    """Each fold's labelled examples, with a model of the other patients. Nothing if those are too few."""
    labelled = examples.ranks != UNLABELLED
    if len(set(examples.patients[labelled])) >= FOLDS:
        folds = group_folds(examples.ranks, examples.patients, seed=0)
        for fold in range(FOLDS):
            if ((folds == fold) & labelled).any():
                yield (
                    fit_as_build(examples[folds != fold], settings),
                    np.flatnonzero((folds == fold) & labelled),
                )
            progress("Cross-validating", fold + 1, FOLDS)


def accuracy(examples: Examples, settings: Settings, progress: Progress) -> float | None:
    """Cross-validated by patient, a withheld label counted as wrong."""
    right = []
    for model, places in held_out(examples, settings, progress):
        test = examples[places]
        opinions = model.opinions(test.descriptors, model.encode(test.descriptors))
        right += [model.judge([opinion]).rank == rank for opinion, rank in zip(opinions, test.ranks, strict=True)]
    return float(np.mean(right)) if right else None
