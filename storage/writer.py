"""Every change to the tables, inside one transaction."""

import secrets
from collections.abc import Iterable, Sequence
from dataclasses import replace
from typing import Any

import sqlalchemy as sa

from storage.reader import Reader, tag
from storage.records import Case, Entry, Floats, Origin, Rows
from storage.schema import BLOBS, cases, descriptors, encodings, model, pictures, removed, state, tags


class Writer(Reader):
    """A reader that may also write. A transaction that changes a case or the model is one generation."""

    def __init__(self, connection: sa.Connection) -> None:
        super().__init__(connection)
        self._next_generation = self.state.generation + 1

    def add(self, entries: Sequence[Entry], encoded: tuple[Floats, Floats] | None = None) -> None:
        """Append cases, with their encodings and vectors if there is a model yet."""
        if not entries:
            return
        inserted = self.connection.execute(
            cases.insert().returning(cases.c.row, cases.c.id),
            [vars(entry.case) | vars(entry.origin) for entry in entries],
        )
        row_of = {case_id: row for row, case_id in inserted}
        by_row = {row_of[entry.case.id]: entry for entry in entries}
        self._insert(tags, [found for row, entry in by_row.items() for found in _tags(row, entry.case)])
        self._insert(pictures, [(row, entry.picture) for row, entry in by_row.items() if entry.picture])
        self._insert(descriptors, [(row, _blob(entry.descriptor)) for row, entry in by_row.items()])
        if encoded:
            self._insert(
                encodings,
                [(row, _blob(h), _blob(v), False, None) for row, h, v in zip(by_row, *encoded, strict=True)],
            )
        self.set_state(cases=self.state.cases + len(entries))

    def amend(self, row: int, old: Case, new: Case, origin: Origin) -> None:
        """Correct what is known of a case whose picture is the same."""
        self.connection.execute(cases.update().where(cases.c.row == row), vars(new) | vars(origin))
        if new != old:
            self._untag({row: old})
            self._insert(tags, _tags(row, new))
            self.set_state()

    def remove(self, rows: Iterable[int]) -> None:
        doomed = self.cases(rows)
        if not doomed:
            return
        each = [{"doomed": row} for row in doomed]
        for column in BLOBS.values():
            zeroed = column.table.update().values({column: sa.func.zeroblob(sa.func.length(column))})
            self.connection.execute(zeroed.where(column.table.c.row == sa.bindparam("doomed")), each)
        self.connection.execute(cases.delete().where(cases.c.row == sa.bindparam("doomed")), each)
        self._untag(doomed)
        self._insert(removed, [(row, self._next_generation) for row in doomed])
        self.set_state(cases=self.state.cases - len(doomed))

    def redescribe(self, row: int, descriptor: Floats) -> None:
        """Compact the file afterwards: a row of another length moves its neighbours, which can leave copies."""
        self.connection.execute(descriptors.update().where(descriptors.c.row == row), {"descriptor": _blob(descriptor)})

    def relabel_picture(self, row: int, picture: bytes, percent_density: float) -> None:
        """Store new tissue labels for the same pixels. Compact the file afterwards, as for `redescribe`."""
        self.connection.execute(pictures.update().where(pictures.c.row == row), {"picture": picture})
        self.connection.execute(cases.update().where(cases.c.row == row), {"percent_density": percent_density})

    def replace_model(self, arrays: bytes, encoded: Iterable[tuple[Rows, Floats, Floats]]) -> bool:
        """Store a model and every case's encoding and vector under it. True if removed cases left space."""
        for table in (model, encodings):
            self.connection.execute(table.delete())
        self._insert(model, [(arrays,)])
        for rows, codes, vectors in encoded:
            labels = sa.select(cases.c.row, cases.c.density).where(cases.c.row.between(int(rows[0]), int(rows[-1])))
            density: dict[int, str] = dict(map(tuple, self.connection.execute(labels)))
            batch = zip(rows.tolist(), codes, vectors, strict=True)
            self._insert(encodings, [(row, _blob(h), _blob(v), True, density.get(row)) for row, h, v in batch])
        for table in (pictures, descriptors):
            self.connection.execute(table.delete().where(table.c.row.in_(sa.select(removed.c.row))))
        self.set_state(fit=secrets.token_hex(8))
        return self.connection.execute(removed.delete()).rowcount > 0

    def name_snapshot(self) -> None:
        """Declare a new FAISS file, of the cases as they are now."""
        last = self.connection.scalar(sa.select(sa.func.max(cases.c.row))) or 0
        self.set_state(snapshot=secrets.token_hex(8), snapshot_row=last, snapshot_generation=self._next_generation)

    def set_state(self, **changes: Any) -> None:
        self.state = replace(replace(self.state, generation=self._next_generation), **changes)
        self.connection.execute(state.update(), vars(self.state))

    def _untag(self, tagged: dict[int, Case]) -> None:
        doomed = [dict(zip("kvr", found, strict=True)) for item in tagged.items() for found in _tags(*item)]
        if doomed:
            same = (column == sa.bindparam(name) for column, name in zip(tags.c, "kvr", strict=True))
            self.connection.execute(tags.delete().where(*same), doomed)

    def _insert(self, table: sa.Table, records: Sequence[tuple[Any, ...]]) -> None:
        """Whole records as plain tuples, which spares a rebuild a dictionary for each of a million cases."""
        if records:
            self.connection.exec_driver_sql(str(table.insert().compile(self.connection)), list(records))


def _tags(row: int, case: Case) -> list[tuple[str, str, int]]:
    """A value is found whole, and so is each of several values joined by semicolons."""
    found = {(key, tag(part)) for key, value in case.metadata.items() for part in (value, *value.split(";"))}
    return [(key, value, row) for key, value in sorted(found)]


def _blob(array: Floats) -> bytes:
    return array.astype("<f4", copy=False).tobytes()
