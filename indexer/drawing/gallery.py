"""Pictures as a web page wants them."""

import base64
from dataclasses import dataclass

import cv2
import numpy as np
from numpy.typing import NDArray

from indexer.anatomy.picture import Picture
from indexer.anatomy.roi import Box
from indexer.descriptors.pixels import SHAPE
from indexer.drawing.overlay import layer
from indexer.reading.png import encode_png
from indexer.settings import Kind
from storage.arrays import Doubles

THUMBNAIL = 400  # pixels on the long side: sharp in a gallery on a dense screen, and in print
JPEG_QUALITY = 85  # keeps the tissue's texture, at a fifth of a PNG's size


@dataclass(frozen=True)
class WebImage:
    content: bytes
    media_type: str
    width: int
    height: int

    @property
    def uri(self) -> str:
        return f"data:{self.media_type};base64,{base64.b64encode(self.content).decode()}"


def lossless(picture: Picture) -> WebImage:
    """For zooming and windowing, which would bring out JPEG's blocks."""
    return _png(picture.pixels)


def thumbnail(picture: Picture) -> WebImage:
    scale = min(THUMBNAIL / max(picture.pixels.shape), 1)
    size = [max(round(side * scale), 1) for side in picture.pixels.shape[::-1]]
    small = cv2.resize(picture.pixels, size, interpolation=cv2.INTER_AREA)
    jpeg = cv2.imencode(".jpg", small, [cv2.IMWRITE_JPEG_QUALITY, JPEG_QUALITY])[1]
    return WebImage(jpeg.tobytes(), "image/jpeg", *size)


def anatomy(picture: Picture, roi: Box | None = None) -> WebImage:
    """A transparent drawing to lay over the picture."""
    return _png(layer(picture, roi))


def basis_image(part: Doubles, kind: Kind) -> WebImage:
    """One factor of the `pixels` method, with its strongest pixel white."""
    from skimage.exposure import rescale_intensity  # slow to import

    return _png(rescale_intensity(part, (0, part.max() or 1), np.uint8).reshape(SHAPE[kind]))


def _png(pixels: NDArray[np.uint8]) -> WebImage:
    return WebImage(encode_png(pixels), "image/png", pixels.shape[1], pixels.shape[0])
