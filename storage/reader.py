"""Everything that is asked of the tables, inside one transaction."""

import json
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import fields
from typing import Any, Literal

import numpy as np
import sqlalchemy as sa

from storage.arrays import Floats, Rows
from storage.marks import Key, Mark
from storage.names import Name
from storage.records import Case, Correction, Drift, Filter, Origin, Record, State
from storage.schema import BLOBS, cases, encodings, erased, erased_pictures, marks, model, pictures, removed, tags

Array = Literal["descriptor", "encoding", "vector"]

BATCH_ROWS = 2000  # arrays are streamed in batches of a few megabytes
CASE_KEYS = ("density", "patient", "source")  # filter keys that are columns of a case, not metadata
CASE_COLUMNS = [cases.c[field.name] for field in fields(Case)]

# One JSON parameter stands for any number of values, so a statement is compiled once and has no length limit.
_GIVEN = sa.select(sa.func.json_each(sa.bindparam("given")).table_valued("value"))
_CASES = sa.select(cases.c.row, *CASE_COLUMNS).where(cases.c.row.in_(_GIVEN))
_RECORDS = _CASES.add_columns(cases.c.origin)
_ROWS_OF = {key: sa.select(cases.c.row, cases.c[key]).where(cases.c[key].in_(_GIVEN)) for key in ("id", "patient")}
_MARKS = sa.select(marks.c.row, marks.c.kind, marks.c.value, marks.c.stamp).where(marks.c.row.in_(_GIVEN))
_MARKED = sa.select(marks.c.value, marks.c.row).where(marks.c.value.in_(_GIVEN)).order_by(marks.c.row.desc())
_NAMED = (
    sa.select(marks.c.kind, cases.c.patient).distinct().where(marks.c.row == cases.c.row, marks.c.value.in_(_GIVEN))
)
_ERASED = sa.select(erased.c.value).where(erased.c.value.in_(_GIVEN))


