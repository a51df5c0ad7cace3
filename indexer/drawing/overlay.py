"""Anatomy to look at: masks and drawings."""

import cv2
import numpy as np
from numpy.typing import NDArray

from indexer.anatomy.geometry import stretch, warp
from indexer.anatomy.picture import BACKGROUND, DENSE, MUSCLE, Picture
from indexer.anatomy.roi import Box
from indexer.anatomy.segment import Anatomy
from indexer.reading.mammogram import Mammogram

COLOURS = {"breast": "#38bdf8", "muscle": "#e879f9", "dense": "#fbbf24", "roi": "#4ade80"}
"""As CSS, so that a legend can use them."""
TINT = 56
"""Opacity of the muscle and of dense tissue, of 255: the texture must show through."""


def stored_mask(mammogram: Mammogram, anatomy: Anatomy) -> NDArray[np.uint8]:
    """The labels in the file's size and orientation."""
    return _mask_at(mammogram.stored_shape, mammogram, anatomy)


def overlay(mammogram: Mammogram, anatomy: Anatomy, roi: Box) -> NDArray[np.uint8]:
    """The film as it was read, in RGB, with its anatomy and its ROI (in stored pixels) drawn on it."""
    from skimage.exposure import rescale_intensity  # slow to import

    shape = mammogram.pixels.shape
    drawing = _drawing(_mask_at(shape, mammogram, anatomy), roi.mapped(stretch(mammogram.stored_shape, shape)))
    gray = rescale_intensity(mammogram.pixels, out_range=np.uint8)
    opacity = drawing[..., 3] / np.float32(255)
    film, colours = cv2.cvtColor(gray, cv2.COLOR_GRAY2RGB), cv2.cvtColor(drawing, cv2.COLOR_RGBA2RGB)
    return np.asarray(cv2.blendLinear(colours, film, opacity, 1 - opacity), np.uint8)


def layer(picture: Picture, roi: Box | None = None) -> NDArray[np.uint8]:
    """A transparent RGBA drawing to lay over the picture; `roi` is in its coordinates (see `in_picture`)."""
    return _drawing(np.zeros_like(picture.pixels) if picture.mask is None else picture.mask, roi)


def _mask_at(shape: tuple[int, ...], mammogram: Mammogram, anatomy: Anatomy) -> NDArray[np.uint8]:
    to_picture = np.linalg.inv(anatomy.to_stored) @ stretch(shape, mammogram.stored_shape)
    return warp(anatomy.mask, to_picture, shape, cv2.INTER_NEAREST, cv2.BORDER_CONSTANT)


def _drawing(mask: NDArray[np.uint8], roi: Box | None) -> NDArray[np.uint8]:
    drawing = np.zeros((*mask.shape, 4), np.uint8)
    line = max(round(max(mask.shape) / 350), 1)
    drawing[mask == DENSE] = _rgba("dense", TINT)
    drawing[mask == MUSCLE] = _rgba("muscle", TINT)
    parts = (
        ("dense", mask == DENSE, 1),
        ("breast", mask != BACKGROUND, line),
        ("muscle", mask == MUSCLE, line),
    )
    for name, region, thickness in parts:
        contours = cv2.findContours(region.view(np.uint8), cv2.RETR_LIST, cv2.CHAIN_APPROX_SIMPLE)[0]
        cv2.drawContours(drawing, contours, -1, _rgba(name), thickness)
    if roi:
        cv2.rectangle(drawing, (roi.left, roi.top, roi.width, roi.height), _rgba("roi"), line)
    return drawing


def _rgba(name: str, opacity: int = 255) -> tuple[int, int, int, int]:
    red, green, blue = bytes.fromhex(COLOURS[name][1:])
    return red, green, blue, opacity
