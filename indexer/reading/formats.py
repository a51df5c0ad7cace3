"""Files as bytes: their format, told from how they begin, and their size."""

import io
import re
from typing import BinaryIO

from indexer.errors import ImageError, is_out_of_memory

HEAD = 132  # bytes: DICOM's preamble and mark, the farthest that any signature reaches
MAX_BYTES = 400_000_000  # holds the largest image allowed as 16-bit RGB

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


def read_rest(stream: BinaryIO) -> bytes:
    """All the bytes that are left, if they are within the limit."""
    start = stream.tell()
    size = stream.seek(0, io.SEEK_END) - start
    if size > MAX_BYTES:
        raise ImageError(f"the file is past the limit of {MAX_BYTES // 10**6} MB; save it at a lower resolution")
    stream.seek(start)
    return stream.read(size)


def as_refusal(error: Exception, kind: str) -> Exception:
    """What a decoder's error means. Lack of memory is no fault of the file."""
    if isinstance(error, ImageError) or is_out_of_memory(error):
        return error
    return ImageError(f"the {kind} data is damaged or cut short; copy or export the file again")
