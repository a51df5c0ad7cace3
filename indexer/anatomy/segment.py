"""From a film to its anatomy."""

from dataclasses import dataclass, replace

import cv2
import numpy as np
from numpy.typing import NDArray

from indexer.anatomy.artefacts import erased, lettering, without_seam
from indexer.anatomy.dense import find_dense
from indexer.anatomy.geometry import Affine, Field, Patch, blur, quantiles, scaled_shape, stretch, warp
from indexer.anatomy.masks import as_labels, is_tissue
from indexer.anatomy.muscle import Muscle, find_muscle
from indexer.anatomy.outline import (
    CLEAR_AIR,
    Outline,
    cuts,
    exposed_part,
    face_right,
    find_outline,
    no_outline,
    sketch_of,
)
from indexer.anatomy.picture import BACKGROUND, DENSE, FAT, MUSCLE, Picture
from indexer.anatomy.plausible import is_typical, objection, reads_better
from indexer.errors import ImageError, NoOutlineError
from indexer.reading.mammogram import Mammogram

TISSUE_AREA = 100_000
"""Pixels of fat and dense tissue in a picture: about 0.4 mm a pixel, whatever the film's resolution."""
BRIGHT_SHARE, BRIGHT_GRAY = 0.99, 215
"""So much of the tissue is darker than this gray value, which leaves room above for the brightest of it."""
FLAT_WHITE = 0.012
"""Share of the image's range within which gray values count as one."""
MIN_MASK_SHARE = 0.01
"""A mask with less tissue, as a share of the film, is a mistake or marks a lesion."""
MIN_TISSUE = 100
"""Pixels of the sketch that are counted at least, which bounds the picture's size."""
UPENDED_LOG_ODDS = 2.5
"""A muscle must be so much likelier at the foot of the film than at its head, to turn the film over."""


@dataclass(frozen=True)
class Anatomy:
    picture: Picture
    percent_density: float
    """Dense tissue as a percentage of the tissue's area; muscle is not tissue."""
    to_stored: Affine
    """From the picture's coordinates to the file's."""
    film_height: float
    """Stored pixels along the chest wall's side of the film, without blank margins."""
    negative: bool = False
    """Whether the file shows air as white."""

    @property
    def mask(self) -> NDArray[np.uint8]:
        assert self.picture.mask is not None
        return self.picture.mask


def segment(mammogram: Mammogram, mask: NDArray[np.uint8] | None = None) -> Anatomy:
    """Find the breast, its muscle and its dense tissue, or take them from `mask`.

    `mask` covers the whole image, at any resolution. It is binary, or holds the picture's labels.

    Raises:
        NoOutlineError: there is no mask, and the image shows no whole breast.
    """
    film = exposed_part(Patch.of(mammogram))
    if mask is None:
        positive, outline = find_breast(film)
        return replace(_anatomy(positive, *_found_labels(outline)), negative=positive is not film)
    return _anatomy(film, *_given_labels(film, as_labels(mask), mammogram.stored_shape))


def find_breast(film: Patch) -> tuple[Patch, Outline]:
    """The film as a positive, and the outline of its breast."""
    sketch = sketch_of(film)
    try:
        positive = _breast_on(sketch)
    except NoOutlineError:
        if (negative := _negative_outline(sketch)) and is_typical(negative):
            return film.inverted(), negative
        raise
    doubtful = positive.haze > CLEAR_AIR or not is_typical(positive)
    if doubtful and (negative := _negative_outline(sketch)) and reads_better(negative, positive):
        return film.inverted(), negative
    return film, positive


def _breast_on(sketch: Patch) -> Outline:
    outline = find_outline(sketch)
    if reason := objection(outline):
        raise no_outline(reason)
    return outline


def _negative_outline(sketch: Patch) -> Outline | None:
    if not _has_white_air(sketch):
        return None
    try:
        return _breast_on(sketch.inverted())
    except NoOutlineError:
        return None


def _has_white_air(sketch: Patch) -> bool:
    """Whether a twentieth of the image is of one gray value, brighter than the rest: air on a negative."""
    dark, *bright = quantiles(sketch.pixels[::2, ::2], 0.05, 0.75, 0.8, 0.85, 0.9, 0.95)
    return bool(np.diff(bright).min() < FLAT_WHITE * (bright[0] - dark))


