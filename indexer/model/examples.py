"""Descriptors with their labels and patients, and the ways to split them."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from indexer.density import Scale
from indexer.errors import CollectionError
from storage.arrays import Doubles, Floats, Rows
from storage.records import Case

Ints = NDArray[np.intp]

UNLABELLED = -1
FOLDS = 5
BALANCE = 0.5  # 0 keeps the collection's class shares and 1 evens them; at 0 a rare class is never the label
MAX_TRAINING = 3000  # cases; the SVM's time grows with their square
GROUP_FLOOR = 100  # the fewest cases of one class and source that a sample keeps
MIN_CASES = 5  # fewer give no spread to scale by
MIN_CLASS_CASES = 3  # so that a class can be both learned and checked


@dataclass(frozen=True)
class Examples:
    descriptors: Floats
    ranks: Ints
    """Each case's place on the density scale, or UNLABELLED."""
    patients: Ints
    """Equal for cases that must stay on one side of any split."""

    @classmethod
    def of(cls, cases: Sequence[Case], descriptors: Floats, scale: Scale) -> Self:
        return cls(descriptors, ranks_of([case.density for case in cases], scale), _patient_numbers(cases))

    def __len__(self) -> int:
        return len(self.ranks)

    def __getitem__(self, chosen: NDArray[Any]) -> Self:
        return type(self)(self.descriptors[chosen], self.ranks[chosen], self.patients[chosen])


def ranks_of(densities: Sequence[str | None], scale: Scale) -> Ints:
    return np.array([scale.index(density) if density else UNLABELLED for density in densities], np.intp)


def balanced_weights(ranks: Ints) -> Doubles:
    """Each labelled case's weight in a fit: 1 on average, and more in a rare class."""
    weights = np.bincount(ranks)[ranks] ** -BALANCE
    return weights / weights.mean()


def group_folds(ranks: Ints, patients: Ints, seed: int, folds: int = FOLDS) -> Ints:
    """Stratified group folds: each case's fold, with patients shuffled and spread evenly by class."""
    _, first, patient = np.unique(patients, return_index=True, return_inverse=True)
    order = np.lexsort((np.random.default_rng(seed).random(len(first)), ranks[first]))
    return (np.argsort(order) % folds)[patient]


def hold_out(ranks: Ints, patients: Ints, seed: int, share: float) -> NDArray[np.bool_]:
    """The cases of this share of the patients, stratified."""
    place = group_folds(ranks, patients, seed, folds=len(patients))
    return np.floor((place + 1) * share + 0.5) > np.floor(place * share + 0.5)


def training_sample(groups: Mapping[tuple[str | None, str | None], Rows]) -> Rows:
    """At most about MAX_TRAINING of the rows of each source and density, labelled ones first.

    Groups shrink in proportion, but a rare class or a few local cases are never sampled away.
    """
    random, chosen = np.random.default_rng(0), [np.empty(0, np.int64)]
    labelled = sum(len(rows) for (_, density), rows in groups.items() if density)
    unlabelled = sum(map(len, groups.values())) - labelled
    floor = min(GROUP_FLOOR, MAX_TRAINING // (2 * max(len(groups), 1)))
    for (_, density), rows in sorted(groups.items(), key=lambda group: str(group[0])):
        share = MAX_TRAINING / labelled if density else max(MAX_TRAINING - labelled, 0) / unlabelled
        count = max(round(share * len(rows)), floor)
        chosen.append(rows if count >= len(rows) else random.choice(rows, count, replace=False))
    return np.sort(np.concatenate(chosen))


def check_classes(densities: Sequence[str | None], where: object) -> None:
    """Refuse a collection that cannot train a model. One with no labels at all only retrieves."""
    if len(densities) < MIN_CASES:
        raise CollectionError(f"{where}: {len(densities)} usable images; give at least {MIN_CASES}")
    counts = Counter(filter(None, densities))
    if len(counts) == 1:
        raise CollectionError(
            f"{where}: every label is {next(iter(counts))}; give at least two classes, or no labels to only retrieve"
        )
    for density, count in counts.items():
        if count < MIN_CLASS_CASES:
            raise CollectionError(
                f"{where}: class {density} has only {count} of the {MIN_CLASS_CASES} cases that it needs; "
                "add cases, leave those unlabelled, or use --binary"
            )


def _patient_numbers(cases: Sequence[Case]) -> Ints:
    """Cases share a number if they share a patient or, under whatever names, an image."""
    leader = list(range(len(cases)))

    def find(place: int) -> int:
        while leader[place] != place:
            leader[place] = place = leader[leader[place]]
        return place

    first: dict[tuple[str, str], int] = {}
    for place, case in enumerate(cases):
        for kind, value in (("patient", case.patient), ("image", case.digest)):
            if value:
                low, high = sorted((find(place), find(first.setdefault((kind, value), place))))
                leader[high] = low
    return np.array([find(place) for place in range(len(cases))], np.intp)
