"""The faults of images, label tables and collections."""

import re

from storage.errors import CbirError


class ImageError(CbirError):
    """An image is unreadable, or not a usable mammogram.

    The stages raise it with the reason and the remedy; whoever knows the file puts its name in front.
    """

    content: str = ""
    patient: str | None = None
    study: str | None = None
    """What was read of the file before it was refused."""


class NoOutlineError(ImageError):
    """An image shows no breast outline."""


class TableError(CbirError):
    """A label table is unreadable, ambiguous or contradicts itself."""


class CollectionError(CbirError):
    """The cases cannot serve the job: there are none, too few of a class, or no patients to split by."""


class OptionError(CbirError, ValueError):
    """An option has a value that cannot be used."""


class ClusterError(CbirError):
    """The Dask cluster cannot be reached or cannot do the work."""


class PacsError(CbirError):
    """The DICOMweb server cannot be reached, or refuses a request."""


class MissingExtraError(CbirError):
    """An optional part of the package is not installed."""

    def __init__(self, extra: str) -> None:
        super().__init__(f'this needs the "{extra}" extra: run pip install ".[{extra}]" in a clone of mammo-cbir')


def is_out_of_memory(error: BaseException) -> bool:
    """OpenCV, onnxruntime, the codecs and the loader each say it in words, with an error type of their own."""
    words = r"(insufficient|out of|allocate) memory|failed to (allocate|map segment)|bad.alloc|can't start new thread"
    return isinstance(error, MemoryError) or bool(re.search(words, str(error), re.IGNORECASE))
