"""The sheets of an Excel workbook."""

import io
import zipfile
from collections.abc import Iterator, Sequence
from contextlib import closing

from indexer.collection.tables.limits import check_size
from indexer.errors import TableError
from indexer.reading.quiet import no_warnings

XLSX, XLS = b"PK\x03\x04", b"\xd0\xcf\x11\xe0"

Sheet = list[Sequence[object]]


def sheets(data: bytes) -> list[Sheet]:
    try:
        with no_warnings():
            return list(_xlsx(data) if data.startswith(XLSX) else _xls(data))
    except TableError:
        raise
    except Exception:  # The workbook parsers raise every type.
        raise TableError("not a readable Excel workbook; save it with no password, or as CSV") from None


def _xlsx(data: bytes) -> Iterator[Sheet]:
    import openpyxl

    # A small workbook can unpack to gigabytes, or hold one cell so far out that the grid would.
    with zipfile.ZipFile(io.BytesIO(data)) as archive:
        check_size(size=sum(part.file_size for part in archive.infolist()))
    with closing(openpyxl.load_workbook(io.BytesIO(data), read_only=True, data_only=True)) as book:
        for sheet in book.worksheets:
            sheet.reset_dimensions()  # some writers state none, or a wrong one
            rows, width = Sheet(), 1
            for row in sheet.values:
                rows.append(row)
                check_size(cells=len(rows) * (width := max(width, len(row))))
            yield rows


def _xls(data: bytes) -> Iterator[Sheet]:
    import xlrd

    book = xlrd.open_workbook(file_contents=data, logfile=io.StringIO())  # it would print its complaints

    def value(cell: xlrd.sheet.Cell) -> object:
        if cell.ctype == xlrd.XL_CELL_DATE:
            return xlrd.xldate_as_datetime(cell.value, book.datemode)
        return xlrd.error_text_from_code[cell.value] if cell.ctype == xlrd.XL_CELL_ERROR else cell.value

    for sheet in book.sheets():
        yield [list(map(value, row)) for row in sheet.get_rows()]
