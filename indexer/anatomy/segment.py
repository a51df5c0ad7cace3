"""From a film to its anatomy."""

from dataclasses import dataclass, replace

import cv2
import numpy as np
from numpy.typing import NDArray

from indexer.anatomy.artefacts import erased, lettering
from indexer.anatomy.breast import Breast, find_breast
from indexer.anatomy.geometry import Affine, Field, Patch, quantiles, scaled_shape, stretch, warp
from indexer.anatomy.masks import as_labels, has_labels, is_tissue, percent_density
from indexer.anatomy.outline import Outline, exposed_part, face_right, no_outline, sketch_of
from indexer.anatomy.pairs import refuse_pair
from indexer.anatomy.picture import BACKGROUND, FAT, MUSCLE, Picture
from indexer.anatomy.plausible import check_has_grays, oddities
from indexer.anatomy.tissues import muscle_region, with_dense
from indexer.errors import ImageError, NoOutlineError
from indexer.network.inference import Assessment, assess
from indexer.reading.mammogram import Mammogram

TISSUE_AREA = 100_000
"""Pixels of fat and dense tissue in a picture: about 0.4 mm a pixel, whatever the film's resolution."""
BRIGHT_SHARE = 0.99
"""The quantile of the tissue's brightness that a picture is scaled by."""
BRIGHT_GRAY = 215
"""The gray value that it gets, which leaves room for brighter tissue."""
MIN_MASK_SHARE = 0.01
"""A mask with less tissue, as a share of the film, is a mistake or marks a lesion."""
MIN_TISSUE = 100
"""A smaller area of tissue, in pixels of the sketch, counts as this one. That bounds the picture's size."""
UPENDED = 0.8
"""How sure the network must be that an oblique view is upside down, to turn it over."""
MIN_MAMMOGRAM = (0.3, 0.75, 0.93, 0.93)
"""The least probability of a mammogram, for an outline with 0 to 3 oddities. Real ones are mostly over 0.9."""


@dataclass(frozen=True)
class Anatomy:
    picture: Picture
    assessment: Assessment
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

    @property
    def percent_density(self) -> float:
        return percent_density(self.mask)

    @property
    def tissue_pixels(self) -> float:
        """The area of fat and dense tissue, in the file's pixels."""
        return np.count_nonzero(is_tissue(self.mask)) * float(abs(np.linalg.det(self.to_stored)))


def segment(mammogram: Mammogram, mask: NDArray[np.uint8] | None = None) -> Anatomy:
    """Find the breast, its muscle and its dense tissue, or take them from `mask`.

    `mask` covers the whole image, at any resolution. It is binary, or holds the picture's labels and is taken as it is.

    Raises:
        NoOutlineError: there is no mask, and the image shows no whole breast.
        ImageError: it is a mask, a pair of breasts or a contrast subtraction, or `mask` is unusable.
    """
    check_has_grays(mammogram.pixels)
    film = exposed_part(Patch.of(mammogram))
    if mask is not None:
        outline, labels = _given_labels(film, as_labels(mask), mammogram.stored_shape)
        breast = Breast.on(film, outline)
        return _anatomy(film, breast, labels, assess(breast.gray(), breast.region()), drawn=has_labels(mask))
    sketch = sketch_of(film)
    try:
        positive, outline = find_breast(film, sketch)
    except NoOutlineError:
        refuse_pair(film, sketch)
        raise
    breast, assessment = _upright(Breast.on(positive, outline))
    sure = assessment.contents["mammogram"] >= max(MIN_MAMMOGRAM)
    refuse_pair(positive, sketch if positive is film else sketch.inverted(), outline.stored_area * sure)
    _check_content(assessment, outline)
    shape = picture_shape(breast.outline.breast & ~muscle_region(assessment, breast.outline.breast.shape))
    labels = breast.region(shape) * (np.uint8(FAT) + muscle_region(assessment, shape) * np.uint8(MUSCLE - FAT))
    return replace(_anatomy(positive, breast, labels, assessment), negative=positive is not film)


def _upright(breast: Breast) -> tuple[Breast, Assessment]:
    assessment = assess(breast.gray(), breast.region())
    if assessment.views["MLO upside down"] > UPENDED:
        breast = replace(breast, outline=breast.outline.upended())
        assessment = assess(breast.gray(), breast.region())
    return breast, assessment


def _check_content(assessment: Assessment, outline: Outline) -> None:
    contents = assessment.contents
    if contents["mammogram"] >= MIN_MAMMOGRAM[oddities(outline)]:
        return
    if contents["subtraction"] > contents["other"]:
        raise ImageError("looks like a contrast subtraction, which shows no density; give the low-energy image")
    raise no_outline("the bright part does not look like one whole breast")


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
    return outline, on(outline.sketch, picture_shape(tissue))


def picture_shape(tissue: NDArray[np.generic]) -> tuple[int, int]:
    return scaled_shape(tissue.shape, (TISSUE_AREA / max(int(np.count_nonzero(tissue)), MIN_TISSUE)) ** 0.5)


def _anatomy(
    film: Patch, breast: Breast, labels: NDArray[np.uint8], assessment: Assessment, *, drawn: bool = False
) -> Anatomy:
    to_stored, gray = breast.to_stored(labels.shape), breast.gray(labels.shape)
    if not is_tissue(labels[::3, ::3]).any():
        raise no_outline("nothing but muscle stands out from the background")
    pixels = scaled_gray(gray, labels)
    if (ink := lettering(pixels, film.pixels, np.linalg.inv(film.to_stored) @ to_stored)) is not None:
        pixels = scaled_gray(erased(gray, ink), labels)
    if not drawn:
        labels = with_dense(labels, assessment)
    film_size = np.abs(film.to_stored[:2, :2] @ film.pixels.shape[::-1])
    height = film_size[1] if to_stored[1, 1] else film_size[0]
    return Anatomy(Picture(pixels, labels), assessment, to_stored, float(height))


def scaled_gray(gray: Field, labels: NDArray[np.uint8]) -> NDArray[np.uint8]:
    """The darkest of the breast is 1, so that black always means outside."""
    (bright,) = quantiles(gray[::3, ::3][is_tissue(labels[::3, ::3])], BRIGHT_SHARE)
    scaled = cv2.convertScaleAbs(np.maximum(gray * (BRIGHT_GRAY / max(bright, 1e-6)), 1))
    return np.asarray(scaled, np.uint8) * (labels != BACKGROUND)
