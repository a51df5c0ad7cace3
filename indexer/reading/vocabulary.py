"""One spelling for what DICOM headers, label tables and file names each say in several ways."""

import re

BLANKS = frozenset({"", "-", "--", "?", "na", "n/a", "#n/a", "nan", "null", "none", "unknown", "missing"})
_PLACEHOLDERS = BLANKS | {"removed", "anon", "anonymous", "anonymised", "anonymized", "redacted"}
_PLACEHOLDERS |= {"#div/0!", "#name?", "#null!", "#num!", "#ref!", "#value!"}  # a spreadsheet's errors
_SIDES = {"L": "L", "LEFT": "L", "R": "R", "RIGHT": "R"}
_VIEWS = {"CRANIOCAUDAL": "CC", "MEDIOLATERALOBLIQUE": "MLO", "MEDIOLATERAL": "ML", "LATEROMEDIAL": "LM"}

_MIAS_NAME = re.compile(r"mdb(?P<number>\d{3})(?!\d)", re.IGNORECASE)
INBREAST_NAME = re.compile(r"(?P<number>\d+)_(?P<patient>[0-9a-z]+)_MG_[LR]_", re.IGNORECASE)


def patient_of(value: str) -> str | None:
    """None for an anonymiser's placeholder, which would make one patient of them all."""
    return None if value.lower().strip(" .*_<>[]()") in _PLACEHOLDERS else value


def laterality_of(value: str) -> str | None:
    return _SIDES.get(value.upper())


def view_of(value: str) -> str | None:
    return _VIEWS.get(re.sub("[^A-Z]", "", value.upper()), value.upper()) or None


def patient_from_name(id: str) -> str | None:
    """The patient that a MIAS or INbreast file name implies: `mdb013` and `mdb014` are patient 7."""
    name = id.rpartition("/")[2]
    if mias := _MIAS_NAME.match(name):
        return str((int(mias["number"]) + 1) // 2)
    inbreast = INBREAST_NAME.match(name)
    return inbreast["patient"] if inbreast else None
