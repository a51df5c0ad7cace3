"""The view and its modifiers, from the header's codes and from View Position."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

from pydicom import Dataset

from indexer.reading.dicom.codes import MODIFIERS, VIEWS, Code
from indexer.reading.dicom.tags import items, text
from indexer.reading.vocabulary import BLANKS, view_of

_SNOMED = {"SCT", "SRT", "SNM3", "99SDM"}
_AFTER = "|".join(code.abbreviation for code in MODIFIERS if len(code.abbreviation) > 1)
# As on a film: the side, M or S, the view, and other modifiers. The side is tried last, as LM begins like one.
_POSITION = re.compile(rf"[LR]??([MS]{{0,2}}?)({'|'.join(code.abbreviation for code in VIEWS)}|)((?:{_AFTER})*)")


@dataclass(frozen=True)
class View:
    code: Code | None
    modifiers: Sequence[Code]
    foreign: bool
    """Whether the header states a view or a modifier that mammography does not have."""


def view_in(tags: Dataset) -> View:
    """A code outranks View Position, and its meaning counts only if its value is unknown. Modifiers add up."""
    coded = items(tags, "ViewCodeSequence")
    changes = [one for item in (tags, *coded) for one in items(item, "ViewModifierCodeSequence")]
    views, modifiers = [code_of(item, VIEWS) for item in coded], [code_of(item, MODIFIERS) for item in changes]
    stated = text(tags, "ViewPosition")
    position = _position(stated)
    view = next(filter(None, [*views, *position[:1]]), None)
    unknown = [item for item, code in zip(coded + changes, views + modifiers, strict=True) if not code]
    foreign = any(text(item, "CodingSchemeDesignator") in _SNOMED and (item in changes or not view) for item in unknown)
    foreign |= not view and not position and stated.lower() not in BLANKS
    return View(view, [code for code in (*modifiers, *position[1:]) if code], foreign)


def code_of(item: Dataset, table: Sequence[Code]) -> Code | None:
    value, meaning = text(item, "CodeValue").upper(), _letters(text(item, "CodeMeaning"))
    by_value = (code for code in table if value in (code.snomed_ct, code.snomed_rt))
    by_meaning = (code for code in table if meaning in (_letters(code.meaning), code.abbreviation))
    return next(by_value, None) or next(by_meaning, None)


def _position(stated: str) -> list[Code | None]:
    """The view, then the modifiers; nothing if it is not made of the standard abbreviations."""
    words = re.sub(r"LEFT|RIGHT", "", _letters(stated)).replace("SPOT", "S").replace("MAG", "M")
    if not (found := _POSITION.fullmatch(view_of(words) or "?")) or not any(found.groups()):
        return []
    named = {code.abbreviation: code for code in (*VIEWS, *MODIFIERS)}
    return [named.get(found[2]), *(named[one] for one in (*found[1], *re.findall(_AFTER, found[3])))]


def _letters(words: str) -> str:
    return re.sub("[^A-Z]", "", words.upper())
