"""A label table to the patient, density and metadata of each image file."""

import re
from collections import defaultdict
from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from indexer.collection import published
from indexer.collection.folder import ImageFile, printable
from indexer.collection.patients import Policy
from indexer.collection.published import mias
from indexer.collection.published.quirks import Quirks
from indexer.collection.tables.cells import Row, Table, read_table
from indexer.collection.tables.columns import Columns, Roles, assign_roles, snake_case, squeeze
from indexer.collection.tables.densities import read_densities
from indexer.collection.tables.matching import Naming, match_rows
from indexer.collection.tables.privacy import is_harmless, is_personal
from indexer.density import Scale
from indexer.errors import TableError
from indexer.reading.vocabulary import laterality_of, view_of, without_placeholder
from storage.names import Name

__all__ = ["AUTOMATIC", "SEPARATOR", "Columns", "Label", "Labelling", "read_labels"]

AUTOMATIC = Columns()
SEPARATOR = "; "  # between the values of one image, as when each lesion has a row
_SPELLINGS = {"view": view_of, "laterality": laterality_of}
_SCIENTIFIC = re.compile(r"\d[.,](?P<decimals>\d+)[eE]\+?(?P<exponent>\d{1,2})")
PATIENT_WORDS = {"patient", "patientid"}  # either one among the columns to keep means the patients themselves

Categories = Callable[[str], Collection[str]]
"""The values that an index already holds of a metadata key."""


@dataclass(frozen=True)
class Label:
    """What the table says of one image; None where it is silent."""

    patient: str | None
    """As the table spells her. `Patients` decides what is stored."""
    density: str | None
    metadata: Mapping[str, str]
    cells: Sequence[str] = field(default=(), repr=False, compare=False)
    """Its first row, private columns too."""


@dataclass(frozen=True)
class Labelling:
    labels: Mapping[str, Label]
    """By `ImageFile.id`."""
    scale: Scale | None
    """None if no image has a density."""
    rows_without_file: tuple[str, ...]
    """As the table names them."""
    files_without_row: tuple[str, ...]
    private_columns: tuple[str, ...]
    """Headers of the columns that may identify a person, and were not kept."""
    keys: frozenset[str]
    """Of every column of metadata, kept or not."""
    policy: Policy
    other_columns: Mapping[int, str] = field(compare=False)
    """The headers of those columns, by their places in `Label.cells`."""
    quirks: Quirks = field(compare=False)


def read_labels(
    table: Path,
    files: Sequence[ImageFile],
    columns: Columns = AUTOMATIC,
    scale: Scale | None = None,
    *,
    keep: Sequence[str] = (),
    categories: Categories = lambda key: (),
) -> Labelling:
    """Label `files`. The `scale` of an existing index settles a column that fits two, such as only `D`."""
    try:
        cells = read_table(
            table, lambda row: columns.recognise(row) + 2 * bool(published.recognised(row)), mias.table_in
        )
        quirks = published.recognised(cells.header) or Quirks()
        cells = quirks.rewrite(cells, table)
        roles = assign_roles(cells.header, columns.over(quirks.columns))
        cells = cells.blanking(squeeze(cells.header[roles.density]), quirks.unlabelled)
        keep = [*keep, *["patient", "study"] * quirks.anonymous]
        return _label(cells, roles, _private(cells, roles, keep, categories), keep, files, scale, table.parent, quirks)
    except TableError as error:
        raise TableError(f"{printable(str(table))}: {error}") from None


