"""Results as flat rows, and rows as a spreadsheet."""

import io
from collections.abc import Iterable, Iterator, Mapping
from datetime import date
from itertools import chain
from pathlib import Path
from typing import IO, Any, Protocol

from cbir.query.output import output_file
from cbir.query.text import plain, write_csv
from indexer.density import Scale
from indexer.errors import OptionError

MAX_SHEET_ROWS = 2**20 - 1  # below the header of an Excel sheet
COLUMN_WIDTHS = {"image": 40, "exam": 30, "reason": 20, "study": 20}  # characters; the others fit their header

Row = dict[str, Any]
Scales = Mapping[str, Scale]
"""The classes of each field of probabilities."""


class Record(Protocol):
    def to_dict(self) -> Row: ...


def to_rows(results: Iterable[Record]) -> list[Row]:
    """A flat row for each measurement, exam or query result, with a column for each probability.

    pandas.DataFrame(cbir.to_rows(cbir.measure("mammograms")))
    """
    records = [result.to_dict() for result in results]
    scales = {name: tuple(value) for one in records for name, value in one.items() if isinstance(value, Mapping)}
    return [flat(record, scales) for record in records]


def flat(record: Row, scales: Scales) -> Row:
    row: Row = {}
    for name, value in record.items():
        if name in scales:
            prefix = name.replace("probabilities", "probability")
            row |= {f"{prefix}_{density}": value and value.get(density) for density in scales[name]}
        elif name in ("neighbours", "views"):
            row[name] = [one["id" if name == "neighbours" else "image"] for one in value]
        else:
            row[name] = value
    return row


def check_spreadsheet(out: Path, rows: int) -> None:
    if out.suffix.lower() not in (".csv", ".xlsx"):
        raise OptionError(f"{out}: end the name with .csv or .xlsx")
    if out.suffix.lower() == ".xlsx" and rows > MAX_SHEET_ROWS:
        raise OptionError(f"{out}: a sheet holds {MAX_SHEET_ROWS:,} rows, and there are {rows:,} images; write .csv")


def write_spreadsheet(out: Path, rows: Iterator[Row]) -> None:
    """The rows are streamed, and all have the first one's columns."""
    first = next(rows, {})
    with output_file(out) as file:
        if out.suffix.lower() == ".xlsx":
            _write_xlsx(file, list(first), chain([first], rows))
        else:
            with io.TextIOWrapper(file, "utf-8", newline="") as text:
                write_csv(text, chain([list(first)], (list(row.values()) for row in chain([first], rows))))


def _write_xlsx(file: IO[bytes], header: list[str], rows: Iterable[Row]) -> None:
    from openpyxl import Workbook
    from openpyxl.cell import WriteOnlyCell
    from openpyxl.utils import get_column_letter

    book = Workbook(write_only=True)
    sheet = book.create_sheet("density")
    sheet.freeze_panes = "B2"
    for number, name in enumerate(header, 1):
        sheet.column_dimensions[get_column_letter(number)].width = COLUMN_WIDTHS.get(name, len(name) + 3)

    def cell(name: str, value: object) -> object:
        if not isinstance(value, str):
            return value
        if name.endswith("_date"):
            return date.fromisoformat(value)
        text = WriteOnlyCell(sheet, plain(value))
        text.data_type = "s"  # or text that begins with = would be a formula
        return text

    sheet.append(header)
    for row in rows:
        sheet.append([cell(*item) for item in row.items()])
    book.save(file)
