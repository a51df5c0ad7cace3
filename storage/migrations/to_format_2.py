"""Format 2 recognises cases by keyed marks, keeps no DICOM header, records erasures, and has checksums."""

import json
import secrets
from collections.abc import Iterator
from typing import Any

import sqlalchemy as sa

from storage import checksums
from storage.marks import Key, Mark
from storage.names import Name
from storage.records import Case

BATCH_ROWS = 200  # cases, with their pictures

_BEFORE = """
ALTER TABLE state ADD COLUMN "key" TEXT NOT NULL DEFAULT '';
ALTER TABLE state ADD COLUMN migrated BOOLEAN NOT NULL DEFAULT 1;
ALTER TABLE state ADD COLUMN untidy BOOLEAN NOT NULL DEFAULT 1;
ALTER TABLE state ADD COLUMN draft TEXT NOT NULL DEFAULT '';
DROP INDEX ix_cases_patient;
ALTER TABLE cases RENAME TO old_cases;
CREATE TABLE cases (
    "row" INTEGER NOT NULL PRIMARY KEY AUTOINCREMENT, id TEXT NOT NULL, patient TEXT, density TEXT,
    metadata JSON NOT NULL, source TEXT, percent_density FLOAT, digest TEXT NOT NULL, origin JSON NOT NULL,
    checksum INTEGER NOT NULL, picture_checksum INTEGER NOT NULL, descriptor_checksum INTEGER NOT NULL, UNIQUE (id)
);
INSERT INTO sqlite_sequence SELECT 'cases', seq FROM sqlite_sequence WHERE name = 'old_cases';
CREATE TABLE marks (
    value INTEGER NOT NULL, "row" INTEGER NOT NULL, kind TEXT NOT NULL, stamp INTEGER NOT NULL,
    PRIMARY KEY (value, "row", kind)
) WITHOUT ROWID;
CREATE TABLE erased (value INTEGER NOT NULL, PRIMARY KEY (value));
CREATE TABLE erased_pictures (simhash BLOB NOT NULL)
"""
_AFTER = """
DROP TABLE old_cases;
CREATE INDEX ix_cases_patient ON cases (patient);
CREATE INDEX ix_marks_row ON marks ("row")
"""
_OLD_CASES = "SELECT * FROM old_cases NATURAL LEFT JOIN pictures NATURAL LEFT JOIN descriptors ORDER BY row"


def migrate(connection: sa.Connection) -> None:
    run, key = connection.exec_driver_sql, Key(secrets.token_hex(16))
    for statement in _BEFORE.split(";"):
        run(statement)
    run('UPDATE state SET "key" = ?, generation = generation + 1', (key.secret,))
    for batch in run(_OLD_CASES).partitions(BATCH_ROWS):
        run(f"INSERT INTO cases VALUES ({', '.join('?' * 12)})", [_case(old) for old in batch])
        marks = [(mark.value, old.row, mark.kind, mark.stamp) for old in batch for mark in _marks(key, old)]
        run("INSERT INTO marks VALUES (?, ?, ?, ?)", marks)
    for statement in _AFTER.split(";"):
        run(statement)


def _case(old: Any) -> tuple[object, ...]:
    case = Case(old.id, old.patient, old.density, json.loads(old.metadata), old.source, old.percent_density, old.digest)
    _, mask, kind, pixel_size = old.stamp.split()
    origin = {
        "mask": None if mask == "-" else mask,
        "kind": kind,
        "pixel_size": None if pixel_size == "None" else float(pixel_size),
        "listed": old.patient not in (None, str(_alias(old))),
    }
    sums = checksums.of_case(case), checksums.of_bytes(old.picture), checksums.of_bytes(old.descriptor)
    return *old[:8], json.dumps(origin), *sums


def _marks(key: Key, old: Any) -> Iterator[Mark]:
    """There is none of the content: format 1 kept no hash of the file's pixels."""
    yield key.mark("name", old.id)
    yield key.file(old.place, old.stamp.split()[0])
    if old.patient:
        yield key.patient(Name.of_stored(old.source, old.patient))
    if alias := _alias(old):
        yield key.patient(alias, "alias")


def _alias(old: Any) -> Name | None:
    patient = json.loads(old.header).get("patient")
    return Name(old.source, patient) if patient else None