def _label(
    table: Table,
    roles: Roles,
    private: Collection[int],
    keep: Sequence[str],
    files: Sequence[ImageFile],
    known: Scale | None,
    folder: Path,
    quirks: Quirks,
) -> Labelling:
    if not table.rows:
        raise TableError("there are no rows below the header; add one for each image")
    names, patients = _column(table, roles.file), _patients(table, roles)
    matched = match_rows(
        names, patients, files, folder, Naming(quirks.name_forms, published.file_aliases, published.row_aliases)
    )
    cells = _column(table, roles.density)
    scale, densities = read_densities(
        used={row: cell for row, cell in cells.items() if row in matched},
        unused={row: cell for row, cell in cells.items() if row not in matched},
        known=known,
    )
    rows_of: dict[str, list[Row]] = defaultdict(list)
    for row in table.rows:
        if row.number in matched:
            rows_of[matched[row.number].id].append(row)
    keys = {at: key for at, key in roles.metadata.items() if at not in private}
    labels = {
        id: Label(
            _agreed(patients, rows, id, "patients", lambda text: Name(None, text).canonical),
            _agreed(densities, rows, id, "densities", str),
            _metadata(rows, keys),
            rows[0].cells,
        )
        for id, rows in rows_of.items()
    }
    strays = (names.get(row.number, f"row {row.number}") for row in table.rows if row.number not in matched)
    return Labelling(
        labels,
        scale,
        rows_without_file=tuple(dict.fromkeys(strays)),
        files_without_row=tuple(file.id for file in files if file.id not in labels),
        private_columns=tuple(table.header[at] for at in private),
        keys=frozenset(roles.metadata.values()),
        policy=_policy(table, roles, keep),
        other_columns={at: table.header[at] for at in roles.metadata if at != roles.patient},
        quirks=quirks,
    )


def _column(table: Table, at: int) -> dict[int, str]:
    return {row.number: row.cells[at] for row in table.rows if row.cells[at]}


def _patients(table: Table, roles: Roles) -> dict[int, str]:
    if roles.patient is None:
        return {}
    return {
        row: _in_full(row, cell) for row, cell in _column(table, roles.patient).items() if without_placeholder(cell)
    }


def _in_full(row: int, cell: str) -> str:
    """A spreadsheet saves a long number as 4.04711E+11, which can make one patient of many."""
    if not (number := _SCIENTIFIC.fullmatch(cell)):
        return cell
    if len(number["decimals"]) != int(number["exponent"]):
        raise TableError(f"row {row}: a spreadsheet has rounded the patient's number; save that column as text")
    return cell[0] + number["decimals"]


def _private(table: Table, roles: Roles, keep: Sequence[str], categories: Categories) -> list[int]:
    """The places of the columns that are left out. Every row counts, whether or not it has a file."""
    kept, patients = set(map(squeeze, keep)), _patients(table, roles)
    present = {*map(squeeze, table.header), *map(squeeze, roles.metadata.values()), *PATIENT_WORDS}
    if unknown := [name for name in keep if squeeze(name) not in present]:
        raise TableError(f'no "{unknown[0]}" column among: {", ".join(filter(None, table.header))[:300]}')
    private = []
    for at, key in roles.metadata.items():
        cells = [(patients.get(row), _spelled(key, cell)) for row, cell in _column(table, at).items()]
        if cells and kept.isdisjoint(map(squeeze, (key, table.header[at]))):
            private += [] if is_harmless(key, cells, categories(key)) else [at]
    return private


def _policy(table: Table, roles: Roles, keep: Sequence[str]) -> Policy:
    header = "" if roles.patient is None else table.header[roles.patient]
    if {*PATIENT_WORDS, squeeze(header)} & set(map(squeeze, keep)):
        return "keep"
    return "hash" if is_personal(snake_case(header)) else "judge"


def _agreed(
    column: Mapping[int, str], rows: Sequence[Row], id: str, what: str, canonical: Callable[[str], str]
) -> str | None:
    """The one value that an image's rows give. The message quotes none, as it may be a name."""
    given = [row.number for row in rows if row.number in column]
    if other := next((row for row in given[1:] if canonical(column[row]) != canonical(column[given[0]])), None):
        raise TableError(f"rows {given[0]} and {other} give {id} two {what}; keep one")
    return column[given[0]] if given else None


def _spelled(key: str, cell: str) -> str:
    return (key in _SPELLINGS and _SPELLINGS[key](cell)) or cell


def _metadata(rows: Sequence[Row], keys: Mapping[int, str]) -> dict[str, str]:
    values: dict[str, dict[str, None]] = defaultdict(dict)
    for at, key in keys.items():
        for row in rows:
            if value := _spelled(key, row.cells[at]):
                values[key][value] = None
    return {key: SEPARATOR.join(distinct) for key, distinct in values.items()}