class Reader:
    """One moment of an index. A row is a case's number inside the store."""

    def __init__(self, connection: sa.Connection) -> None:
        self.connection = connection
        self.state = State(**connection.exec_driver_sql("SELECT * FROM state").one()._asdict())
        self.key = Key(self.state.key)

    def format(self) -> int:
        return self.connection.exec_driver_sql("PRAGMA user_version").scalar_one()

    def model(self) -> bytes:
        return self.connection.execute(sa.select(model)).scalar_one()

    def cases(self, rows: Iterable[int]) -> dict[int, Case]:
        return {row: Case(*values) for row, *values in self._given(_CASES, map(int, rows))}

    def rows_of(self, key: Literal["id", "patient"], values: Iterable[str]) -> dict[int, str]:
        """The rows of these ids or patients, each with the value that it matched."""
        return dict(map(tuple, self._given(_ROWS_OF[key], values)))

    def records(self, rows: Iterable[int]) -> dict[int, Record]:
        rows, marks_of = [int(row) for row in rows], defaultdict(list)
        for row, *mark in self._given(_MARKS, rows):
            marks_of[row].append(Mark(*mark))
        return {
            row: _record(Case(*values), origin, marks_of[row]) for row, *values, origin in self._given(_RECORDS, rows)
        }

    def corrections(self) -> dict[int, str | None]:
        """The table's density of each case that a person has labelled. Format 1 has none."""
        listed = sa.select(cases.c.row, sa.func.json_extract(cases.c.origin, "$.correction.table_density"))
        listed = listed.where(sa.func.instr(cases.c.origin, '"correction"') > 0)  # far faster than parsing each
        return dict(map(tuple, self.connection.execute(listed))) if self.state.key else {}

    def any_labelled(self) -> bool:
        """Now, or at the last fit."""
        columns = cases.c.density, encodings.c.fitted_density
        return any(self.connection.scalar(sa.select(one).where(one.is_not(None)).limit(1)) for one in columns)

    def marked(self, wanted: Iterable[Mark]) -> dict[int, list[int]]:
        """The rows that have each mark's value, the latest first."""
        found = defaultdict(list)
        for value, row in self._given(_MARKED, (mark.value for mark in wanted)):
            found[value].append(row)
        return dict(found)

    def erased(self, wanted: Iterable[Mark]) -> set[int]:
        """Those `Mark.erased` values that an erased case had."""
        return {value for (value,) in self._given(_ERASED, (mark.erased for mark in wanted))}

    def erased_pictures(self) -> Sequence[bytes]:
        return self.connection.scalars(sa.select(erased_pictures)).all()

    def patients_called(self, names: Sequence[Name], *, aliases: bool = True) -> list[str]:
        """The stored patients that go by one of these names; failing that, those whose headers call them so."""
        spellings = [spelling for name in names for spelling in name.spellings]
        exact = sorted(set(self.rows_of("patient", map(str, spellings)).values()))
        marked = self._given(_NAMED, (self.key.patient(one).value for one in spellings)) if self.state.key else []
        own, other = (sorted(one for kind, one in marked if kind == wanted and one) for wanted in ("patient", "alias"))
        return list(dict.fromkeys(exact + own)) or (other if aliases else [])

    def rows_of_patients(self, typed: Iterable[str]) -> list[int]:
        """The cases of the patients that a user names, in any way that the index knows them."""
        return list(self.rows_of("patient", self._stored_patients(typed)))

    def column(self, name: str) -> dict[int, Any]:
        """One field of every case, in the order of rows."""
        found = self.connection.execute(sa.select(cases.c.row, cases.c[name]).order_by(cases.c.row))
        return dict(map(tuple, found))

    def picture(self, row: int) -> bytes | None:
        return self.connection.scalar(sa.select(pictures.c.picture).where(pictures.c.row == row))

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

    def any_removed(self) -> bool:
        return self.connection.scalar(sa.select(removed.c.row).limit(1)) is not None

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
        statement = sa.select(cases.c.row).where(*self._conditions(only))
        return self._rows(statement.order_by(cases.c.row).offset(offset).limit(limit))

    def count(self, only: Filter) -> dict[str | None, int]:
        """How many cases of each density pass a filter."""
        statement = sa.select(cases.c.density, sa.func.count()).where(*self._conditions(only))
        found: Sequence[Any] = self.connection.execute(statement.group_by(cases.c.density)).all()
        return dict(found)

    def has_key(self, key: str) -> bool:
        return key in CASE_KEYS or bool(self.values(key, 1))

    def keys(self) -> list[str]:
        """Every key that a filter can use."""
        return [*CASE_KEYS, *(key for key in self._distinct(tags.c.key) if key not in CASE_KEYS)]

    def values(self, key: str, limit: int) -> list[str]:
        """The first few values of a metadata key, as filters see them."""
        return list(self._distinct(tags.c.value, tags.c.key == key, limit=limit))

    def _stored_patients(self, typed: Iterable[str]) -> list[str]:
        return [patient for one in typed for patient in self.patients_called(Name.readings(one))]

    def spelled_values(self, key: str, limit: int) -> list[str]:
        """The first few single values of a metadata key, each as one of its cases spells it."""
        single = tags.c.key == key, sa.func.instr(tags.c.value, ";") == 0
        holder = sa.select(cases.c.metadata).where(cases.c.row == tags.c.row, tags.c.key == key).limit(1)
        return [
            next(part.strip() for part in metadata[key].split(";") if tag(part) == value)
            for value in self._distinct(tags.c.value, *single, limit=limit)
            for metadata in self.connection.scalars(holder.where(tags.c.value == value))
        ]

    def _conditions(self, only: Filter) -> Iterator[sa.ColumnElement[bool]]:
        yield from (self._has(key, values) for key, values in only.where.items())
        barred = [*only.unless.items(), *[("patient", only.exclude_patients)] * bool(only.exclude_patients)]
        yield from (sa.func.coalesce(self._has(key, values), 0) == 0 for key, values in barred)
        if text := only.search:
            within = (
                sa.func.instr(sa.func.lower(one), sa.func.lower(text)) > 0 for one in (cases.c.id, cases.c.patient)
            )
            yield sa.or_(*within, self._has("patient", [text]))

    def _has(self, key: str, values: Sequence[str]) -> sa.ColumnElement[bool]:
        if key == "patient":
            return cases.c.patient.in_(_each(self._stored_patients(values)))
        if key in CASE_KEYS:
            return cases.c[key].collate("NOCASE").in_(_each(values))
        return cases.c.row.in_(
            sa.select(tags.c.row).where(tags.c.key == key, tags.c.value.in_(_each(map(tag, values))))
        )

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


def _record(case: Case, origin: dict[str, Any], found: Iterable[Mark]) -> Record:
    correction = origin.pop("correction", None)
    return Record(case, Origin(**origin), frozenset(found), correction and Correction(**correction))


def tag(text: str) -> str:
    """Filters ignore case and surrounding spaces."""
    return text.strip().casefold()


def _each(values: Iterable[str]) -> sa.Select[Any]:
    """As one parameter: SQLite limits their number, in some builds to 999."""
    return sa.select(sa.func.json_each(json.dumps(list(values))).table_valued("value"))


def _stack(blobs: Sequence[bytes]) -> Floats:
    if not blobs:
        return np.empty((0, 0), np.float32)
    if len(set(map(len, blobs))) > 1 or not blobs[0] or len(blobs[0]) % 4:
        raise sa.exc.NoResultFound("a case's array is missing or cut short")
    return np.frombuffer(b"".join(blobs), "<f4").reshape(len(blobs), -1)
