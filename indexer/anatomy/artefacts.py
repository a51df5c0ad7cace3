"""What is on a film but is not the patient: margins, bars, markers, seams and text."""

import cv2
import numpy as np
from numpy.typing import NDArray

from indexer.anatomy.geometry import Affine, Field, Region

# Levels are shares of the range from black to white.
BAR_LEVEL = 0.93  # a scanner's white bar is brighter than this
BAR_LENGTH = 0.8  # share of a row or column that a bar fills; tissue is never that white for that long
STRIP_LEVEL = 0.4  # a row near the top or bottom with no darker pixel lies off the film
STRIP_REACH = 0.075  # share of the height that counts as near the top or bottom
AIR_LEVEL = 0.15  # a pixel beside a bar that is darker than this is air
PADDING_SHARE = 0.8  # a row or column with more pure black than this is padding
MARKER_AREA = 0.08  # the largest marker, as a share of the breast's area
MARKER_FILL = 0.75  # share of its bounding rectangle that a marker fills
MARKER_AIR = 0.3  # share of a marker's border that touches air
SEAM_WIDTH = 7  # picture pixels from the chest wall within which the film's edge may leave a line
SEAM_STEP = 0.015  # relative change between two columns that marks that line; tissue changes less
STROKE = 9  # picture pixels; the strokes of burned-in letters are thinner
INK_CONTRAST = 25  # gray values by which letters stand out
INK_PIXELS = 20  # fewer are a speck, and no text


def without_bars(pixels: Field) -> Field:
    """Black out the white rows and columns that a scanner leaves beside the film."""
    black, white = float(pixels.min()), float(pixels.max())
    bright = pixels > black + BAR_LEVEL * (white - black)
    pale = pixels.min(axis=1) > black + STRIP_LEVEL * (white - black)
    ends = np.abs(np.linspace(-1, 1, len(pixels))) > 1 - 2 * STRIP_REACH
    cleared = pixels.copy()
    cleared[_widened((bright.mean(axis=1) > BAR_LENGTH) | (pale & ends))] = black
    cleared[:, _widened(bright.mean(axis=0) > BAR_LENGTH)] = black
    # The breast may interrupt a bar along the top or the bottom. Elsewhere, air lies just inside the bar.
    for end, white_end in (cleared, bright), (cleared[::-1], bright[::-1]):
        strip = end[: max(int(STRIP_REACH * len(end)), 2)]
        air = strip < black + AIR_LEVEL * (white - black)
        strip[white_end[0] & air.any(axis=0) & ~np.logical_or.accumulate(air, axis=0)] = black
    return cleared


def _widened(lines: NDArray[np.bool_]) -> NDArray[np.bool_]:
    return np.convolve(lines, np.ones(3), "same") > 0


def padding(pixels: Field) -> NDArray[np.bool_]:
    """Rows and columns that are black but for a marker or a line. They may be darker than the film's air."""
    black = pixels == pixels.min()
    return (black.mean(axis=1, keepdims=True) > PADDING_SHARE) | (black.mean(axis=0) > PADDING_SHARE)


def markers(bright: NDArray[np.bool_], air: NDArray[np.bool_], breast_area: float) -> Region:
    """Small bright plates that border on air, away from the chest wall. Gland lies behind a rim of fat."""
    found = np.zeros(bright.shape, np.uint8)
    by_air = cv2.dilate(air.view(np.uint8), np.ones((7, 7), np.uint8))
    solid = cv2.morphologyEx(bright.view(np.uint8), cv2.MORPH_CLOSE, np.ones((3, 3), np.uint8))
    for contour in cv2.findContours(solid, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_NONE)[0]:
        sides = cv2.minAreaRect(contour)[1]
        box = sides[0] * sides[1]
        if min(sides) < 5 or box > MARKER_AREA * breast_area or cv2.contourArea(contour) < MARKER_FILL * box:
            continue
        x, y = contour[:, 0].T
        if x.min() > 0 and by_air[y, x].mean() > MARKER_AIR:
            hull = cv2.convexHull(contour)
            cv2.drawContours(found, [hull], 0, [1], cv2.FILLED)
            cv2.drawContours(found, [hull], 0, [1], 3)
    return found


def without_seam(gray: Field) -> Field:
    """Mirror tissue over the dark or bright line that the film's edge leaves along the chest wall."""
    columns = gray[:, : SEAM_WIDTH + 1].mean(axis=0)
    steps = np.flatnonzero(np.abs(np.diff(columns)) > SEAM_STEP * abs(columns[-1]))
    if not steps.size or gray.shape[1] < 2 * SEAM_WIDTH:
        return gray
    seam = steps[-1] + 1
    return np.hstack([gray[:, seam : 2 * seam][:, ::-1], gray[:, seam:]])


def lettering(picture: NDArray[np.uint8], film: Field, to_film: Affine) -> NDArray[np.bool_] | None:
    """Where text is burned into a picture, if anywhere: thin strokes of the film's very whitest value."""
    raised = cv2.morphologyEx(picture, cv2.MORPH_TOPHAT, np.ones((STROKE, STROKE), np.uint8)) > INK_CONTRAST
    rows, columns = np.divmod(np.flatnonzero(raised), picture.shape[1])
    x, y, _ = (to_film @ np.array([columns + 0.5, rows + 0.5, np.ones(rows.size)])).astype(np.intp)
    values = film[y.clip(0, film.shape[0] - 1), x.clip(0, film.shape[1] - 1)]
    if values.size < INK_PIXELS or np.count_nonzero(values == values.max()) < INK_PIXELS:
        return None
    white = values == film.max()
    ink = np.zeros_like(picture)
    ink[rows[white], columns[white]] = 1
    return cv2.dilate(ink, np.ones((5, 5), np.uint8)) > 0


def erased(pixels: Field, ink: NDArray[np.bool_]) -> Field:
    """The pixels with the ink replaced by what lies around it."""
    return np.where(ink, cv2.morphologyEx(pixels, cv2.MORPH_OPEN, np.ones((STROKE, STROKE), np.uint8)), pixels)