def _found_labels(outline: Outline) -> tuple[Outline, NDArray[np.uint8]]:
    outline, muscle = _upright(outline)
    tissue = outline.breast & ~muscle.region(outline.breast.shape)
    shape = _picture_shape(tissue)
    breast = cv2.resize(blur(outline.breast * np.float32(255), 1).astype(np.uint8), shape[::-1]) > 127
    return outline, breast * (np.uint8(FAT) + muscle.region(shape) * np.uint8(MUSCLE - FAT))


def _upright(outline: Outline) -> tuple[Outline, Muscle]:
    """Turn the breast over if its muscle, and the bright cut that goes with it, lie at the foot."""
    muscle = find_muscle(outline)
    _, _, head, foot = cuts(outline.tissue)
    if foot > head / 2:
        upended = outline.upended()
        other = find_muscle(upended)
        if other.log_odds > max(muscle.log_odds, 0) + UPENDED_LOG_ODDS:
            return upended, other
    return outline, muscle


def _given_labels(
    film: Patch, labels: NDArray[np.uint8], stored_shape: tuple[int, int]
) -> tuple[Outline, NDArray[np.uint8]]:
    def on(sketch: Patch, shape: tuple[int, ...]) -> NDArray[np.uint8]:
        to_mask = stretch(stored_shape, labels.shape) @ sketch.to_stored @ stretch(shape, sketch.pixels.shape)
        return warp(labels, to_mask, shape, cv2.INTER_NEAREST)

    sketch = sketch_of(film)
    coarse = on(sketch, sketch.pixels.shape)
    if is_tissue(coarse).mean() < MIN_MASK_SHARE:
        raise ImageError("the mask marks next to no tissue of this image; give a mask of the whole breast")
    air = sketch.pixels[coarse == BACKGROUND]
    background = min(quantiles(air, 0.5)[0], quantiles(sketch.pixels[coarse > 0], 0.02)[0]) if air.size else 0
    outline = face_right(Outline(sketch, (coarse > 0).view(np.uint8), background)).cropped()
    tissue = is_tissue(on(outline.sketch, outline.breast.shape))
    return outline, on(outline.sketch, _picture_shape(tissue))


def _picture_shape(tissue: NDArray[np.generic]) -> tuple[int, int]:
    return scaled_shape(tissue.shape, (TISSUE_AREA / max(int(np.count_nonzero(tissue)), MIN_TISSUE)) ** 0.5)


def _anatomy(film: Patch, outline: Outline, labels: NDArray[np.uint8]) -> Anatomy:
    to_stored = outline.sketch.to_stored @ stretch(labels.shape, outline.breast.shape)
    tissue = is_tissue(labels)
    gray = without_seam(film.sampled(to_stored, labels.shape) - outline.background)
    pixels = _scaled(gray, labels, tissue)
    if (ink := lettering(pixels, film.pixels, np.linalg.inv(film.to_stored) @ to_stored)) is not None:
        pixels = _scaled(erased(gray, ink), labels, tissue)
    if not (labels == DENSE).any():
        labels = labels + find_dense(pixels, tissue) * np.uint8(DENSE - FAT)
    percent = 100 * np.count_nonzero(labels == DENSE) / np.count_nonzero(tissue)
    film_size = np.abs(film.to_stored[:2, :2] @ film.pixels.shape[::-1])
    height = film_size[1] if to_stored[1, 1] else film_size[0]
    return Anatomy(Picture(pixels, labels), float(percent), to_stored, float(height))


def _scaled(gray: Field, labels: NDArray[np.uint8], tissue: NDArray[np.bool_]) -> NDArray[np.uint8]:
    """The darkest of the breast is 1, so that black always means outside."""
    (bright,) = quantiles(gray[::3, ::3][tissue[::3, ::3]], BRIGHT_SHARE)
    scaled = cv2.convertScaleAbs(np.maximum(gray * (BRIGHT_GRAY / max(bright, 1e-6)), 1))
    return np.asarray(scaled, np.uint8) * (labels != BACKGROUND)
