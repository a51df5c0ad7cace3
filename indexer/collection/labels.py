"""A label table to the patient, density and metadata of each image file."""

import hashlib
from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from indexer.collection.folder import ImageFile, printable
from indexer.collection.tables.cells import Row, Table, read_table
from indexer.collection.tables.columns import CBIS_FILE, Columns, Roles, assign_roles, squeeze
from indexer.collection.tables.densities import read_densities
from indexer.collection.tables.matching import match_rows
from indexer.density import Scale
from indexer.errors import TableError
from indexer.reading.vocabulary import laterality_of, patient_from_name, patient_of, view_of

__all__ = ["SEPARATOR", "Columns", "Label", "Labelling", "patient_from_name", "read_labels"]

SEPARATOR = "; "  # between the values of one image, as when each lesion has a row
_SPELLINGS = {"view": view_of, "laterality": laterality_of}


@dataclass(frozen=True)
class Label:
    """What the table says of one image; None where it is silent."""

    patient: str | None
    density: str | None
    metadata: Mapping[str, str]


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
    """Headers of the columns that identify a person, and were not kept."""


def read_labels(
    table: Path,
    files: Sequence[ImageFile],
    columns: Columns = Columns(),  # noqa: B008 (frozen)
    scale: Scale | None = None,
) -> Labelling:
    """Label `files`. The `scale` of an existing index settles a column that fits two, such as only `D`."""
    try:
        return _label(read_table(table, columns.recognise), files, columns, scale)
    except TableError as error:
        raise TableError(f"{printable(str(table))}: {error}") from None


def _label(table: Table, files: Sequence[ImageFile], columns: Columns, known: Scale | None) -> Labelling:
    roles = assign_roles(table.header, columns)
    if not table.rows:
        raise TableError("there are no rows below the header; add one for each image")
    names, patients = _column(table, roles.file), _patients(table, roles)
    matched = match_rows(names, patients, files)
    cells = _column(table, roles.density)
    scale, densities = read_densities(
        used={row: cell for row, cell in cells.items() if row in matched},
        unused={row: cell for row, cell in cells.items() if row not in matched},
        known=known,
        zero_is_blank=squeeze(table.header[roles.file]) == CBIS_FILE,
    )
    rows_of: dict[str, list[Row]] = defaultdict(list)
    for row in table.rows:
        if row.number in matched:
            rows_of[matched[row.number].id].append(row)
    labels = {
        id: Label(
            _agreed(patients, rows, id, "patients"),
            _agreed(densities, rows, id, "densities"),
            _metadata(rows, roles),
        )
        for id, rows in rows_of.items()
    }
    strays = (names.get(row.number, f"row {row.number}") for row in table.rows if row.number not in matched)
    return Labelling(
        labels,
        scale,
        rows_without_file=tuple(dict.fromkeys(strays)),
        files_without_row=tuple(file.id for file in files if file.id not in labels),
        private_columns=tuple(table.header[at] for at in roles.private),
    )


def _column(table: Table, at: int) -> dict[int, str]:
    return {row.number: row.cells[at] for row in table.rows if row.cells[at]}


def _patients(table: Table, roles: Roles) -> dict[int, str]:
    if roles.patient is None:
        return {}
    cells = {row: cell for row, cell in _column(table, roles.patient).items() if patient_of(cell)}
    return {row: _pseudonym(cell) for row, cell in cells.items()} if roles.patient in roles.private else cells


def _pseudonym(identity: str) -> str:
    """The same in every table, so that a patient's later images join the earlier ones."""
    return hashlib.sha256(squeeze(identity).encode()).hexdigest()[:12]


def _agreed(column: Mapping[int, str], rows: Sequence[Row], id: str, what: str) -> str | None:
    """The one value that an image's rows give."""
    given = {column[row.number]: row.number for row in rows if row.number in column}
    if len(given) > 1:
        (one, first), (other, second), *_ = given.items()
        raise TableError(f"rows {first} and {second} give {id} two {what}, {one} and {other}; keep one")
    return next(iter(given), None)


def _metadata(rows: Sequence[Row], roles: Roles) -> dict[str, str]:
    values: dict[str, dict[str, None]] = defaultdict(dict)
    for at, key in roles.metadata.items():
        for row in rows:
            if (cell := row.cells[at]) and cell != "removed":
                values[key][(key in _SPELLINGS and _SPELLINGS[key](cell)) or cell] = None
    return {key: SEPARATOR.join(distinct) for key, distinct in values.items()}
