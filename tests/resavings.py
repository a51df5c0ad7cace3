"""Ways in which users save one film again. Each must give the film's own answer.

`RESAVINGS[name](film, folder)` writes the 8-bit `film` into `folder` and returns the file. Those in `COPIES`
keep the picture as it is; those in `EDITS` move it or draw beside it.
"""

from functools import partial

import cv2
import numpy as np
from PIL import Image

from tests.dicom_files import SYNTAXES, lut, write_dicom

BACKGROUND = 12  # gray levels: a film is darker than this only outside the breast


def deepen(film, bits):
    return np.rint(film * ((2**bits - 1) / 255)).astype(np.uint16)


def _saved(name, change=lambda film: film, **options):
    def save(film, folder):
        path = folder / name
        path.parent.mkdir(parents=True, exist_ok=True)
        Image.fromarray(np.ascontiguousarray(change(film))).save(path, **{"compress_level": 1} | options)
        return path

    return save


def _pgm(bits, film, folder):
    pixels = film if bits == 8 else deepen(film, bits).astype(">u2")
    header = f"P5\n# scanned\n{film.shape[1]} {film.shape[0]}\n# depth\n{2**bits - 1}\n"
    path = folder / f"{bits}-bit.pgm"
    path.write_bytes(header.encode() + pixels.tobytes())
    return path


def _dicom(name, change=lambda film: deepen(film, 12), syntax="uncompressed", **tags):
    return lambda film, folder: write_dicom(folder / f"{name}.dcm", change(film), syntax, **tags)


def _sigmoid_levels(shades, centre, width):
    """The stored values that a SIGMOID window shows as `shades` (0 to 1)."""
    shades = np.clip(shades, 0.001, 0.999)
    return np.rint(centre + width / 4 * np.log(shades / (1 - shades))).astype(np.uint16)


def _padded(film):
    """MONOCHROME1, with a padding value that would show as white."""
    return np.where(film == film.min(), np.uint16(3000), _sigmoid_levels(1 - film / 255, 30000, 12000))


def _drawn(draw):
    """Draw on the background only, clear of the skin, in the top corner away from the breast."""

    def change(film):
        half = film.shape[1] // 2
        side = np.s_[:, ::-1] if film[:, :half].mean() < film[:, half:].mean() else np.s_[:, :]
        facing = film[side].copy()
        ink = np.zeros_like(facing)
        draw(ink, *ink.shape)
        clear = cv2.dilate(cv2.medianBlur(facing, 5), np.ones((15, 15), np.uint8)) < BACKGROUND
        return np.where(clear, np.maximum(facing, ink), facing)[side]

    return change


def _bars(ink, rows, columns):
    ink[:, -columns // 40 :] = ink[-rows // 60 :] = 255


def _tape(ink, rows, columns):
    cv2.line(ink, (columns * 6 // 10, 0), (columns, rows // 8), 110, rows // 30)


def _marker(ink, rows, columns):
    ink[rows // 20 : rows // 7, columns * 8 // 10 : columns * 19 // 20] = 235


def _text(ink, rows, columns):
    cv2.putText(ink, "L MLO", (columns * 7 // 10, rows // 10), cv2.FONT_HERSHEY_SIMPLEX, rows / 700, 255, 3)


def _line(ink, rows, _columns):
    ink[rows // 3 : rows // 3 + 3] = 220


COPIES = {
    "PGM with comments": partial(_pgm, 8),
    "PGM, 12 bits": partial(_pgm, 12),
    "PGM, 16 bits": partial(_pgm, 16),
    "PNG": _saved("plain.png"),
    "TIFF": _saved("plain.tif", compression="tiff_lzw"),
    "JPEG": _saved("plain.jpg", quality=92),
    "RGB": _saved("rgb.png", lambda film: np.dstack([film] * 3)),
    "RGBA": _saved("rgba.png", lambda film: np.dstack([film] * 3 + [np.full_like(film, 255)])),
    "upper-case extension": _saved("UPPER.PNG"),
    "no extension": _saved("bare", format="PNG"),
    "non-ASCII path": _saved("données 乳腺/my film.png"),
    **{f"{bits} of 16 bits": _saved(f"{bits}.png", partial(deepen, bits=bits)) for bits in (10, 12, 14, 16)},
    **{f"DICOM, {syntax}": _dicom(syntax, syntax=syntax) for syntax in SYNTAXES},
    "DICOM, MONOCHROME1": _dicom(
        "monochrome1", lambda film: 4095 - deepen(film, 12), PhotometricInterpretation="MONOCHROME1"
    ),
    "DICOM, MONOCHROME1 and INVERSE": _dicom(
        "inverse",
        lambda film: 4095 - deepen(film, 12),
        PhotometricInterpretation="MONOCHROME1",
        PresentationLUTShape="INVERSE",
        WindowCenter=2048,
        WindowWidth=4096,
    ),
    "DICOM, VOI LUT": _dicom(
        "lut",
        lambda film: 2000 + 4 * film.astype(np.uint16),
        VOILUTSequence=[lut(np.arange(1024) * 4, 2000, 12)],
    ),
    "DICOM, SIGMOID and padding": _dicom(
        "padded",
        _padded,
        PhotometricInterpretation="MONOCHROME1",
        VOILUTFunction="SIGMOID",
        WindowCenter=[30000, 31000],
        WindowWidth=[12000, 9000],
        PixelPaddingValue=3000,
    ),
}
EDITS = {
    "mirrored": _saved("mirrored.png", np.fliplr),
    "wider margins": _saved("margins.png", lambda film: np.pad(film, ((60, 60), (150, 150)))),
    "three times the resolution": _saved(
        "large.png", lambda film: cv2.resize(film, None, fx=3, fy=3, interpolation=cv2.INTER_CUBIC)
    ),
    "background not zero": _saved("fogged.png", lambda film: np.rint(20 + film * (235 / 255)).astype(np.uint8)),
    "white bars": _saved("bars.png", _drawn(_bars)),
    "tape": _saved("tape.png", _drawn(_tape)),
    "marker": _saved("marker.png", _drawn(_marker)),
    "burned-in text": _saved("text.png", _drawn(_text)),
    "line across the background": _saved("line.png", _drawn(_line)),
}
RESAVINGS = COPIES | EDITS
