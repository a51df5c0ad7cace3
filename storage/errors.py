"""The root of every named error, and the faults of an index folder."""


class CbirError(Exception):
    """A fault that the user can mend. The message is one line: which file, what is wrong, what to do."""


class IndexNotFoundError(CbirError):
    """There is no finished index at the path."""


class IndexExistsError(CbirError):
    """Building here would overwrite something."""


class IndexDamagedError(CbirError):
    """The index's SQLite file cannot be trusted."""


class IndexVersionError(CbirError):
    """The index was written by a release with another format or pipeline."""


class IndexBusyError(CbirError):
    """Another job is writing to the index."""


class IndexWriteError(CbirError):
    """The disk is full or the folder is read-only."""
