"""The hash of an image's content is stored in indexes, so it must never change."""

import struct

import cv2
import numpy as np
import pytest
import xxhash

from indexer.reading.image import read_image
from tests.dicom_files import write_dicom

PIXELS = np.random.default_rng(0).integers(0, 256, (60, 40), np.uint8)


@pytest.mark.parametrize("form", [".png", ".pgm", ".tif", ".bmp", "uncompressed", "rle", "jpeg-lossless", "jpeg-ls"])
def test_every_lossless_form_has_the_hash_of_its_shape_and_values(form, tmp_path):
    saved = cv2.imencode(form, PIXELS)[1].tobytes() if "." in form else write_dicom(tmp_path / "a", PIXELS, form)
    assert read_image(saved).content == xxhash.xxh3_128_hexdigest(struct.pack("<2I", 60, 40) + PIXELS.tobytes())


def test_a_jpeg_has_one_hash_with_any_comment_and_at_any_detail():
    plain, other = (cv2.imencode(".jpg", np.tile(one, (4, 4)))[1].tobytes() for one in (PIXELS, 255 - PIXELS))
    commented = plain[:2] + b"\xff\xfe\x00\x06\xff\xc0hi" + plain[2:]
    assert read_image(plain).content == read_image(commented, detail=60).content != read_image(other).content
