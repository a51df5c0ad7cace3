"""Everything that is asked of the tables, inside one transaction."""

import json
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import fields
from typing import Any, Literal

import numpy as np
import sqlalchemy as sa

from storage.records import Case, Drift, Filter, Floats, Origin, Rows, State
from storage.schema import BLOBS, cases, encodings, model, pictures, removed, state, tags

Array = Literal["descriptor", "encoding", "vector"]

BATCH_ROWS = 2000  # arrays are streamed in batches of a few megabytes
CASE_KEYS = ("density", "patient", "source")  # filter keys that are columns of a case, not metadata

# One JSON parameter stands for any number of values, so a statement is compiled once and has no length limit.
_GIVEN = sa.select(sa.func.json_each(sa.bindparam("given")).table_valued("value"))
_CASE = sa.select(cases.c.row, *(cases.c[field.name] for field in fields(Case)))
_CASES_BY_ROW = _CASE.where(cases.c.row.in_(_GIVEN))
_STATE = sa.select(state)


class Reader:
    """One moment of an index. A row is a case's number inside the store."""

    def __init__(self, connection: sa.Connection) -> None:
        self.connection = connection
        self.state = State(*connection.execute(_STATE).one())

    def model(self) -> bytes:
        return self.connection.execute(sa.select(model)).scalar_one()

    def cases(self, rows: Iterable[int]) -> dict[int, Case]:
        return {row: Case(*values) for row, *values in self._given(_CASES_BY_ROW, map(int, rows))}

    def rows_of(self, key: Literal["id", "patient"], values: Iterable[str]) -> dict[int, str]:
        """The rows of these ids or patients, each with the value that it matched."""
        found = self._given(sa.select(cases.c.row, cases.c[key]).where(cases.c[key].in_(_GIVEN)), values)
        return dict(map(tuple, found))

    def known(self, ids: Iterable[str]) -> dict[str, tuple[int, Case, Origin]]:
        statement = _CASE.add_columns(cases.c.stamp, cases.c.place, cases.c.header).where(cases.c.id.in_(_GIVEN))
        return {
            values[0]: (row, Case(*values), Origin(stamp, place, header))
            for row, *values, stamp, place, header in self._given(statement, ids)
        }

    def column(self, name: str) -> dict[int, Any]:
        """One field of every case, in the order of rows."""
        found = self.connection.execute(sa.select(cases.c.row, cases.c[name]).order_by(cases.c.row))
        return dict(map(tuple, found))

    def picture(self, row: int) -> bytes | None:
        return self.connection.scalar(sa.select(pictures.c.picture).where(pictures.c.row == row))

    def pictures(self) -> Iterable[Any]:
        """Stream each picture with its case's digest."""
        return self.connection.execute(
            sa.select(pictures.c.picture, cases.c.digest).join_from(cases, pictures, cases.c.row == pictures.c.row)
        )

    def array(self, name: Array, rows: Iterable[int]) -> Floats:
        """The arrays of these rows, in their order."""
        column, wanted = BLOBS[name], [int(row) for row in rows]
        statement = sa.select(column.table.c.row, column).where(column.table.c.row.in_(_GIVEN))
        blobs = dict(map(tuple, self._given(statement, wanted)))
        return _stack([blobs.get(row, b"") for row in wanted])

    def batches(self, name: Array, *, after: int = 0, until: int = 2**62) -> Iterator[tuple[Rows, Floats]]:
        """Stream one array of every case, in the order of rows."""
        column = BLOBS[name]
        row = column.table.c.row
        live = sa.select(row, column).where(row <= until, row.not_in(sa.select(removed.c.row))).order_by(row)
        while batch := self.connection.execute(live.where(row > after).limit(BATCH_ROWS)).all():
            rows, blobs = zip(*batch, strict=True)
            yield np.array(rows, np.int64), _stack(blobs)
            after = rows[-1]

    def removed_since_snapshot(self) -> Rows:
        return self._rows(sa.select(removed.c.row).where(removed.c.generation > self.state.snapshot_generation))

    def groups(self, *, as_fitted: bool = False) -> dict[tuple[str | None, str | None], Rows]:
        """The rows of each source and density; `as_fitted`, those that the model saw, as labelled then."""
        density = encodings.c.fitted_density if as_fitted else cases.c.density
        statement = sa.select(cases.c.source, density, sa.func.json_group_array(cases.c.row))
        if as_fitted:
            statement = statement.join(encodings, encodings.c.row == cases.c.row).where(encodings.c.fitted)
        found = self.connection.execute(statement.group_by(cases.c.source, density))
        return {(source, label): np.sort(json.loads(rows)) for source, label, rows in found}

    def patients(self) -> int:
        return self.connection.execute(sa.select(sa.func.count(cases.c.patient.distinct()))).scalar_one()

    def drift(self) -> Drift:
        count = sa.func.count
        relabelled = sa.and_(encodings.c.fitted, cases.c.density.is_distinct_from(encodings.c.fitted_density))
        counts = sa.select(
            count().filter(~encodings.c.fitted),
            sa.select(count()).select_from(removed).scalar_subquery(),
            count().filter(relabelled),
        ).join_from(cases, encodings, cases.c.row == encodings.c.row)
        return Drift(*self.connection.execute(counts).one())

    def matching(self, only: Filter, *, offset: int = 0, limit: int | None = None) -> Rows:
        """The rows that pass a filter, in order."""
        statement = sa.select(cases.c.row).where(*_conditions(only))
        return self._rows(statement.order_by(cases.c.row).offset(offset).limit(limit))

    def has_key(self, key: str) -> bool:
        return key in CASE_KEYS or bool(self.values(key, 1))

    def keys(self) -> list[str]:
        """Every key that a filter can use."""
        return [*CASE_KEYS, *(key for key in self._distinct(tags.c.key) if key not in CASE_KEYS)]

    def values(self, key: str, limit: int) -> list[str]:
        """The first few values of a metadata key, as filters see them."""
        return list(self._distinct(tags.c.value, tags.c.key == key, limit=limit))

    def _distinct(self, column: sa.Column[str], *conditions: Any, limit: int = 10_000) -> Iterator[str]:
        """Hop from value to value along the primary key; SELECT DISTINCT would visit every case."""
        value: str | None = ""
        for _ in range(limit):
            value = self.connection.scalar(sa.select(sa.func.min(column)).where(*conditions, column > value))
            if value is None:
                return
            yield value

    def _given(self, statement: sa.Executable, values: Iterable[object]) -> Sequence[Any]:
        return self.connection.execute(statement, {"given": json.dumps(list(values))}).all()

    def _rows(self, statement: sa.Select[Any]) -> Rows:
        together = sa.select(sa.func.json_group_array(statement.subquery().c.row))
        return np.array(json.loads(self.connection.execute(together).scalar_one()), np.int64)


def tag(text: str) -> str:
    """Filters ignore case and surrounding spaces."""
    return text.strip().casefold()


def _conditions(only: Filter) -> Iterator[sa.ColumnElement[bool]]:
    for key, values in only.where.items():
        if key in CASE_KEYS:
            yield cases.c[key].collate("NOCASE").in_(values)
        else:
            yield cases.c.row.in_(sa.select(tags.c.row).where(tags.c.key == key, tags.c.value.in_([*map(tag, values)])))
    if only.exclude_patients:
        yield sa.or_(cases.c.patient.is_(None), cases.c.patient.not_in(only.exclude_patients))


def _stack(blobs: Sequence[bytes]) -> Floats:
    if not blobs:
        return np.empty((0, 0), np.float32)
    if len(set(map(len, blobs))) > 1 or not blobs[0] or len(blobs[0]) % 4:
        raise sa.exc.NoResultFound("a case's array is missing or cut short")
    return np.frombuffer(b"".join(blobs), "<f4").reshape(len(blobs), -1)
