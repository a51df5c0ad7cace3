"""Does the SQLite file agree with itself, and the FAISS file with it?"""

from collections.abc import Iterator

import numpy as np
import sqlalchemy as sa

from storage.reader import Reader
from storage.schema import cases, descriptors, encodings, tags
from storage.snapshot import Snapshot, join


def table_problems(reader: Reader) -> Iterator[str]:
    connection = reader.connection
    verdict = connection.exec_driver_sql("PRAGMA integrity_check(1)").scalar_one()
    if verdict != "ok":
        yield f"SQLite's own check fails: {' '.join(verdict.split())}"
        return

    def count(table: sa.Table, *conditions: sa.ColumnElement[bool]) -> int:
        return connection.execute(sa.select(sa.func.count()).select_from(table).where(*conditions)).scalar_one()

    if (held := count(cases)) != reader.state.cases:
        yield f"it should hold {reader.state.cases} cases, and holds {held}"
    for table in (descriptors, encodings):
        if missing := count(cases, cases.c.row.not_in(sa.select(table.c.row))):
            yield f"{missing} cases are missing from the table of {table.name}"
    if stray := count(tags, tags.c.row.not_in(sa.select(cases.c.row))):
        yield f"{stray} metadata values belong to no case"


def snapshot_agrees(reader: Reader, snapshot: Snapshot) -> bool:
    rows, vectors = join(reader.batches("vector", until=reader.state.snapshot_row))
    held_rows, held = join((rows, vectors) for _, rows, vectors in snapshot.contents())
    order = np.argsort(held_rows)
    order = order[~np.isin(held_rows[order], reader.removed_since_snapshot())]
    return np.array_equal(held_rows[order], rows) and held[order].tobytes() == vectors.tobytes()
