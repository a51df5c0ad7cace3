"""What one public set does in a way of its own."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from pathlib import Path

from indexer.collection.tables.cells import Table
from indexer.collection.tables.columns import Columns
from indexer.collection.tables.matching import Parts


@dataclass(frozen=True, kw_only=True)
class Quirks:
    """The first group applies to a table with all of `headers`; the second, to files with the set's own names."""

    headers: frozenset[str] = frozenset()
    """Without case, spaces or punctuation."""
    columns: Columns = Columns()  # noqa: RUF009 (frozen)
    unlabelled: frozenset[str] = frozenset()
    """Its words for no density."""
    anonymous: bool = False
    """Whether its long numbers of patients and studies are pseudonyms already."""
    name_forms: tuple[str, ...] = ()
    """Other ways in which its files are named after a row's patient and name."""
    rewrite: Callable[[Table, Path], Table] = lambda table, path: table
    is_spare_unlisted: Callable[[str], bool] = lambda path: False
    """Whether a file that its table does not list is no mammogram."""

    patient_in: Callable[[str], str | None] = lambda path: None
    laterality_in: Callable[[str], str | None] = lambda path: None
    file_aliases: Callable[[Parts], Iterable[str]] = lambda parts: ()
    row_aliases: Callable[[Parts], Iterable[str]] = lambda parts: ()
    """A row means a file if they share an alias. A row's last part is always one."""
    is_spare: Callable[[str], bool] = lambda path: False
    """Whether a file comes with the mammograms and is none: a crop, a mask or a subtraction."""
