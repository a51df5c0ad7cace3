"""Connections and transactions on the SQLite file, with its faults turned into named errors."""

import json
import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager
from functools import partial
from pathlib import Path

import sqlalchemy as sa

from storage import schema
from storage.errors import (
    CbirError,
    IndexBusyError,
    IndexDamagedError,
    IndexNotFoundError,
    IndexVersionError,
    IndexWriteError,
)

BUSY_SECONDS = 30  # how long a checkpoint waits for readers of older data; a query takes milliseconds

_CANNOT_WRITE = {
    sqlite3.SQLITE_CANTOPEN,
    sqlite3.SQLITE_FULL,
    sqlite3.SQLITE_IOERR,
    sqlite3.SQLITE_PERM,
    sqlite3.SQLITE_READONLY,
}
_BUSY = {sqlite3.SQLITE_BUSY, sqlite3.SQLITE_LOCKED, sqlite3.SQLITE_PROTOCOL}


class Database:
    """One SQLite file in WAL mode, shared safely by threads and processes."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self._inode = 0
        self._engine = sa.create_engine(
            "sqlite://", creator=partial(self._connect, "mode=rw"), poolclass=sa.QueuePool, max_overflow=-1
        )

    def create(self, settings: str) -> None:
        self.delete()
        with self.named_errors(), closing(sqlite3.connect(self.path)) as connection:
            connection.executescript(
                f"PRAGMA application_id = {schema.APPLICATION_ID}; PRAGMA user_version = {schema.FORMAT};"
                "PRAGMA journal_mode = WAL"
            )
        with self.writing() as connection:
            schema.SCHEMA.create_all(connection)
            connection.execute(schema.state.insert(), {"settings": settings})

    @contextmanager
    def reading(self) -> Iterator[sa.Connection]:
        """A transaction that sees one moment of the file, whatever is committed meanwhile."""
        with self.named_errors():
            try:
                connection = self._checkout()
            except sa.exc.OperationalError as error:
                log = self.path.with_name(f"{self.path.name}-wal")
                if _code(error.orig) not in _CANNOT_WRITE or (log.exists() and log.stat().st_size):
                    raise
            else:
                with connection:
                    connection.exec_driver_sql("BEGIN")
                    yield connection
                return
            yield from self._reading_without_locks()

    def _reading_without_locks(self) -> Iterator[sa.Connection]:
        """WAL needs to create two side files, which a read-only folder or a full disk forbids.

        With no log, the main file is the whole database: read it as it is, and check that it stood still.
        """
        before = self.path.stat().st_mtime_ns
        engine = sa.create_engine("sqlite://", creator=partial(self._connect, "immutable=1"), poolclass=sa.NullPool)
        try:
            with engine.connect() as connection:
                yield connection
        finally:
            if self.path.stat().st_mtime_ns != before:
                raise IndexBusyError(f"{self.path}: changed while it was being read; try again")

    @contextmanager
    def writing(self) -> Iterator[sa.Connection]:
        """A transaction that is committed whole or not at all."""
        with self.named_errors(), self._checkout() as connection:
            connection.exec_driver_sql("BEGIN IMMEDIATE")
            yield connection
            connection.commit()

    def empty_log(self) -> bool:
        """Fold the write-ahead log into the file and truncate it. False if a slow reader is in the way."""
        with self.named_errors(), self._checkout() as connection:
            return not connection.exec_driver_sql("PRAGMA wal_checkpoint(TRUNCATE)").scalar()

    def compact(self) -> None:
        with self.named_errors(), self._checkout() as connection:
            connection.exec_driver_sql("VACUUM")

    def copy_from(self, other: "Database") -> None:
        """Take the other's contents in one transaction, so that open readers simply see a new generation."""
        with (
            self.named_errors(),
            closing(other._connect("mode=rw")) as new,
            closing(self._connect("mode=rw")) as old,
        ):
            new.backup(old)

    def delete(self) -> None:
        self.close()
        for suffix in ("", "-wal", "-shm"):
            self.path.with_name(self.path.name + suffix).unlink(missing_ok=True)

    def close(self) -> None:
        self._engine.dispose()

    @contextmanager
    def named_errors(self) -> Iterator[None]:
        try:
            yield
        except sa.exc.DBAPIError as error:
            raise self._explain(error.orig) from error
        except (sqlite3.Error, sa.exc.NoResultFound, json.JSONDecodeError) as error:
            raise self._explain(error) from error

    def damaged(self, how: object) -> IndexDamagedError:
        return IndexDamagedError(
            f"{self.path}: damaged ({how}); restore it from a copy, or build it again with --overwrite"
        )

    def _explain(self, error: BaseException | None) -> CbirError:
        if _code(error) in _BUSY:
            return IndexBusyError(f"{self.path}: another program holds it locked; try again when that ends")
        if _code(error) in _CANNOT_WRITE:
            return IndexWriteError(f"{self.path}: {error}; check the free space and the folder's permissions")
        return self.damaged(error)

    def _checkout(self) -> sa.Connection:
        try:
            inode = self.path.stat().st_ino
        except (FileNotFoundError, NotADirectoryError):
            raise IndexNotFoundError(
                f"{self.path.parent}: no index here; check the path, or make one with cbir build "
                "(an interrupted build resumes when it is run again)"
            ) from None
        if inode != self._inode:  # the folder was replaced: pooled connections would read the deleted file
            self._engine.dispose()
            self._inode = inode
        return self._engine.connect()

    def _connect(self, mode: str) -> sqlite3.Connection:
        connection = sqlite3.connect(
            f"{self.path.as_uri()}?{mode}",
            uri=True,
            timeout=BUSY_SECONDS,
            isolation_level=None,
            check_same_thread=False,
        )
        try:
            (application,) = connection.execute("PRAGMA application_id").fetchone()
            (version,) = connection.execute("PRAGMA user_version").fetchone()
            if application != schema.APPLICATION_ID:
                raise self.damaged("not a mammo-cbir index")
            if version > schema.FORMAT:
                raise IndexVersionError(
                    f"{self.path}: has format {version}, and this release reads up to {schema.FORMAT}; "
                    "upgrade mammo-cbir"
                )
            connection.executescript("PRAGMA secure_delete = ON; PRAGMA trusted_schema = OFF")
        except BaseException:
            connection.close()
            raise
        return connection


def _code(error: BaseException | None) -> int:
    return getattr(error, "sqlite_errorcode", 0) & 0xFF
