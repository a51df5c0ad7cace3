"""A study's readings, kept in a file: memory stays flat, and an interrupted run is resumed."""

import secrets
import tempfile
from array import array
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import IO

from cbir.errors import OutputError
from cbir.measuring.readings import Reading
from storage.marks import Key

IN_MEMORY = 2**20  # bytes of a journal that nothing will resume, before it moves to a temporary file


class Journal:
    """A line with the run's options and a secret, then a line for each image: its mark, and its reading."""

    def __init__(self, file: IO[bytes], options: str) -> None:
        self._file, self._offsets = file, array("q")
        self._earlier: dict[int, int] = {}
        file.seek(0)
        theirs, _, secret = file.readline().decode(errors="replace").partition(" ")
        if theirs == options and secret.endswith("\n"):
            self._end = self._load()
        else:
            file.seek(0)
            self._end = file.write(f"{options} {(secret := secrets.token_hex(16))}\n".encode())
        file.truncate(self._end)
        self.key = Key(secret.strip())
        """Makes the pseudonyms of patients whose ID is a name."""

    def has(self, mark: int) -> bool:
        return mark in self._earlier

    def take(self, mark: int) -> Reading:
        """Make an earlier run's reading the next of this one."""
        self._offsets.append(self._earlier[mark])
        return self[-1]

    def append(self, mark: int, reading: Reading) -> None:
        """A reading with the mark 0 is never taken by a later run."""
        self._offsets.append(self._file.seek(self._end))
        self._end += self._file.write(f"{mark} {reading.to_json()}\n".encode())
        self._file.flush()

    def __len__(self) -> int:
        return len(self._offsets)

    def __getitem__(self, place: int) -> Reading:
        self._file.seek(self._offsets[place])
        return Reading.from_json(self._file.readline().partition(b" ")[2])

    def __iter__(self) -> Iterator[Reading]:
        return map(self.__getitem__, range(len(self)))

    def _load(self) -> int:
        """Where the sound lines end: a kill or a power cut may have torn the last ones."""
        end = self._file.tell()
        with suppress(ValueError, TypeError, KeyError):
            while (line := self._file.readline()).endswith(b"\n"):
                mark, _, text = line.partition(b" ")
                Reading.from_json(text)
                self._earlier[int(mark)] = end
                end += len(line)
        self._earlier.pop(0, None)
        return end


@contextmanager
def open_journal(out: Path | None, options: str) -> Iterator[Journal]:
    """With `out`, it is a hidden file beside that, which is deleted only when the block ends well."""
    if out is None:
        with tempfile.SpooledTemporaryFile(IN_MEMORY) as scratch:
            yield Journal(scratch, options)
        return
    from filelock import FileLock, Timeout

    path, lock = out.with_name(f".{out.name}.partial"), out.with_name(f".{out.name}.lock")
    try:
        with FileLock(lock, timeout=0):
            with path.open("a+b") as file:
                yield Journal(file, options)
            path.unlink()
    except Timeout:
        raise OutputError(f"{out}: another run is writing it; wait for that, or give another name") from None
    with suppress(OSError):
        lock.unlink()
