"""A CSV, text or Excel file to a header and numbered rows of text."""

import csv
import io
import re
from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass, replace
from datetime import datetime
from pathlib import Path
from typing import Self

from indexer.collection.tables import workbooks
from indexer.collection.tables.columns import squeeze
from indexer.collection.tables.limits import MAX_BYTES, check_size
from indexer.errors import TableError
from indexer.reading.archives import open_file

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
    """Each as wide as the header. The methods take headers without case, spaces or punctuation."""

    def place(self, name: str) -> int:
        return list(map(squeeze, self.header)).index(name)

    def without(self, *beginnings: str) -> Self:
        """A column with no header is read by nothing."""
        return replace(self, header=tuple("" if squeeze(name).startswith(beginnings) else name for name in self.header))

    def renamed(self, names: Mapping[str, str]) -> Self:
        return replace(self, header=tuple(names.get(squeeze(name), name) for name in self.header))

    def blanking(self, name: str, values: Collection[str]) -> Self:
        if not values or name not in map(squeeze, self.header):
            return self
        at = self.place(name)
        blanked = (
            Row(row.number, (*row.cells[:at], "", *row.cells[at + 1 :])) if row.cells[at] in values else row
            for row in self.rows
        )
        return replace(self, rows=list(blanked))


def read_table(path: Path, recognise: Recogniser, headerless: Callable[[Sequence[str]], Table | None]) -> Table:
    """The rows below the header, less blank ones; in a workbook, of the longest sheet with the likeliest header.

    `headerless` is offered the lines of a text in which no header is recognised.
    """
    data = _read_bytes(path)
    if data.startswith((workbooks.XLSX, workbooks.XLS)):
        grids = [[tuple(map(_as_text, row)) for row in sheet] for sheet in workbooks.sheets(data)]
    else:
        lines = re.split(r"\r\n?|\n", _text(data))
        delimiter, score = _delimiter(lines, recognise)
        if not score and (table := headerless(lines)):
            return table
        grids = [_split(lines, delimiter)]

    grids.sort(key=lambda grid: -sum(map(any, grid)))
    tops = [(grid, at) for grid in grids for at, cells in enumerate(grid[:HEADER_SEARCH]) if any(cells)]
    if not tops:
        raise TableError("the table is empty; it needs a header and a row for each image")
    grid, at = max(tops, key=lambda top: recognise(top[0][top[1]]))
    width = len(header := grid[at])
    rows = (Row(number, (cells + ("",) * width)[:width]) for number, cells in enumerate(grid[at + 1 :], at + 2))
    return Table(header, [row for row in rows if any(row.cells) and row.cells != header])


def _read_bytes(path: Path) -> bytes:
    try:
        with open_file(path, MAX_BYTES + 1) as stream:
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
    check_size(cells=len(lines) * (1 + max(line.count(delimiter) for line in lines)))
    grid = Grid()
    try:
        for row in csv.reader(io.StringIO("\n".join(lines)), delimiter=delimiter, skipinitialspace=True, strict=True):
            grid.append(tuple([cell and _as_text(cell) for cell in row]))
    except csv.Error:
        raise TableError(f"row {len(grid) + 1} has a stray or unclosed quote; mend it") from None
    return grid


def _as_text(value: object) -> str:
    if isinstance(value, datetime):
        return str(value).removesuffix(" 00:00:00")
    text = "" if value is None else _GAPS.sub(" ", str(value)).strip()
    return text.removesuffix(".0") if _WHOLE_NUMBER.fullmatch(text) else text
