"""Tells a file's format from its first bytes."""

import re

HEAD = 132  # bytes: DICOM's preamble and mark, the farthest that any signature reaches

_SIGNATURES = {
    # First, as the preamble may hold a TIFF header. Old files have none, and begin with group 2 or 8.
    "DICOM": rb".{128}DICM|[\x02\x08]\x00[\x00-\x18]\x00(?:[A-Z]{2}|.\x00\x00\x00)",
    "PNG": rb"\x89PNG\r\n\x1a\n",
    "PGM": rb"P[2356]\s+[#\d]",
    "JPEG": rb"\xff\xd8\xff",
    "JPEG 2000": rb"\xff\x4f\xff\x51|\x00\x00\x00\x0cjP  ",
    "TIFF": rb"II[*+]\x00|MM\x00[*+]",
    "BMP": rb"BM.{4}\x00{4}",
    "WebP": rb"RIFF.{4}WEBP",
}
FORMATS = tuple(_SIGNATURES)


def format_of(head: bytes) -> str | None:
    return next((name for name, mark in _SIGNATURES.items() if re.match(mark, head, re.DOTALL)), None)
