"""Write a file whole or not at all."""

import secrets
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import IO

from cbir.errors import OutputError


@contextmanager
def output_file(path: Path) -> Iterator[IO[bytes]]:
    """The file is opened first, so a wrong path fails before long work, and replaces the old one last."""
    draft = path.parent / f".{secrets.token_hex(8)}.draft"
    try:
        if path.is_dir():
            raise OutputError(f"{path}: is a folder; give a file name")
        if path.is_char_device() or path.is_fifo():
            with path.open("wb") as file:
                yield file
            return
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


def check_writable(path: Path) -> None:
    """Fail now, not after long work."""
    with suppress(_NotYetError), output_file(path):
        raise _NotYetError


class _NotYetError(Exception):
    pass
