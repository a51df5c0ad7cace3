"""A column of densities to classes. The scale is decided for the whole column, as `D` is in two."""

import re
from collections.abc import Mapping

from indexer.collection.tables.columns import squeeze
from indexer.density import BINARY, BIRADS, CLASS_NAMES, MIAS, Scale
from indexer.errors import TableError
from indexer.reading.vocabulary import BLANKS

_OTHER_SPELLINGS = {
    "F": (),
    "G": ("glandular",),
    "D": ("dense",),
    "a": ("1", "i", "fatty", "entirelyfatty"),
    "b": ("2", "ii", "scattered", "scatteredareasoffibroglandular"),
    "c": ("3", "iii", "heterogeneous"),
    "d": ("4", "iv", "extreme"),
    "non-dense": (),
    "dense": (),
}
_SPELLINGS = {
    scale: {squeeze(word): name for name in scale for word in (name, CLASS_NAMES[name], *_OTHER_SPELLINGS[name])}
    for scale in (BINARY, MIAS, BIRADS)
}
# The 4th edition of BI-RADS gave each class a quarter of the breast.
_QUARTERS = {"a": r"(0-|<=?|≤)2[45]", "b": r"2[56]-(49|50)", "c": r"5[01]-7[45]", "d": r"7[56]-100|(>=?|≥)7[56]"}
_FILLER = re.compile(r"density|densities|acr|bi-?rads|class|category|type|(?<=\d)[.,]0+$")
_EXPECTED = "use F, G, D; a to d; 1 to 4; or dense, non-dense"


def read_densities(
    used: Mapping[int, str], unused: Mapping[int, str], known: Scale | None
) -> tuple[Scale | None, dict[int, str]]:
    """The scale, and the class of each labelled row, from cells by row number.

    The `unused` cells, of rows without a file, only help to tell the scale; so does the `known` scale.
    """
    words = {cell: _word(cell) for cell in {*used.values(), *unused.values()}}
    zero_is_blank = "4" in words.values()
    labelled = {row: cell for row, cell in used.items() if cell.lower() not in BLANKS}
    scales, classes = list(_SPELLINGS), {}
    for row, cell in labelled.items():
        if words[cell] != "0":
            scales = _narrow(scales, words[cell], f'row {row}: the density "{cell[:40]}"')
            classes[row] = words[cell]
        elif not zero_is_blank:
            raise TableError(f"row {row}: density 0 may be unlabelled or a first class; leave it blank, or {_EXPECTED}")
    if not classes:
        return None, {}
    for word in (words[cell] for cell in unused.values()):
        scales = [scale for scale in scales if word in _SPELLINGS[scale]] or scales
    if known in scales:
        scales = [known]
    if scales == [MIAS, BIRADS] and known != BINARY:
        row = next(iter(classes))
        raise TableError(
            f'row {row}: "{used[row]}" is the only class, and could be of MIAS or BI-RADS; '
            f'add the other classes, or spell it out, as in "{CLASS_NAMES["D"]}" or "{CLASS_NAMES["d"]}"'
        )
    return scales[0], {row: _SPELLINGS[scales[0]][word] for row, word in classes.items()}


def _word(cell: str) -> str:
    """Punctuation goes, but not a number's: -1 and 0.4 are no classes."""
    word = _FILLER.sub("", cell.casefold()).strip()
    for name, pattern in _QUARTERS.items():
        if re.fullmatch(pattern, re.sub(r"[%\s]|dense|glandular", "", re.sub("to|[–—]", "-", word))):
            return name
    return word if re.fullmatch(r"[<>]?[-+\d.,% ]+", cell) else squeeze(word)


def _narrow(scales: list[Scale], word: str, place: str) -> list[Scale]:
    if fitting := [scale for scale in scales if word in _SPELLINGS[scale]]:
        return fitting
    if any(word in spellings for spellings in _SPELLINGS.values()):
        raise TableError(f"{place} is not on the scale of the rows above ({', '.join(scales[0])}); use one scale")
    raise TableError(f"{place} is unknown; {_EXPECTED}, or leave it blank")
