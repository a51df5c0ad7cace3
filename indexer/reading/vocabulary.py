"""One spelling for what DICOM headers, label tables and file names each say in several ways."""

import re

BLANKS = frozenset({"", "-", "--", "?", "na", "n/a", "#n/a", "nan", "null", "none", "unknown", "missing"})
_PLACEHOLDERS = BLANKS | {"removed", "anon", "anonymous", "anonymised", "anonymized", "redacted"}
_PLACEHOLDERS |= {"#div/0!", "#name?", "#null!", "#num!", "#ref!", "#value!"}  # a spreadsheet's errors
_SIDES = {"L": "L", "LEFT": "L", "R": "R", "RIGHT": "R"}
# A side as a word, beside a view, or as a capital that stands alone or ends a number: LEFT_CC, rmlo, P1_R_DM, 019L.
_SIDE = re.compile(
    r"(?<![A-Za-z])(?:(?i:left|right|[lr][ _-]?(?:cc|mlo)|(?<=cc[ _-])[lr]|(?<=mlo[ _-])[lr])(?![A-Za-z])"
    r"|(?<!\d)[LR](?![A-Za-z\d])|[LR]$)"
)
_VIEWS = {"CRANIOCAUDAL": "CC", "MEDIOLATERALOBLIQUE": "MLO", "MEDIOLATERAL": "ML", "LATEROMEDIAL": "LM"}
_VIEWS |= {"OBL": "MLO", "OBLIQUE": "MLO", "LAT": "ML", "LATERAL": "ML"}


def without_placeholder(value: str) -> str | None:
    """None for an anonymiser's placeholder, which would make one patient of them all."""
    return None if value.lower().strip(" .*_<>[]()") in _PLACEHOLDERS else value


def laterality_of(value: str) -> str | None:
    return _SIDES.get(value.upper())


def laterality_named(path: str) -> str | None:
    """The side in a file's name, or else in its folder's. None if a name has both."""
    for name in reversed(path.split("/")[-2:]):
        if sides := {found[0].upper() for found in _SIDE.findall(name)}:
            return sides.pop() if len(sides) == 1 else None
    return None


def stem_of(path: str) -> str | None:
    """A file's name less its side and view. None if it states no side."""
    rest, sides = _SIDE.subn("", path.rpartition("/")[2])
    return re.sub(r"(?i)(?<![a-z])(cc|mlo)(?![a-z])", "", rest).strip(" ._-") if sides else None


def view_of(value: str) -> str | None:
    return _VIEWS.get(re.sub("[^A-Z]", "", value.upper()), value.upper()) or None
