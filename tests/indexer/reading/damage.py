"""Sound files of every format, and random damage to them, for the fuzz test and the longer fuzz run."""

import io
import itertools
import zipfile
from pathlib import Path

import cv2
import numpy as np
from PIL import Image

from indexer.collection.folder import ImageFile, find_images
from indexer.collection.labels import read_labels
from indexer.errors import CollectionError, ImageError, TableError
from indexer.pipeline import Input, Recipe, describe
from indexer.reading.image import read_image
from tests.resavings import COPIES
from tests.workbooks import workbook

FILES = [ImageFile(f"mdb00{n}", Path(f"mdb00{n}.pgm")) for n in range(1, 4)]
SERIAL = itertools.count()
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
    rows = [["file", "patient", "density"], ["mdb001", 1, "F"], ["mdb002", 1, "G"]]
    return {
        "table, CSV": "\r\n".join(",".join(map(str, row)) for row in rows).encode(),
        "table, xlsx": workbook("xlsx", rows),
        "table, xls": workbook("xls", rows),
        "table, MIAS": b"Prose\n\nmdb001 G CIRC B 535 425 197\nmdb003 D NORM\n",
    }


def zip_samples(folder):
    images, samples = image_samples(folder), {}
    for name, method in {
        "stored": zipfile.ZIP_STORED,
        "deflated": zipfile.ZIP_DEFLATED,
    }.items():
        with zipfile.ZipFile(buffer := io.BytesIO(), "w", method) as archive:
            archive.writestr("a/b.png", images["PNG with EXIF"])
            archive.writestr("c", images["BMP with EXIF"])
        samples[f"zip, {name}"] = buffer.getvalue()
    return samples


def degenerate(chance):
    """A flat, two-valued or nearly empty image."""
    pixels = np.full((chance.randint(32, 300), chance.randint(32, 300)), chance.choice([0, 0, 7, 255]), np.uint8)
    for _ in range(chance.randint(0, 3)):
        place = chance.choice([0, chance.randrange(pixels.shape[1])]), chance.randrange(len(pixels))
        axes = [chance.choice([0, 2, chance.randrange(150), chance.randrange(150)]) for _ in range(2)]
        cv2.ellipse(pixels, place, axes, 0, 0, 360, chance.choice([1, 128, 255]), chance.choice([-1, -1, 1]))
    if chance.random() < 0.3:
        pixels = cv2.GaussianBlur(pixels, (0, 0), chance.uniform(0.5, 20))
    if chance.random() < 0.3:
        pixels = cv2.add(pixels, np.random.default_rng(chance.randrange(99)).integers(0, 6, pixels.shape, np.uint8))
    return pixels


def is_described(pixels, describes):
    """Through the whole pipeline, with no net under it: any error but a refusal goes through."""
    try:
        assert np.isfinite(describe(Recipe(describes=describes), Input(pixels)).descriptor).all()
    except ImageError:
        return False
    return True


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
        elif name.startswith("zip"):
            # A new name each time: a listing is kept while the size and the time stay the same.
            (path := folder / f"{next(SERIAL)}.zip").write_bytes(data)
            try:
                return bool([read_image(file.path, detail=32) for file in find_images(path)])
            finally:
                path.unlink()
        else:
            pixels = read_image(data, detail=32).pixels
            assert pixels.dtype == np.float32 and pixels.ndim == 2
            assert 0 <= pixels.min() < pixels.max() <= 1
    except (CollectionError, ImageError, TableError) as error:
        assert "\n" not in str(error)
        return False
    return True
