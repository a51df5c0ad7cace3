"""MIAS's `Info.txt`: prose around a row for each finding, with no header."""

import re
from collections.abc import Sequence

from indexer.reading.vocabulary import patient_from_name

HEADER = ("file", "patient", "density", "view", "findings", "abnormality", "severity")
_ABNORMALITIES = {"CALC", "CIRC", "SPIC", "MISC", "ARCH", "ASYM", "NORM"}
_SEVERITIES = {"B": "benign", "M": "malignant"}


def rows(lines: Sequence[str]) -> list[tuple[int, tuple[str, ...]]]:
    """Each film's line number and its cells under `HEADER`; nothing if the text is of another kind."""
    found: list[tuple[int, tuple[str, ...]]] = []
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
        patient = patient_from_name(film) or ""
        found.append((number, (film, patient, density, "MLO", finding, abnormality, severity)))
    return found if is_mias else []
