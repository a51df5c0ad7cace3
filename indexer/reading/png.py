"""PNG, for input files and stored pictures. Rust's codec, through kornia-rs, takes half of libpng's time."""

import struct
import zlib
from collections.abc import Iterator

import imagecodecs
import kornia_rs
import numpy as np
from numpy.typing import NDArray

from indexer.reading.pixels import Stored

_MODES = {0: ("mono", 1), 2: ("rgb", 3), 6: ("rgba", 4)}  # the colour types that kornia-rs reads, with their channels
_DECODERS = {8: kornia_rs.io.decode_image_png_u8, 16: kornia_rs.io.decode_image_png_u16}


def png_header(start: bytes) -> tuple[int, int, int, int]:
    """Rows, columns, bit depth and colour type."""
    first, columns, rows, depth, colour = struct.unpack_from(">12x4sIIBB", start)
    if first != b"IHDR":
        raise ValueError("no header")
    return rows, columns, depth, colour


def decode_png(data: bytes) -> Stored:
    """Only libpng reads palettes, transparent levels, depths under 8 bits, and a file without its end mark."""
    rows, columns, depth, colour = png_header(data)
    names = {name for name, _, _ in _chunks(data)}
    if depth in _DECODERS and colour in _MODES and b"IEND" in names and b"tRNS" not in names:
        # kornia-rs allocates before it checks the header, and panics or aborts if it cannot. So both are tried here.
        _check_sums(data, b"IHDR")
        mode, channels = _MODES[colour]
        np.empty((2, rows, columns, channels, depth // 8), np.uint8)
        stored = _DECODERS[depth](data, (rows, columns), mode)
        return stored[..., 0] if channels == 1 else stored
    _check_sums(data, b"IDAT")  # libpng would find the damage too, but leak the image's memory.
    return imagecodecs.png_decode(data)


def encode_png(pixels: NDArray[np.uint8]) -> bytes:
    """Gray or RGB(A) pixels as a PNG file."""
    return kornia_rs.image.Image(np.ascontiguousarray(np.atleast_3d(pixels))).encode("png", compress_level=1)


def png_chunk(data: bytes, wanted: bytes) -> bytes | None:
    return next((bytes(body) for name, body, _ in _chunks(data) if name == wanted), None)


def _check_sums(data: bytes, wanted: bytes) -> None:
    if any(name == wanted and zlib.crc32(body, zlib.crc32(name)) != crc for name, body, crc in _chunks(data)):
        raise ValueError("damaged")


def _chunks(data: bytes) -> Iterator[tuple[bytes, memoryview, int]]:
    at, name = 8, b""
    while name != b"IEND" and at < len(data):
        length, name = struct.unpack_from(">I4s", data, at)
        end = at + 8 + length
        yield name, memoryview(data)[at + 8 : end], struct.unpack_from(">I", data, end)[0]
        at = end + 4
