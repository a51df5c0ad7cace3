"""Which images the shipped weights were trained on, so that figures on them are not taken for a test."""

import re
from contextlib import suppress
from functools import cache
from pathlib import Path

import xxhash

TRAINED_ON = Path(__file__).with_name("trained-on.txt")
LARGEST_FILE = 2**20  # bytes; no training image is larger, so no larger file is read

# The patient in a file's name as DDSM (A_0002_1.LEFT_CC) and CDD-CESM (P102_R_DM_CC) publish it.
_PATIENT = re.compile(r"[A-D]_\d{4}(?=_\d\.(LEFT|RIGHT)_)|P\d+(?=_[LR]_[DC]M_)")


def marks(file: Path) -> set[str]:
    """Hashes of a file's content and of the patient in its name: either may survive a user's handling."""
    found = [patient[0].encode()] if (patient := _PATIENT.search(file.name)) else []
    with suppress(OSError):
        if file.stat().st_size <= LARGEST_FILE:
            found.append(file.read_bytes())
    return {xxhash.xxh3_64_hexdigest(one) for one in found}


def was_trained_on(file: Path) -> bool:
    return not _trained_on().isdisjoint(marks(file))


@cache
def _trained_on() -> frozenset[str]:
    return frozenset(TRAINED_ON.read_text(encoding="ascii").split())
