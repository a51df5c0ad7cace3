"""MIAS: `mdb013` and `mdb014` are patient 7. `Info.txt` is prose around a row for each finding, with no header."""

import re
from collections.abc import Sequence

from indexer.collection.published.quirks import Quirks
from indexer.collection.tables.cells import Row, Table

HEADER = ("file", "patient", "density", "view", "findings", "abnormality", "severity")
_NAME = re.compile(r"(?:^|/)mdb(\d{3})(?!\d)[^/]*$", re.IGNORECASE)
_FULL_SIZE = re.compile(r"(mdb\d{3})[lr][smlx]")  # the side and the film's size follow
_ABNORMALITIES = {"CALC", "CIRC", "SPIC", "MISC", "ARCH", "ASYM", "NORM"}
_SEVERITIES = {"B": "benign", "M": "malignant"}


def _patient(path: str) -> str | None:
    return str((int(name[1]) + 1) // 2) if (name := _NAME.search(path)) else None


def _laterality(path: str) -> str | None:
    """As the films' markers show, though `Info.txt` says the opposite."""
    return "RL"[int(name[1]) % 2] if (name := _NAME.search(path)) else None


def table_in(lines: Sequence[str]) -> Table | None:
    """None if the text is of another kind."""
    found: list[Row] = []
    is_mias = False
    for number, line in enumerate(lines, 1):
        words = re.findall(r'[^\s,;|"]+', line)
        if not words or not re.match(r"mdb\d{3}", words[0], re.IGNORECASE):
            continue
        film, density, abnormality, grade = (*words, "", "", "")[:4]
        abnormality, grade = abnormality.upper(), grade.upper()
        is_mias |= abnormality in _ABNORMALITIES
        severity = _SEVERITIES.get(grade, "")
        finding = f"{abnormality} {grade}" if severity else abnormality
        patient = _patient(film) or ""
        found.append(Row(number, (film, patient, density, "MLO", finding, abnormality, severity)))
    return Table(HEADER, found) if is_mias else None


QUIRKS = Quirks(
    patient_in=_patient,
    laterality_in=_laterality,
    file_aliases=lambda parts: [name[1]] if (name := _FULL_SIZE.fullmatch(parts[-1])) else [],
)
