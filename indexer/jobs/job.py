"""What every job on a finished index does first and last."""

from collections.abc import Iterator
from contextlib import contextmanager

from storage.errors import IndexBusyError
from storage.store import Store


@contextmanager
def job(store: Store, wait: float, *, erases: bool = False, tidy: bool = True) -> Iterator[None]:
    """Hold the index's lock, and migrate it. With `tidy`, leave nothing of a removed case in its files."""
    with store.reading():  # a wrong path or a newer format must not even get a lock file
        pass
    with store.locked(wait):
        store.database.migrate()
        yield
        if tidy and not store.settle() and erases:
            raise IndexBusyError(
                f"{store.folder}: a slow reader keeps removed cases in the log; run cbir verify when it ends"
            )
