"""Write a file whole or not at all, and never over an input. Every output goes through here."""

import os
import secrets
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import IO

from cbir.errors import OutputError
from indexer.collection.folder import is_image
from storage.files import DATABASE_FILE, LOCK_FILE, SNAPSHOT_FILES


@contextmanager
def output_file(path: Path, inputs: Iterable[Path] = (), *, image: bool = False) -> Iterator[IO[bytes]]:
    """The file is opened first, so a wrong path fails before long work, and replaces the old one last.

    It may not replace one of `inputs`, a file of an index or, unless it is an `image` itself, any image.
    """
    draft = path.parent / f".{secrets.token_hex(8)}.draft"
    try:
        if path.is_dir():
            raise OutputError(f"{path}: is a folder; give a file name")
        if path.is_char_device() or path.is_fifo():
            with path.open("wb") as file:
                yield file
            return
        _guard(path, inputs, image)
        path.parent.mkdir(parents=True, exist_ok=True)
        try:
            with draft.open("xb") as file:
                yield file
            draft.replace(path)
        finally:
            draft.unlink(missing_ok=True)
    except BrokenPipeError:
        raise
    except OSError as error:
        raise OutputError(f"{path}: cannot write ({error.strerror}); check the path and the free space") from error


def _guard(path: Path, inputs: Iterable[Path], image: bool) -> None:
    real = Path(os.path.realpath(path))
    if (real.parent / DATABASE_FILE).exists() and any(
        map(real.match, (f"{DATABASE_FILE}*", LOCK_FILE, SNAPSHOT_FILES))
    ):
        raise OutputError(f"{path}: is a file inside the index; write it somewhere else")
    if real.exists() and any(one.exists() and one.samefile(real) for one in inputs):
        raise OutputError(f"{path}: is an input, and would be destroyed; give the output another name")
    if real.exists() and not image and is_image(real):
        raise OutputError(f"{path}: is an image, and would be destroyed; give the output another name")


def check_writable(path: Path, inputs: Iterable[Path] = ()) -> None:
    """Fail now, not after long work."""
    with suppress(_NotYetError), output_file(path, inputs):
        raise _NotYetError


class _NotYetError(Exception):
    pass
