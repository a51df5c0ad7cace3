"""What became of a folder and its table."""

from dataclasses import dataclass
from typing import Self

from indexer.collection.folder import ImageFile


@dataclass(frozen=True)
class Refusal:
    """An image that could not be used, and why."""

    image: str
    reason: str

    @classmethod
    def of(cls, file: ImageFile, reason: object) -> Self:
        return cls(file.name, str(reason))


@dataclass(frozen=True)
class Pair:
    """An image that was given, and a case of the index."""

    image: str
    case: str


@dataclass(frozen=True)
class Summary:
    added: int = 0
    updated: int = 0
    unchanged: int = 0
    unlabelled: tuple[str, ...] = ()
    refused: tuple[Refusal, ...] = ()
    rows_without_file: tuple[str, ...] = ()
    files_without_row: tuple[str, ...] = ()
    files_without_mask: tuple[str, ...] = ()
    private_columns: tuple[str, ...] = ()
    """Columns that may identify a person. They were not stored."""
    erased: int = 0
    """Files that stayed out, as they or their patient were removed."""
    copies: tuple[Pair, ...] = ()
    """Files that are a case which the index holds under another name."""
    conflicts: tuple[Pair, ...] = ()
    """Two cases with the same pixels, and two patients or two labels. The first is new."""
    namesakes: tuple[Pair, ...] = ()
    """New images whose id another image has, each with the id that it got."""
    passed_over: tuple[str, ...] = ()
    """A public set's crops, masks and subtractions."""
