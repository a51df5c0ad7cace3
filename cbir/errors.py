"""Every error that the library raises on purpose. All are a `CbirError`."""

from indexer.errors import (
    ClusterError,
    CollectionError,
    ImageError,
    MissingExtraError,
    NoOutlineError,
    OptionError,
    PacsError,
    TableError,
)
from storage.errors import (
    CbirError,
    IndexBusyError,
    IndexDamagedError,
    IndexExistsError,
    IndexNotFoundError,
    IndexVersionError,
    IndexWriteError,
)

__all__ = [
    "CbirError",
    "ClusterError",
    "CollectionError",
    "FetchError",
    "ImageError",
    "IndexBusyError",
    "IndexDamagedError",
    "IndexExistsError",
    "IndexNotFoundError",
    "IndexVersionError",
    "IndexWriteError",
    "MissingExtraError",
    "NoOutlineError",
    "OptionError",
    "OutputError",
    "PacsError",
    "TableError",
]


class FetchError(CbirError):
    """A download failed, or its licence was not accepted."""


class OutputError(CbirError):
    """A report, table or export cannot be written where it was asked for."""
