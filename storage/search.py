"""Nearest cases at one generation: the snapshot, less later removals, plus later additions."""

from typing import Any

import numpy as np

from storage.arrays import Floats, Rows
from storage.reader import Reader
from storage.records import Filter, Hit
from storage.snapshot import Snapshot, join

EVERY_CASE = Filter()
REMEMBERED_FILTERS = 16  # a batch or a viewer repeats its filter; each costs a bit for every case


class Searcher:
    def __init__(self, reader: Reader, snapshot: Snapshot) -> None:
        self.state, self.snapshot = reader.state, snapshot
        self._removed = reader.removed_since_snapshot()
        self._recent_rows, self._recent = join(reader.batches("vector", after=reader.state.snapshot_row))
        self._selections: dict[str, tuple[Any, Rows]] = {}

    def nearest(self, reader: Reader, vector: Floats, k: int, only: Filter, *, exact: bool) -> list[Hit]:
        found = self.rows(reader, vector, k, only, exact=exact)
        cases = reader.cases(found)
        return [Hit(cases[row], distance) for row, distance in found.items() if row in cases]

    def rows(
        self, reader: Reader, vector: Floats, k: int, only: Filter = EVERY_CASE, *, exact: bool = False
    ) -> dict[int, float]:
        """k rows whenever k pass the filter, nearest first, with their distances."""
        selector, recent = self._selection(reader, only)
        squares, rows = np.empty(0, np.float32), np.empty(0, np.int64)
        if self.snapshot.dimensions == len(vector):  # an empty snapshot has no dimensions
            # Matches for a `where` may all lie far from the query, beyond the lists that are usually probed.
            squares, rows = self.snapshot.search(vector, k, selector, exact=exact or only.narrows)
            if len(rows) < k:
                squares, rows = self.snapshot.search(vector, k, selector, exact=True)
        if len(recent):
            squares = np.concatenate([squares, np.square(self._recent[recent] - vector).sum(axis=1)])
            rows = np.concatenate([rows, self._recent_rows[recent]])
        order = np.lexsort((rows, squares))[:k]
        return dict(zip(rows[order].tolist(), np.sqrt(squares[order]).tolist(), strict=True))

    def _selection(self, reader: Reader, only: Filter) -> tuple[Any, Rows]:
        """A FAISS selector for the snapshot, and the places of the recent vectors that pass."""
        if (selection := self._selections.get(repr(only))) is None:
            if len(self._selections) >= REMEMBERED_FILTERS:
                self._selections = {}
            selection = self._selections[repr(only)] = self._select(reader, only)
        return selection

    def _select(self, reader: Reader, only: Filter) -> tuple[Any, Rows]:
        import faiss

        if only.narrows:
            allowed = reader.matching(only)
            bits = np.zeros(allowed.max(initial=0) + 1, bool)
            bits[allowed] = True
            selector = faiss.IDSelectorBitmap(np.packbits(bits, bitorder="little"))
            return selector, np.flatnonzero(np.isin(self._recent_rows, allowed))
        barred = np.array([*self._removed, *reader.rows_of_patients(only.exclude_patients)], np.int64)
        selector = faiss.IDSelectorNot(faiss.IDSelectorBatch(barred)) if len(barred) else None
        return selector, np.flatnonzero(~np.isin(self._recent_rows, barred))
