"""An index folder: any number of readers, and one job at a time that writes."""

import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from storage.arrays import Floats
from storage.database import Database
from storage.errors import IndexBusyError, IndexWriteError
from storage.files import DATABASE_FILE, LOCK_FILE, SNAPSHOT_FILES
from storage.reader import Reader
from storage.records import Filter, Hit, State
from storage.search import Searcher
from storage.snapshot import Snapshot
from storage.writer import Writer

WAIT_SECONDS = 10.0  # how long a job waits for another before it says so
SNAPSHOT_LAG = 5000  # changes that every cold query may replay from SQLite: about 10 ms


class Store:
    def __init__(self, folder: Path) -> None:
        self.folder = folder.absolute()
        self.database = Database(self.folder / DATABASE_FILE)
        self._loading = threading.Lock()
        self._searcher: Searcher | None = None
        self._loaded: object = None

    def close(self) -> None:
        self.database.close()
        self._searcher = None

    @contextmanager
    def reading(self) -> Iterator[Reader]:
        with self.database.reading() as connection:
            yield Reader(connection)

    def nearest(self, reader: Reader, vector: Floats, k: int, only: Filter, *, exact: bool = False) -> list[Hit]:
        """`exact` scans every case: it is for a vector far from them all, whose neighbours may be in any list."""
        return self.searcher(reader).nearest(reader, vector, k, only, exact=exact)

    def searcher(self, reader: Reader) -> Searcher:
        """The searcher of the reader's generation, kept until the index or its FAISS file changes."""
        path = self.snapshot_path(reader.state)
        with self._loading:
            searcher, signature = self._searcher, _signature(path)
            if searcher is None or signature != self._loaded:
                searcher = Searcher(reader, Snapshot.load(path) or self._remake(reader))
            elif searcher.state != reader.state:
                searcher = Searcher(reader, searcher.snapshot)
            self._searcher, self._loaded = searcher, signature
            return searcher

    def snapshot_path(self, state: State) -> Path:
        if not state.snapshot.isalnum():
            raise self.database.damaged("it names no FAISS file")
        return self.folder / f"vectors-{state.snapshot}.faiss"

    def _remake(self, reader: Reader) -> Snapshot:
        """Make the FAISS file again from SQLite, and keep it if that is safe and possible."""
        snapshot = Snapshot.make(reader.batches("vector", until=reader.state.snapshot_row))
        with suppress(IndexBusyError, IndexWriteError), self.locked(wait=0), self.reading() as latest:
            if latest.state == reader.state:  # else it could bring back a vector that was just erased
                snapshot.save(self.snapshot_path(reader.state))
        return snapshot

    @contextmanager
    def locked(self, wait: float = WAIT_SECONDS) -> Iterator[None]:
        """Be the only job. The system frees the lock when a process dies, so it is never stale."""
        from filelock import FileLock, Timeout

        lock = FileLock(self.folder / LOCK_FILE)
        with self.write_errors():
            try:
                lock.acquire(timeout=wait)
            except Timeout:
                raise IndexBusyError(
                    f"{self.folder}: another job is writing to it; try again when that ends, or raise --wait"
                ) from None
            try:
                self.database.wait = wait
                yield
            finally:
                lock.release()

    @contextmanager
    def write_errors(self) -> Iterator[None]:
        try:
            yield
        except OSError as error:
            raise IndexWriteError(
                f"{self.folder}: cannot write ({error.strerror}); check free space and permissions"
            ) from error

    @contextmanager
    def writing(self) -> Iterator[Writer]:
        """One transaction of a job that holds the lock. A new model gets its FAISS file before it is seen."""
        with self.database.writing() as connection:
            writer = Writer(connection)
            fit = writer.state.fit
            yield writer
            if writer.state.fit != fit:
                self._take_snapshot(writer)

    def settle(self) -> bool:
        """End a job: bring the FAISS file up to date, and clear what was erased from every file.

        It also finishes the work of a job that was killed. False if a slow reader keeps old data alive.
        """
        with self.writing() as writer:
            recent = sum(len(rows) for rows, _ in writer.batches("vector", after=writer.state.snapshot_row))
            if recent + len(writer.removed_since_snapshot()) > SNAPSHOT_LAG:
                self._take_snapshot(writer)
        if writer.state.untidy:
            self.database.compact()
        emptied = self.database.empty_log()  # first, as it waits for the readers that need the old files
        with self.reading() as reader:
            path, removed = self.snapshot_path(reader.state), reader.removed_since_snapshot()
            for other in set(self.folder.glob(SNAPSHOT_FILES)) - {path}:
                other.unlink()
            if snapshot := Snapshot.load(path):
                if len(removed):
                    snapshot.erase(path, removed)
            else:
                Snapshot.make(reader.batches("vector", until=reader.state.snapshot_row)).save(path)
        return emptied

    def _take_snapshot(self, writer: Writer) -> None:
        writer.name_snapshot()
        Snapshot.make(writer.batches("vector")).save(self.snapshot_path(writer.state))


def _signature(path: Path) -> object:
    """Changes with the file."""
    try:
        status = path.stat()
    except OSError:
        return path
    return path, status.st_ino, status.st_size, status.st_mtime_ns
