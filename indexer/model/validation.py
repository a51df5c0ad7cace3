"""Fit on some patients, to be scored on others."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from indexer.errors import CollectionError
from indexer.model.apart import fit
from indexer.model.examples import FOLDS, UNLABELLED, Examples, Ints, group_folds, hold_out, training_sample
from indexer.model.judging import Judgement
from indexer.model.model import Model
from indexer.settings import Settings
from indexer.workers.progress import Progress
from storage.arrays import Rows


@dataclass(frozen=True)
class Split:
    train: Ints
    test: Ints
    repeat: int = 0
    fold: int = 0


def fit_as_build(examples: Examples, settings: Settings) -> Model:
    """The model that `build` would fit on these examples."""
    groups: dict[tuple[str | None, str | None], Rows] = {
        (None, None if rank == UNLABELLED else settings.scale[rank]): np.flatnonzero(examples.ranks == rank)
        for rank in np.unique(examples.ranks)
    }
    return fit(examples[training_sample(groups)], settings)


def random_splits(
    examples: Examples, groups: Ints, seeds: Sequence[int], folds: int, share: float | None
) -> list[Split]:
    """Stratified folds, or with `share` one hold-out, for each seed. A group is never divided."""
    if (count := len(set(groups[examples.ranks != UNLABELLED]))) < folds:
        raise CollectionError(f"{count} labelled patients cannot fill {folds} folds; add patients, or lower --folds")
    splits = []
    for repeat, seed in enumerate(seeds):
        if share is None:
            assigned = group_folds(examples.ranks, groups, seed, folds)
            tests = [assigned == fold for fold in range(folds)]
        else:
            tests = [hold_out(examples.ranks, groups, seed, share)]
        splits += [Split(np.flatnonzero(~test), np.flatnonzero(test), repeat, fold) for fold, test in enumerate(tests)]
    return splits


def held_out(examples: Examples, settings: Settings, progress: Progress) -> Iterator[tuple[int, Judgement]]:
    """Each labelled example's place, and what a model of other patients makes of it. Nothing if those are too few."""
    labelled = examples.ranks != UNLABELLED
    enough = len(set(examples.patients[labelled])) >= FOLDS
    for split in random_splits(examples, examples.patients, [0], FOLDS, None) if enough else ():
        if len(places := split.test[labelled[split.test]]):
            model, descriptors = fit_as_build(examples[split.train], settings), examples.descriptors[places]
            opinions = model.opinions(descriptors, model.encode(descriptors))
            yield from zip(places.tolist(), (model.judge([one]) for one in opinions), strict=True)
        progress("Cross-validating", split.fold + 1, FOLDS)


def accuracy(examples: Examples, settings: Settings, progress: Progress) -> float | None:
    """Cross-validated by patient, a withheld label counted as wrong."""
    right = [one.rank == examples.ranks[place] for place, one in held_out(examples, settings, progress)]
    return float(np.mean(right)) if right else None
