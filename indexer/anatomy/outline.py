"""The breast's outline, and which way the breast faces."""

from dataclasses import dataclass, replace

import cv2
import numpy as np

from indexer.anatomy.artefacts import markers, padding, without_bars
from indexer.anatomy.geometry import Field, Patch, Region, as_field, blur, depth, leans_right, quantiles
from indexer.errors import NoOutlineError

SKETCH_AREA = 24_000
"""Pixels of the sketch on which the outline is found: about one to the millimetre."""
MIN_SIDE = 32
"""Pixels; no outline can be drawn in fewer."""
CORE_LEVEL = 0.16
"""Share of the range from air to bright tissue: above haze and tape, below all but the breast's rim."""
DARK_CORE_LEVEL = 0.03
"""The same for a digital image that is windowed so that its fat is nearly black."""
CLEAR_AIR, FAT_TEXTURE = 0.01, 0.007
"""Shares of that range: surroundings that vary more, and have more fine detail, may be such fat."""
MIN_AIR = 0.05
"""Share of the sketch; no breast fills its bounding box more closely."""
FAINT_LEVEL, GRAIN_MARGIN = 0.018, 10
"""The faintest skin clears the air by this share of the range, and by so many times the air's grain."""
SKIN_LEVEL, FRINGE = 0.07, 0.028
"""Below this share the skin line is a blur: a fringe of so many breast sizes is left outside."""
MARKER_LEVEL = 0.6
"""Lead markers are brighter than this share of the range."""
NECK = 0.07
"""Breast sizes (roots of its area): the radius of a disc too wide to enter tape and skin folds."""
RING = 0.1, 0.25
"""Breast sizes from the core: where the air is measured, past the rim but under the same haze."""
MAX_HOLES = 0.1
"""Share of the sketch; holes that are smaller, all told, are dark fat."""
RIM_SLACK = 1.8
"""The rim is nowhere so many times as wide as it mostly is: what reaches further is haze."""
CUT_DEPTH = 4
"""Pixels of the sketch in which the brightness along a side of the breast is summed."""
SIDEWAYS = 1.6
"""A film lies on its side if the top or the bottom is so much brighter than either side."""


@dataclass(frozen=True)
class Outline:
    """A breast on a sketch of the film."""

    sketch: Patch
    breast: Region
    background: float
    """The gray value of air."""
    haze: float = 0.0
    """How uneven the air is, as a share of the range from air to bright tissue."""

    @property
    def tissue(self) -> Field:
        """Brightness above that of air; zero outside the breast."""
        return (self.sketch.pixels - self.background) * self.breast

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


def exposed_part(image: Patch) -> Patch:
    """The image less its blank margins, brighter side left: the same pixels however padded or mirrored."""
    corners = image.pixels[[0, 0, -1, -1], [0, -1, 0, -1]]
    left, top, width, height = cv2.boundingRect((image.pixels != corners.min()).view(np.uint8))
    if min(width, height) < MIN_SIDE or max(width, height) > 8 * min(width, height):
        raise no_outline("the image is blank, or nearly so")
    film = image.cropped(left, top, width, height)
    return film.mirrored() if leans_right(film.pixels) else film


def sketch_of(film: Patch) -> Patch:
    return film.scaled((SKETCH_AREA / film.pixels.size) ** 0.5)


def find_outline(sketch: Patch) -> Outline:
    """The largest bright body on the sketch, cropped, with its chest wall on the left."""
    sketch = replace(sketch, pixels=without_bars(sketch.pixels))
    # An opening wipes out text, lines and wires, and leaves the breast's slopes as they are.
    solid = as_field(cv2.morphologyEx(sketch.pixels, cv2.MORPH_OPEN, np.ones((5, 5), np.uint8)))
    black, (bright,) = float(sketch.pixels.min()), quantiles(solid[::2, ::2], 0.98)

    def is_fat(darkest: float, brightest: float) -> bool:
        """Whether what has these gray values has the texture of tissue."""
        detail = (sketch.pixels - solid)[(solid >= darkest) & (solid <= brightest)]
        return detail.size > 0 and quantiles(detail, 0.5)[0] > FAT_TEXTURE * (bright - black)

    # A digital image that is cropped to the skin has more fat than air, but its air is pure black.
    floor = _commonest_dark(solid)
    if floor > black and np.mean(sketch.pixels == black) > MIN_AIR and is_fat(0.9 * floor, 1.1 * floor):
        floor = black
    span = bright - floor

    def at(level: float) -> Outline:
        core = _body((solid > floor + level * span).view(np.uint8))
        return _grown_to_skin(face_right(Outline(sketch, core, floor)), span).cropped()

    outline = at(CORE_LEVEL)
    dim = floor + DARK_CORE_LEVEL * span, floor + CORE_LEVEL * span
    if floor == black and outline.haze > CLEAR_AIR and is_fat(*dim):
        wider = at(DARK_CORE_LEVEL)
        return wider if wider.haze == 0 else outline
    return outline


