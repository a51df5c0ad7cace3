"""The hash that identifies an image: of its pixels as the file stores them, which no decoder's version changes."""

import struct

import numpy as np
import xxhash

from indexer.reading.pixels import Stored

_FRAME_MARKERS = b"\xc0\xc1\xc2\xc3\xf7"  # JPEG's baseline, extended, progressive and lossless; JPEG-LS
_FIRST_TILE = b"\xff\x90\x00\x0a"  # of JPEG 2000


def of_values(stored: Stored) -> str:
    """For lossless formats. It is the same in each of them, at any compression."""
    digest = xxhash.xxh3_128(struct.pack("<2I", *stored.shape[:2]))
    digest.update(np.ascontiguousarray(stored, stored.dtype.newbyteorder("<")).data)
    return digest.hexdigest()


def of_stream(data: bytes) -> str:
    """For formats that are decoded approximately or in part: the coded pixels, less the comments and EXIF in front."""
    start = jpeg_frame(data) if data.startswith(b"\xff\xd8") else max(data.find(_FIRST_TILE), 0)
    return xxhash.xxh3_128_hexdigest(data[start:].rstrip(b"\0"))  # DICOM pads to an even length


def jpeg_frame(data: bytes) -> int:
    """Where the frame header of a JPEG stream begins."""
    at = 2
    while data[(at := data.index(b"\xff", at)) + 1] not in _FRAME_MARKERS:
        at += 1 if data[at + 1] in (0, 0xFF) else 2 + struct.unpack_from(">H", data, at + 2)[0]
    return at
