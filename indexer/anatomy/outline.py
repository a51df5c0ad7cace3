"""The breast's outline, and which way the breast faces."""

from dataclasses import dataclass, replace

import cv2
import numpy as np

from indexer.anatomy.view import Field, Region, View, as_field, blur, depth, leans_right, quantiles
from indexer.errors import NoOutlineError

SKETCH_AREA = 24_000
"""Pixels of the sketch on which the outline is found: about one to the millimetre."""
MIN_SIDE = 32
"""Pixels; no outline can be drawn in fewer."""
CORE_LEVEL = 0.16
"""Share of the range from background to bright tissue: above haze and tape, below all but the breast's rim."""
SKIN_LEVEL = 0.028
"""The same share for the skin line, which on film is barely brighter than the background."""
BAR_LEVEL, BAR_LENGTH = 0.93, 0.8
"""Shares of white and of the image's side: tissue is never so white for so long."""
NECK = 0.07
"""Breast sizes (roots of its area): the radius of a disc too wide to enter tape, markers and skin folds."""
RING = 0.1, 0.25
"""Breast sizes from the core: where the background is measured, past the rim but under the same haze."""

GRAIN_MARGIN = 15
SIDEWAYS = 1.6
STRIP_LEVEL = 0.4


@dataclass(frozen=True)
class Outline:
    """A breast on a sketch of the film."""

    sketch: View
    breast: Region
    background: float
    """The gray value of air."""
    haze: float = 0.0
    """How uneven the air is, as a share of the range from air to bright tissue."""

    def mirrored(self) -> "Outline":
        return replace(self, sketch=self.sketch.mirrored(), breast=self.breast[:, ::-1].copy())

    def upended(self) -> "Outline":
        return replace(self, sketch=self.sketch.upended(), breast=self.breast[::-1].copy())

    def transposed(self) -> "Outline":
        return replace(self, sketch=self.sketch.transposed(), breast=self.breast.T.copy())

    def cropped(self) -> "Outline":
        left, top, width, height = box = cv2.boundingRect(self.breast)
        breast = self.breast[top : top + height, left : left + width].copy()
        return replace(self, sketch=self.sketch.cropped(*box), breast=breast)


def no_outline(reason: str) -> NoOutlineError:
    return NoOutlineError(f"no breast outline: {reason}; give a whole mammogram, or a mask of the breast")


def exposed_part(image: View) -> View:
    """The image less its blank margins, brighter side left: the same pixels however padded or mirrored."""
    corners = image.pixels[[0, 0, -1, -1], [0, -1, 0, -1]]
    left, top, width, height = cv2.boundingRect((image.pixels != corners.min()).view(np.uint8))
    if min(width, height) < MIN_SIDE or max(width, height) > 8 * min(width, height):
        raise no_outline("the image is blank, or nearly so")
    film = image.cropped(left, top, width, height)
    return film.mirrored() if leans_right(film.pixels) else film


def sketch_of(film: View) -> View:
    return film.scaled((SKETCH_AREA / film.pixels.size) ** 0.5)


def find_outline(sketch: View) -> Outline:
    """The largest bright body on the sketch, cropped, with its chest wall on the left."""
    sketch = replace(sketch, pixels=_without_bars(sketch.pixels))
    # An opening wipes out text, lines and wires, and leaves the breast's slopes as they are.
    solid = as_field(cv2.morphologyEx(sketch.pixels, cv2.MORPH_OPEN, np.ones((5, 5), np.uint8)))
    floor = _commonest_dark(solid)
    span = quantiles(solid[::2, ::2], 0.98)[0] - floor
    core = _body((solid > floor + CORE_LEVEL * span).view(np.uint8))
    return _grown_to_skin(face_right(Outline(sketch, core, floor)), span).cropped()


def face_right(outline: Outline) -> Outline:
    """Turn the chest wall to the left: it is the side on which bright tissue is cut off straight."""
    close = outline.cropped()
    tissue = (close.sketch.pixels - close.background) * close.breast
    left, right, top, bottom = (_cut(side) for side in (tissue.T, tissue.T[::-1], tissue, tissue[::-1]))
    if tissue.shape[1] > tissue.shape[0] and max(top, bottom) > SIDEWAYS * max(left, right):
        outline, left, right = outline.transposed(), top, bottom
    return outline.mirrored() if right > left else outline


def _cut(tissue: Field) -> float:
    """The brightness along the first rows."""
    return float(tissue[:4].sum())


def _without_bars(pixels: Field) -> Field:
    """Black out the white rows and columns that a scanner leaves beside the film."""
    black, white = float(pixels.min()), float(pixels.max())
    bright = pixels > black + BAR_LEVEL * (white - black)
    pale = pixels > black + STRIP_LEVEL * (white - black)
    rows = (bright.mean(axis=1) > BAR_LENGTH) | (pale.all(axis=1) & _near_ends(len(pixels)))
    columns = bright.mean(axis=0) > BAR_LENGTH
    cleared = pixels.copy()
    cleared[np.convolve(rows, np.ones(3), "same") > 0] = black
    cleared[:, np.convolve(columns, np.ones(3), "same") > 0] = black
    return cleared


def _near_ends(length: int):
    return np.abs(np.linspace(-1, 1, length)) > 0.85


def _commonest_dark(pixels: Field) -> float:
    """The background's gray, roughly: the densest tenth of the values below the mean."""
    dark = np.sort(pixels[::2, ::2], axis=None)
    dark = dark[: np.searchsorted(dark, dark.mean()) + 1]
    run = max(dark.size // 5, 1)
    return float(dark[np.argmin(dark[run - 1 :] - dark[: dark.size - run + 1]) + run // 2])


def _body(bright: Region) -> Region:
    """The largest blob, without its holes and without what hangs on to it by a narrow neck."""
    blob = _largest(bright)
    radius = NECK * cv2.countNonZero(blob) ** 0.5
    centres = _largest((depth(blob) > radius).view(np.uint8))
    return _largest(blob & (depth(1 - centres) < 1.5 * radius))


def _largest(region: Region) -> Region:
    contours = cv2.findContours(region, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)[0]
    if not contours:
        raise no_outline("nothing stands out from the background")
    filled = np.zeros_like(region)
    cv2.drawContours(filled, [max(contours, key=cv2.contourArea)], 0, [1], cv2.FILLED)
    return filled


def _grown_to_skin(core: Outline, span: float) -> Outline:
    """Add the dim rim, by a threshold just above the background that lies around the core."""
    wall = cv2.boundingRect(core.breast)[0]
    height, width = core.breast.shape
    sketch, inside = core.sketch.cropped(wall, 0, width - wall, height), core.breast[:, wall:]
    size = cv2.countNonZero(inside) ** 0.5
    distance = depth(1 - inside)
    near = distance < RING[1] * size
    ring = near & (distance > RING[0] * size)
    if cv2.countNonZero(ring.view(np.uint8)) < size:  # cropped to the skin: there is no air to measure
        return Outline(sketch, inside, core.background)
    background, haze = quantiles(sketch.pixels[ring], 0.5, 0.75)
    grain = quantiles(np.abs(sketch.pixels - blur(sketch.pixels, 1))[ring], 0.5)[0]
    level = background + min(GRAIN_MARGIN * grain + SKIN_LEVEL * span, 0.08 * span)
    rim = near & (sketch.pixels > level)
    return Outline(sketch, _body(inside | rim), background, (haze - background) / span)