def face_right(outline: Outline) -> Outline:
    """Turn the chest wall to the left: it is the side on which bright tissue is cut off straight."""
    tissue = outline.cropped().tissue
    left, right, top, bottom = cuts(tissue)
    if tissue.shape[1] > tissue.shape[0] and max(top, bottom) > SIDEWAYS * max(left, right):
        outline, left, right = outline.transposed(), top, bottom
    return outline.mirrored() if right > left else outline


def cuts(tissue: Field) -> list[float]:
    """The brightness along the left, right, top and bottom: great where the film's edge cuts tissue."""
    return [float(side[:CUT_DEPTH].sum()) for side in (tissue.T, tissue.T[::-1], tissue, tissue[::-1])]


def _commonest_dark(pixels: Field) -> float:
    """The background's gray, roughly: the densest fifth of the values below the mean."""
    dark = np.sort(pixels[::2, ::2], axis=None)
    dark = dark[: np.searchsorted(dark, dark.mean()) + 1]
    run = max(dark.size // 5, 1)
    return float(dark[np.argmin(dark[run - 1 :] - dark[: dark.size - run + 1]) + run // 2])


def _body(bright: Region) -> Region:
    """The largest blob, without its holes and without what hangs on to it by a narrow neck."""
    blob = _largest(bright)
    radius = NECK * cv2.countNonZero(blob) ** 0.5
    centres = _largest((depth(blob) > radius).view(np.uint8))
    body = blob & (depth(1 - centres) < 1.5 * radius)
    return _largest(np.asarray(cv2.morphologyEx(body, cv2.MORPH_OPEN, np.ones((3, 3), np.uint8)), np.uint8))


def _largest(region: Region) -> Region:
    """With its small holes filled. A large one is the air between a breast and a white frame."""
    contours = cv2.findContours(region, cv2.RETR_LIST, cv2.CHAIN_APPROX_SIMPLE)[0]
    if not contours:
        raise no_outline("nothing stands out from the background")
    filled = np.zeros_like(region)
    cv2.drawContours(filled, [max(contours, key=cv2.contourArea)], 0, [1], cv2.FILLED)
    holes = cv2.countNonZero(filled & (1 - region))
    return filled if holes < MAX_HOLES * region.size else filled & region


def _chest_wall(core: Region) -> int:
    """The first column that is well filled: a stub of a bar or of tape may reach behind it."""
    first = cv2.boundingRect(core)[0]
    heights = core[:, first : first + CUT_DEPTH].sum(axis=0)
    return first + int(np.argmax(heights > heights.max() / 2))


def _grown_to_skin(core: Outline, span: float) -> Outline:
    """Add the dim rim, by a threshold just above the air that lies around the core."""
    wall = _chest_wall(core.breast)
    height, width = core.breast.shape
    sketch, inside = core.sketch.cropped(wall, 0, width - wall, height), core.breast[:, wall:]
    pixels, size = sketch.pixels, cv2.countNonZero(inside) ** 0.5
    distance = depth(1 - inside)
    near = distance < RING[1] * size
    ring = near & (distance > RING[0] * size) & ~padding(pixels)
    air, hazy, grain = core.background, core.background, 0.0
    if np.count_nonzero(ring) > size:  # a film cropped to the skin has no ring
        air, hazy = quantiles(pixels[ring], 0.5, 0.75)
        (grain,) = quantiles(np.abs(pixels - blur(pixels, 1))[ring], 0.5)

    faint = pixels > air + FAINT_LEVEL * span + GRAIN_MARGIN * grain
    rim = near & ((pixels > air + SKIN_LEVEL * span) | (depth(faint) > FRINGE * size))
    skin = distance[cv2.dilate(grown := inside | rim, np.ones((3, 3), np.uint8)) > grown]
    if skin.size:
        rim &= distance < RIM_SLACK * quantiles(skin, 0.5)[0] + 1
    lead = markers(pixels > air + MARKER_LEVEL * span, pixels < air + SKIN_LEVEL * span, size**2)
    return Outline(sketch, _body((inside | rim) & (1 - lead)), air, (hazy - air) / span)
