"""Find the breast on an image, be that a positive or a negative, and cut it out."""

from dataclasses import dataclass
from typing import Self

import cv2
import numpy as np
from numpy.typing import NDArray

from indexer.anatomy.artefacts import without_seam
from indexer.anatomy.geometry import Affine, Field, Patch, blur, quantiles, stretch
from indexer.anatomy.outline import Outline, no_outline
from indexer.anatomy.plausible import is_typical, objection, reads_better
from indexer.anatomy.skin import find_outline
from indexer.errors import NoOutlineError
from indexer.network.canvas import SHAPE

BREAST_AREA = 115_000
"""Pixels of a usual breast in its picture, muscle included. The image is smoothed to this resolution."""
CUTOUT_SHAPE = 2 * SHAPE[0], 2 * SHAPE[1]
"""Twice the network's resolution, so that halving it averages every pixel."""
CLEAR_AIR = 0.01
"""If the air varies by more than this share of the range, the image is also tried as a negative."""
FLAT_WHITE = 0.012
"""Share of the image's range within which gray values count as one."""


@dataclass(frozen=True)
class Breast:
    """An outline, with the pixels to sample it from."""

    outline: Outline
    smooth: Patch

    @classmethod
    def on(cls, film: Patch, outline: Outline) -> Self:
        return cls(outline, film.smoothed((outline.stored_area / BREAST_AREA) ** 0.5))

    def to_stored(self, shape: tuple[int, ...]) -> Affine:
        """From the breast's bounding box, drawn at `shape`, to the file."""
        return self.outline.sketch.to_stored @ stretch(shape, self.outline.breast.shape)

    def gray(self, shape: tuple[int, ...] = CUTOUT_SHAPE) -> Field:
        """The bounding box, with air at 0."""
        return without_seam(self.smooth.sampled(self.to_stored(shape), shape) - self.outline.background)

    def region(self, shape: tuple[int, ...] = CUTOUT_SHAPE) -> NDArray[np.bool_]:
        return cv2.resize(blur(self.outline.breast * np.float32(255), 1).astype(np.uint8), shape[::-1]) > 127


def find_breast(film: Patch, sketch: Patch) -> tuple[Patch, Outline]:
    """The film as a positive, and the outline of its breast."""
    try:
        positive = breast_on(sketch)
    except NoOutlineError:
        if (negative := _negative_outline(sketch)) and is_typical(negative):
            return film.inverted(), negative
        raise
    doubtful = positive.haze > CLEAR_AIR or not is_typical(positive)
    if doubtful and (negative := _negative_outline(sketch)) and reads_better(negative, positive):
        return film.inverted(), negative
    return film, positive


def breast_on(sketch: Patch) -> Outline:
    outline = find_outline(sketch)
    if reason := objection(outline):
        raise no_outline(reason)
    return outline


def _negative_outline(sketch: Patch) -> Outline | None:
    if not _has_white_air(sketch):
        return None
    try:
        return breast_on(sketch.inverted())
    except NoOutlineError:
        return None


def _has_white_air(sketch: Patch) -> bool:
    """Whether a twentieth of the image is of one gray value, brighter than the rest: air on a negative."""
    dark, *bright = quantiles(sketch.pixels[::2, ::2], 0.05, 0.75, 0.8, 0.85, 0.9, 0.95)
    return bool(np.diff(bright).min() < FLAT_WHITE * (bright[0] - dark))
