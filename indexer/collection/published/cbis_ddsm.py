"""CBIS-DDSM: `Mass-Test_P_00016_LEFT_CC/` holds a film, and `…_CC_1/` a lesion's crop and mask. A row is a lesion.

Downloads rename everything below that folder, and some keep only the folder of the series' UID.
"""

import re
from collections.abc import Iterator

from indexer.collection.published.quirks import Quirks
from indexer.collection.tables.columns import Columns
from indexer.collection.tables.matching import Parts

_CASE = r"(?:mass|calc)-(?:test|training)_(?P<patient>p_\d+)_(?:left|right)_(?:cc|mlo)"
_ANY = re.compile(_CASE, re.IGNORECASE)
_FILM = re.compile(rf"({_CASE})(?:_full.*)?")
_SERIES = re.compile(r"(?:^|/)\d+(\.\d+){2,}/")  # a folder named by a UID
_LESION = re.compile(rf"{_CASE}(_\d|.*(crop|mask))", re.IGNORECASE)


def _file_aliases(parts: Parts) -> Iterator[str]:
    if not _LESION.search("/".join(parts)):
        yield from (film[1] for part in parts if (film := _FILM.fullmatch(part)))
        yield from (f"series {folder}" for folder in parts[-2:-1])


def _row_aliases(parts: Parts) -> list[str]:
    films = [film[1] for part in parts if (film := _FILM.fullmatch(part))]
    return films and films + [f"series {folder}" for folder in parts[-2:-1]]


QUIRKS = Quirks(
    headers=frozenset({"imagefilepath", "breastdensity", "leftorrightbreast"}),
    columns=Columns(file="image file path"),
    unlabelled=frozenset({"0"}),
    rewrite=lambda table, path: table.without("croppedimagefilepath", "roimaskfilepath"),
    is_spare_unlisted=lambda path: bool(_SERIES.search(path)) and not _ANY.search(path),
    patient_in=lambda path: name["patient"].upper() if (name := _ANY.search(path)) else None,
    file_aliases=_file_aliases,
    row_aliases=_row_aliases,
    is_spare=lambda path: bool(_LESION.search(path)),
)
