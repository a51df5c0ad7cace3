"""Every change to the tables, inside one transaction."""

import secrets
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from typing import Any

import sqlalchemy as sa

from storage import checksums
from storage.arrays import Floats, Rows
from storage.marks import Mark
from storage.names import Name
from storage.reader import Reader, tag
from storage.records import Case, Entry, Record
from storage.schema import (
    BLOBS,
    cases,
    descriptors,
    encodings,
    erased,
    erased_pictures,
    marks,
    model,
    pictures,
    removed,
    state,
    tags,
)


class Writer(Reader):
    """A reader that may also write. A transaction that changes a case or the model is one generation."""

    def __init__(self, connection: sa.Connection) -> None:
        super().__init__(connection)
        self._next_generation = self.state.generation + 1

    def add(self, entries: Sequence[Entry], encoded: tuple[Floats, Floats] | None = None) -> None:
        """Append cases, with their encodings and vectors if there is a model yet."""
        if not entries:
            return
        self.connection.execute(cases.insert(), list(map(_cells, entries)))
        row_of = {name: row for row, name in self.rows_of("id", (one.record.case.id for one in entries)).items()}
        by_row = {row_of[entry.record.case.id]: entry for entry in entries}
        self._make_findable({row: entry.record for row, entry in by_row.items()})
        self._insert(pictures, [(row, entry.picture) for row, entry in by_row.items() if entry.picture])
        self._insert(descriptors, [(row, _blob(entry.descriptor)) for row, entry in by_row.items()])
        if encoded:
            self._insert(
                encodings,
                [(row, _blob(h), _blob(v), False, None) for row, h, v in zip(by_row, *encoded, strict=True)],
            )
        self.set_state(cases=self.state.cases + len(entries))

    def amend(self, row: int, old: Record, new: Record) -> None:
        """Correct what is known of a case. If it was damaged it keeps its checksum, so that the damage still shows."""
        was_sound = cases.c.checksum == checksums.of_case(old.case)
        checksum = sa.case((was_sound, checksums.of_case(new.case)), else_=cases.c.checksum)
        self._update(row, **vars(new.case), origin=_origin(new), checksum=checksum)
        self._make_unfindable({row: old.case})
        self._make_findable({row: new})
        if (new.case, new.correction) != (old.case, old.correction):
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
        self._make_unfindable(doomed)
        self._insert(removed, [(row, self._next_generation) for row in doomed])
        self.set_state(cases=self.state.cases - len(doomed))

    def keep_out(self, doomed: Iterable[Mark], simhashes: Iterable[bytes] = ()) -> None:
        """Remember that the cases with these marks and pictures were erased."""
        self._insert(erased_pictures, [(one,) for one in simhashes])
        if values := [{"value": mark.erased} for mark in doomed]:
            self.connection.execute(erased.insert().prefix_with("OR IGNORE"), values)

    def let_in(self, restored: Iterable[Mark], simhashes: Iterable[bytes]) -> None:
        for simhash in simhashes:
            self.connection.execute(erased_pictures.delete().where(erased_pictures.c.simhash == simhash))
        if values := [{"restored": mark.erased} for mark in restored]:
            self.connection.execute(erased.delete().where(erased.c.value == sa.bindparam("restored")), values)

    def take_erasures(self, other: Reader) -> None:
        """Keep out what another index with the same key keeps out."""
        for table in (erased, erased_pictures):
            self.connection.execute(table.delete())
            self._insert(table, list(map(tuple, other.connection.execute(sa.select(table)))))

    def redescribe(self, row: int, descriptor: Floats) -> None:
        self.connection.execute(descriptors.update().where(descriptors.c.row == row), {"descriptor": _blob(descriptor)})
        self._update(row, descriptor_checksum=checksums.of_bytes(_blob(descriptor)))

    def repaint(self, row: int, picture: bytes) -> None:
        self.connection.execute(pictures.update().where(pictures.c.row == row), {"picture": picture})
        self._update(row, picture_checksum=checksums.of_bytes(picture))

    def replace_model(self, arrays: bytes, encoded: Iterable[tuple[Rows, Floats, Floats]]) -> None:
        """Store a model and every case's encoding and vector under it."""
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
        any_removed = self.connection.execute(removed.delete()).rowcount > 0
        self.set_state(fit=secrets.token_hex(8), untidy=self.state.untidy or any_removed)

    def name_snapshot(self) -> None:
        """Declare a new FAISS file, of the cases as they are now."""
        last = self.connection.scalar(sa.select(sa.func.max(cases.c.row))) or 0
        self.set_state(snapshot=secrets.token_hex(8), snapshot_row=last, snapshot_generation=self._next_generation)

    def set_state(self, **changes: Any) -> None:
        self.state = replace(replace(self.state, generation=self._next_generation), **changes)
        self.connection.execute(state.update(), vars(self.state))

    def _update(self, row: int, **values: Any) -> None:
        self.connection.execute(cases.update().where(cases.c.row == row).values(values))

    def _make_findable(self, records: Mapping[int, Record]) -> None:
        self._insert(tags, [one for row, record in records.items() for one in tags_of(row, record.case.metadata)])
        self._insert(
            marks,
            [(one.value, row, one.kind, one.stamp) for row, record in records.items() for one in self._marks(record)],
        )

    def _marks(self, record: Record) -> frozenset[Mark]:
        """With that of its patient, so that she is found however her name is spelled."""
        case = record.case
        return record.marks | {self.key.patient(Name.of_stored(case.source, one)) for one in [case.patient] if one}

    def _make_unfindable(self, held: Mapping[int, Case]) -> None:
        self.connection.execute(marks.delete().where(marks.c.row == sa.bindparam("r")), [{"r": row} for row in held])
        doomed = [
            dict(zip("kvr", one, strict=True)) for row, case in held.items() for one in tags_of(row, case.metadata)
        ]
        if doomed:
            same = (column == sa.bindparam(name) for column, name in zip(tags.c, "kvr", strict=True))
            self.connection.execute(tags.delete().where(*same), doomed)

    def _insert(self, table: sa.Table, records: Sequence[tuple[Any, ...]]) -> None:
        """Whole records as plain tuples, which spares a rebuild a dictionary for each of a million cases."""
        if records:
            self.connection.exec_driver_sql(str(table.insert().compile(self.connection)), list(records))


def _cells(entry: Entry) -> dict[str, Any]:
    return vars(entry.record.case) | {
        "origin": _origin(entry.record),
        "checksum": checksums.of_case(entry.record.case),
        "picture_checksum": checksums.of_bytes(entry.picture),
        "descriptor_checksum": checksums.of_bytes(_blob(entry.descriptor)),
    }


def _origin(record: Record) -> dict[str, Any]:
    return vars(record.origin) | ({"correction": vars(record.correction)} if record.correction else {})


def tags_of(row: int, metadata: Mapping[str, str]) -> list[tuple[str, str, int]]:
    """A value is found whole, and so is each of several values joined by semicolons."""
    found = {(key, tag(part)) for key, value in metadata.items() for part in (value, *value.split(";"))}
    return [(key, value, row) for key, value in sorted(found)]


def _blob(array: Floats) -> bytes:
    return array.astype("<f4", copy=False).tobytes()
