"""One spelling for what DICOM headers, label tables and file names each say in several ways."""

import re

BLANKS = frozenset({"", "-", "--", "?", "na", "n/a", "#n/a", "nan", "null", "none", "unknown", "missing"})
_PLACEHOLDERS = BLANKS | {"removed", "anon", "anonymous", "anonymised", "anonymized", "redacted"}
_PLACEHOLDERS |= {"#div/0!", "#name?", "#null!", "#num!", "#ref!", "#value!"}  # a spreadsheet's errors
_SIDES = {"L": "L", "LEFT": "L", "R": "R", "RIGHT": "R"}
_VIEWS = {"CRANIOCAUDAL": "CC", "MEDIOLATERALOBLIQUE": "MLO", "MEDIOLATERAL": "ML", "LATEROMEDIAL": "LM"}
_VIEWS |= {"OBL": "MLO", "OBLIQUE": "MLO", "LAT": "ML", "LATERAL": "ML"}


def patient_of(value: str) -> str | None:
    """None for an anonymiser's placeholder, which would make one patient of them all."""
    return None if value.lower().strip(" .*_<>[]()") in _PLACEHOLDERS else value


def laterality_of(value: str) -> str | None:
    return _SIDES.get(value.upper())


def view_of(value: str) -> str | None:
    return _VIEWS.get(re.sub("[^A-Z]", "", value.upper()), value.upper()) or None
