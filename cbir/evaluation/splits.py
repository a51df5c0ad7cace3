"""The split that a table's own column gives."""

import numpy as np

from cbir.evaluation.cohort import Cohort
from indexer.collection.tables.columns import snake_case
from indexer.errors import TableError
from indexer.model.validation import Split

TRAIN_WORDS = {"train", "training", "reference"}
TEST_WORDS = {"test", "testing"}
VALIDATION_WORDS = {"val", "valid", "validation", "dev"}
MAX_OWN_FOLDS = 20  # a column with more values than this is not a split


def own_splits(cohort: Cohort, column: str, table: object) -> list[Split]:
    """The table's own split: train and test, or else one fold for each value."""
    sides = np.array([case.metadata.get(snake_case(column), "").lower() for case in cohort.cases])
    values = sorted(set(sides.tolist()) - {""})
    if not 2 <= len(values) <= MAX_OWN_FOLDS:
        raise TableError(f"{table}: column {column!r} has {len(values)} values; give train and test, or fold numbers")
    first: dict[int, str] = {}
    for case, patient, side in zip(cohort.cases, cohort.examples.patients.tolist(), sides.tolist(), strict=True):
        if side and first.setdefault(patient, side) != side:
            raise TableError(
                f"{table}: patient {case.patient}, or a copy of {case.id}, is in both {first[patient]} and {side}; "
                "keep each patient on one side, or the figures are inflated"
            )
    if TRAIN_WORDS.isdisjoint(values):
        return [
            Split(np.flatnonzero((sides != value) & (sides != "")), np.flatnonzero(sides == value), fold=fold)
            for fold, value in enumerate(values)
        ]
    if unknown := set(values) - TRAIN_WORDS - TEST_WORDS - VALIDATION_WORDS:
        raise TableError(f"{table}: column {column!r} holds {min(unknown)!r}; use train, validation or test")
    tested = VALIDATION_WORDS if TEST_WORDS.isdisjoint(values) else TEST_WORDS
    return [Split(np.flatnonzero(np.isin(sides, [*TRAIN_WORDS])), np.flatnonzero(np.isin(sides, [*tested])))]
