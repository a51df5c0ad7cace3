"""A CSV, text or Excel file to a header and numbered rows of text."""

import csv
import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from datetime import datetime
from pathlib import Path

from indexer.collection.tables import mias, workbooks
from indexer.collection.tables.limits import MAX_BYTES, check_size
from indexer.errors import TableError

HEADER_SEARCH = 50  # rows: titles and notes above a header are shorter
ENCODINGS = ("utf_8", "utf_16", "cp1252")  # what spreadsheets save; a wider guess misreads short tables
_DELIMITERS = ",;\t|"
_GAPS = re.compile(r"[\s\x00-\x1f\u200b\ufeff]+")
_WHOLE_NUMBER = re.compile(r"\d+\.0")  # as a data frame writes a column of integers that has a blank

Recogniser = Callable[[Sequence[str]], int]
"""Scores a row by how much it looks like the header."""
Grid = list[tuple[str, ...]]


@dataclass(frozen=True)
class Row:
    number: int
    """As a spreadsheet shows it."""
    cells: tuple[str, ...]


@dataclass(frozen=True)
class Table:
    header: tuple[str, ...]
    rows: list[Row]


def read_table(path: Path, recognise: Recogniser) -> Table:
    """The rows below the header, less blank ones; in a workbook, of the sheet with the likeliest header."""
    data = _read_bytes(path)
    if data.startswith((workbooks.XLSX, workbooks.XLS)):
        grids = [[tuple(map(_as_text, row)) for row in sheet] for sheet in workbooks.sheets(data)]
    else:
        lines = re.split(r"\r\n?|\n", _text(data))
        delimiter, score = _delimiter(lines, recognise)
        if not score and (listed := mias.rows(lines)):
            return Table(mias.HEADER, [Row(number, cells) for number, cells in listed])
        grids = [_split(lines, delimiter)]

    tops = [(grid, at) for grid in grids for at, cells in enumerate(grid[:HEADER_SEARCH]) if any(cells)]
    if not tops:
        raise TableError("the table is empty; it needs a header and a row for each image")
    grid, at = max(tops, key=lambda top: recognise(top[0][top[1]]))
    rows = [Row(number, cells) for number, cells in enumerate(grid[at + 1 :], at + 2) if any(cells)]
    return Table(grid[at], [row for row in rows if row.cells != grid[at]])


def _read_bytes(path: Path) -> bytes:
    try:
        with path.open("rb") as stream:
            data = stream.read(MAX_BYTES + 1)
    except OSError as error:
        raise TableError(f"{error.strerror}; give the path of a CSV, text or Excel table") from None
    check_size(size=len(data))
    return data


def _text(data: bytes) -> str:
    from charset_normalizer import from_bytes

    match = from_bytes(data, cp_isolation=list(ENCODINGS)).best()
    if match is None:
        raise TableError("not an Excel workbook, nor text in a known encoding; save it as CSV in UTF-8")
    return str(match)


def _delimiter(lines: list[str], recognise: Recogniser) -> tuple[str, int]:
    """The delimiter that splits some line into the likeliest header, and that header's score."""
    score, _, delimiter = max(
        (
            (recognise(line.split(delimiter)), line.count(delimiter), delimiter)
            for line in lines[:HEADER_SEARCH]
            for delimiter in _DELIMITERS
        ),
        default=(0, 0, ","),
    )
    return delimiter, score


def _split(lines: list[str], delimiter: str) -> Grid:
    import tablib

    # tablib takes its width from the first row and drops empty lines: a blank wide row goes in front, with
    # room for a record that spans two lines, and a space keeps each empty line in the count.
    width = 2 * max((line.count(delimiter) for line in lines), default=0) + 1
    check_size(cells=len(lines) * (width + 1) // 2)
    text = "\n".join([delimiter * width, *(line or " " for line in lines)])
    dataset = tablib.Dataset()
    try:
        dataset.load(text, "csv", delimiter=delimiter, skipinitialspace=True, strict=True)
    except (csv.Error, tablib.InvalidDimensions):
        raise TableError(f"row {dataset.height + 1} has a stray or unclosed quote; mend it") from None
    return [tuple([cell and _as_text(cell) for cell in row]) for row in dataset]


def _as_text(value: object) -> str:
    if isinstance(value, datetime):
        return str(value).removesuffix(" 00:00:00")
    text = "" if value is None else _GAPS.sub(" ", str(value)).strip()
    return text.removesuffix(".0") if _WHOLE_NUMBER.fullmatch(text) else text
