"""Users' text as a terminal and a spreadsheet must get it, to stay text."""

import csv
import re
from collections.abc import Iterable, Sequence
from typing import IO

_CONTROL = re.compile(r"[\x00-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ud800-\udfff]")
_FORMULA = re.compile(r"\s*[=+\-@]|[\t\r]")
_NUMBER = re.compile(r"[+-]?\d+(\.\d+)?")


def plain(value: object) -> str:
    """Control characters are spelled out, so that a file's name cannot drive the terminal."""
    return _CONTROL.sub(lambda found: found[0].encode("unicode_escape").decode(), "" if value is None else str(value))


def write_csv(file: IO[str], rows: Iterable[Sequence[object]]) -> None:
    """Text that a spreadsheet would run as a formula gets an apostrophe."""

    def cell(value: object) -> object:
        if not isinstance(value, str):
            return value
        return plain(f"'{value}" if _FORMULA.match(value) and not _NUMBER.fullmatch(value) else value)

    csv.writer(file, lineterminator="\n").writerows([cell(value) for value in row] for row in rows)
