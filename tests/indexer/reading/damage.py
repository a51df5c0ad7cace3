"""Sound files of every format, and random damage to them, for the fuzz test and the longer fuzz run."""

import io
from pathlib import Path

import numpy as np
import tablib
from PIL import Image

from indexer.collection.folder import ImageFile
from indexer.collection.labels import read_labels
from indexer.errors import ImageError, TableError
from indexer.reading.image import read_image
from tests.resavings import COPIES

FILES = [ImageFile(f"mdb00{n}", Path(f"mdb00{n}.pgm")) for n in range(1, 4)]
EXTREMES = [b"\0" * 4, b"\xff" * 4, b"\x7f\xff", b"\xff\x7f", b"\0\x10", b"\x10\0", b'"', b"\n", b"9999"]


def image_samples(folder):
    film = np.add.outer(np.arange(72), 2 * np.arange(66)).astype(np.uint8)
    samples = {name: save(film, folder).read_bytes() for name, save in COPIES.items()}
    exif = Image.Exif()
    exif[0x0112] = 6
    for kind in ("BMP", "WEBP", "JPEG2000", "JPEG", "PNG", "TIFF"):
        Image.fromarray(film).save(buffer := io.BytesIO(), kind, exif=exif.tobytes())
        samples[f"{kind} with EXIF"] = buffer.getvalue()
    return samples


def table_samples():
    sheet = tablib.Dataset(["mdb001", 1, "F"], ["mdb002", 1, "G"], headers=["file", "patient", "density"])
    return {
        "table, CSV": sheet.export("csv").encode(),
        "table, xlsx": sheet.export("xlsx"),
        "table, xls": sheet.export("xls"),
        "table, MIAS": b"Prose\n\nmdb001 G CIRC B 535 425 197\nmdb003 D NORM\n",
    }


def damaged(data, chance):
    data = bytearray(data)
    for _ in range(chance.randint(1, 4)):
        at = chance.randrange(min(len(data), chance.choice([64, 700, len(data)])) + 1)
        patch = chance.choice([chance.randbytes(1), chance.choice(EXTREMES)])
        data[at : at + chance.choice([len(patch)] * 6 + [0, 9, len(data)])] = patch
    return bytes(data)


def is_read(name, data, folder):
    """Whether the bytes gave an answer; any error but a named one of one line goes through."""
    try:
        if name.startswith("table"):
            (folder / "table").write_bytes(data)
            read_labels(folder / "table", FILES)
        else:
            pixels = read_image(data, detail=32).pixels
            assert pixels.dtype == np.float32 and pixels.ndim == 2
            assert 0 <= pixels.min() < pixels.max() <= 1
    except (ImageError, TableError) as error:
        assert "\n" not in str(error)
        return False
    return True
