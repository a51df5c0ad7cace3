"""Does the SQLite file agree with itself, and the FAISS file with it?"""

from collections.abc import Iterator

import numpy as np
import sqlalchemy as sa

from storage import checksums
from storage.reader import CASE_COLUMNS, Reader
from storage.records import Case
from storage.schema import cases, descriptors, encodings, marks, pictures, tags
from storage.snapshot import Snapshot, join
from storage.writer import tags_of

NAMED = 5  # damaged cases in a message


def table_problems(reader: Reader) -> Iterator[str]:
    connection = reader.connection
    integrity = connection.exec_driver_sql("PRAGMA integrity_check(1)").scalar_one()
    if integrity != "ok":
        yield f"SQLite's own check fails: {' '.join(integrity.split())}"
        return

    def count(table: sa.Table, *conditions: sa.ColumnElement[bool]) -> int:
        return connection.execute(sa.select(sa.func.count()).select_from(table).where(*conditions)).scalar_one()

    for table in (descriptors, encodings):
        if missing := count(cases, cases.c.row.not_in(sa.select(table.c.row))):
            yield f"{missing} cases are missing from the table of {table.name}"
    for table in (tags, marks) if reader.state.key else (tags,):
        if stray := count(table, table.c.row.not_in(sa.select(cases.c.row))):
            yield f"{stray} {table.name} belong to no case"


def case_problems(reader: Reader) -> Iterator[str]:
    """Cases that are lost, or whose values are not those that were written. Format 1 has no checksums."""
    if (held := reader.connection.scalar(sa.select(sa.func.count()).select_from(cases))) != reader.state.cases:
        yield f"it should hold {reader.state.cases} cases, and holds {held}"
    if not reader.state.key:
        return
    sums = cases.c.checksum, cases.c.picture_checksum, cases.c.descriptor_checksum
    everything = sa.select(pictures.c.picture, descriptors.c.descriptor, *sums, *CASE_COLUMNS).select_from(
        cases.outerjoin(pictures, pictures.c.row == cases.c.row).outerjoin(
            descriptors, descriptors.c.row == cases.c.row
        )
    )
    altered: dict[str, list[str]] = {"label, patient or metadata": [], "picture": [], "descriptor": []}
    for picture, descriptor, *values in reader.connection.execute(everything):
        case = Case(*values[len(sums) :])
        found = checksums.of_case(case), checksums.of_bytes(picture), checksums.of_bytes(descriptor)
        for ids, one, written in zip(altered.values(), found, values, strict=False):
            if one != written:
                ids.append(case.id)
    for part, ids in altered.items():
        if ids:
            more = f" and {len(ids) - NAMED} more" * (len(ids) > NAMED)
            yield f"the {part} of {', '.join(ids[:NAMED])}{more} has changed"


def tags_agree(reader: Reader) -> bool:
    """Compared by a sum of hashes, since the two tables are in different orders."""
    run = reader.connection.execute
    wanted = (one for row, metadata in run(sa.select(cases.c.row, cases.c.metadata)) for one in tags_of(row, metadata))
    return sum(map(hash, wanted)) == sum(hash(tuple(one)) for one in run(sa.select(tags)))


def snapshot_agrees(reader: Reader, snapshot: Snapshot) -> bool:
    rows, vectors = join(reader.batches("vector", until=reader.state.snapshot_row))
    held_rows, held = join((rows, vectors) for _, rows, vectors in snapshot.contents())
    order = np.argsort(held_rows)
    order = order[~np.isin(held_rows[order], reader.removed_since_snapshot())]
    return np.array_equal(held_rows[order], rows) and held[order].tobytes() == vectors.tobytes()
