"""The sheets of an Excel workbook."""

import io
import re
import zipfile
from collections.abc import Iterable

from indexer.collection.tables.limits import check_size
from indexer.errors import TableError
from indexer.reading.quiet import no_warnings

XLSX, XLS = b"PK\x03\x04", b"\xd0\xcf\x11\xe0"

Sheet = Iterable[Iterable[object]]


def sheets(data: bytes) -> list[Sheet]:
    try:
        with no_warnings():
            return _xlsx(data) if data.startswith(XLSX) else _xls(data)
    except TableError:
        raise
    except Exception:  # The workbook parsers raise every type.
        raise TableError("not a readable Excel workbook; save it with no password, or as CSV") from None


def _xlsx(data: bytes) -> list[Sheet]:
    import tablib

    # A small workbook can unpack to gigabytes, or hold one cell so far out that the grid would.
    with zipfile.ZipFile(io.BytesIO(data)) as archive:
        check_size(size=sum(part.file_size for part in archive.infolist()))
        for name in archive.namelist():
            check_size(cells=_grid_size(archive.read(name)))
    return tablib.Databook().load(io.BytesIO(data), "xlsx", headers=False).sheets()


def _grid_size(xml: bytes) -> int:
    cells = re.findall(rb'(?: r="|<dimension ref="\w+:)([A-Z]{0,3})(\d+)"', xml)
    letters = max((column for column, _ in cells), key=lambda text: (len(text), text), default=b"")
    columns = sum((letter - ord("A") + 1) * 26**place for place, letter in enumerate(reversed(letters)))
    return columns * max((int(row) for _, row in cells), default=0)


def _xls(data: bytes) -> list[Sheet]:
    """Opened here and not by tablib, which would let xlrd print its complaints among the results."""
    import tablib
    import xlrd  # type: ignore[import-untyped, unused-ignore]

    book = xlrd.open_workbook(file_contents=data, logfile=io.StringIO())
    datasets = [tablib.Dataset() for _ in book.sheets()]
    for dataset, sheet in zip(datasets, book.sheets(), strict=True):
        tablib.formats.registry.get_format("xls").import_sheet(dataset, sheet, book.datemode, headers=False)
    return datasets
