"""The outline on a processed digital image, whose air is blank and whose fat may be as black as the air."""

from dataclasses import replace
from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray

from indexer.anatomy.geometry import Field, Patch, Region, blur, depth, quantiles
from indexer.anatomy.outline import CUT_DEPTH, Outline, body_of, chest_wall, convex_hull, face_right, largest_blob
from indexer.anatomy.plausible import is_typical, objection

# Levels are shares of the range from air to bright tissue.
MIN_AIR = 0.04  # share of the sketch; no breast fills its bounding box more closely
BLANK_LEVEL = 0.008  # blank air stays under it
MIN_BLANK = 0.75  # share of the air that is blank; the rest is labels and JPEG's ringing
RINGING = 0.1  # share of the brightest pixel nearby, under which a pixel may be JPEG's ringing
GAP = 0.05  # radius of the closing that bridges black fat, as a share of the root of the breast's area
HAZE_LEVEL = 0.16  # a darker pixel may be a film's rim or its air
SMOOTH = 0.003  # and it is, if it has less fine detail than this
MAX_HAZE = 0.008  # share of the breast; digital images have under 0.003, and most films over 0.1
SKIN_BAND = 10  # pixels of the sketch over which a film fades
MAX_FADING = 0.38  # share of the rows; digital images have under 0.1 as a rule, and films over 0.4
MARKER_LEVEL = 0.6  # burned-in labels are brighter
MARKER_HEIGHT = 0.2  # share of the breast's height; a bright piece of skin is longer


def digital_outline(sketch: Patch, bright: float) -> Outline | None:
    """All that is not blank, however dark the window has made it. None if that has the soft edge of a film."""
    (air,) = quantiles(sketch.pixels[::2, ::2], MIN_AIR / 2)
    span = max(bright - air, 1e-6)
    gray = (sketch.pixels - air) / span
    exposed = gray > np.maximum(RINGING * cv2.dilate(gray, np.ones((9, 9), np.uint8)), BLANK_LEVEL)
    area = np.count_nonzero(exposed)
    if not MIN_AIR < area / exposed.size < 1 - MIN_AIR:
        return None
    _, islands, boxes, _ = cv2.connectedComponentsWithStats(exposed.view(np.uint8))
    largest = islands == 1 + boxes[1:, cv2.CC_STAT_AREA].argmax()
    haze = largest & (gray < HAZE_LEVEL) & (blur(np.abs(gray - blur(gray, 1)), 1.5) < SMOOTH)
    if np.count_nonzero(haze) > MAX_HAZE * area:
        return None
    blob = largest_blob(_closed(exposed & ~_markers(islands, boxes, largest, gray), GAP * area**0.5))
    if np.count_nonzero(gray[blob == 0] < BLANK_LEVEL) <= MIN_BLANK * np.count_nonzero(blob == 0):
        return None
    outline = _filled_to_wall(face_right(Outline(sketch, blob, air, digital=True)))
    if not is_typical(outline):  # a line across the air may have joined the breast, and spread its hull
        body = _filled_to_wall(face_right(Outline(sketch, body_of(blob), air, digital=True)))
        outline = body if is_typical(body) else outline
    if _fading_share(outline, span) > MAX_FADING:
        return None
    outline = replace(outline, breast=body_of(outline.breast)).cropped()
    return None if objection(outline) else outline


def _markers(islands: NDArray[Any], boxes: NDArray[Any], breast: NDArray[np.bool_], gray: Field) -> NDArray[np.bool_]:
    """Small, bright islands outside the breast's hull. A label near the skin must not be joined to it."""
    outside = convex_hull(breast.view(np.uint8)) == 0
    bright = np.bincount(islands[outside & (gray > MARKER_LEVEL)], minlength=len(boxes)) > 0
    small = boxes[:, cv2.CC_STAT_HEIGHT] < MARKER_HEIGHT * np.count_nonzero(breast.any(axis=1))
    return (bright & small)[islands]


def _filled_to_wall(outline: Outline) -> Outline:
    """Add the black fat behind the gland: in each row, what lies between the convex hull and the skin."""
    outline = outline.cropped()
    before_skin = np.maximum.accumulate(outline.breast[:, ::-1], axis=1)[:, ::-1]
    filled = convex_hull(outline.breast) & before_skin
    filled[:, : chest_wall(filled, max(filled.shape[1] // 10, CUT_DEPTH))] = 0
    return replace(outline, breast=filled)


def _closed(region: NDArray[np.bool_], radius: float) -> Region:
    """A morphological closing by a disc, which does not join the region to the image's edge."""
    margin = int(radius) + 2
    grown = depth(~np.pad(region, margin)) < radius
    return ((depth(grown) >= radius)[margin:-margin, margin:-margin] | region).view(np.uint8)


def _fading_share(outline: Outline, span: float) -> float:
    """The share of rows that fade steadily into the dark, as a film does where the breast thins out."""
    gray = outline.tissue / span
    lit = gray > HAZE_LEVEL / 2
    ends = (np.maximum.accumulate(lit, axis=1) & ~lit).argmax(axis=1)
    profiles = np.take_along_axis(gray, (ends[:, None] - np.arange(SKIN_BAND)).clip(0), axis=1)
    return float(np.mean(np.diff(profiles).min(axis=1) > SMOOTH))
