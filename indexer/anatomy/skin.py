"""Find the skin line: a sharp edge on a digital image, and a slow fade into the air on a film."""

from dataclasses import replace

import cv2
import numpy as np

from indexer.anatomy.artefacts import markers, padding, without_bars
from indexer.anatomy.digital import digital_outline
from indexer.anatomy.geometry import Field, Patch, as_field, blur, depth, quantiles
from indexer.anatomy.outline import Outline, body_of, chest_wall, face_right, no_outline

# Levels are shares of the range from air to bright tissue. Distances are shares of the root of the breast's area.
CORE_LEVEL = 0.16  # above haze and tape, and below all of the breast but its rim
SKIN_LEVEL = 0.07  # brighter pixels near the core are surely breast
FAINT_LEVEL = 0.018  # by which the faintest skin is brighter than air
GRAIN_MARGIN = 10  # multiple of the air's noise that faint skin must exceed as well
FRINGE = 0.028  # distance by which the faint region is shrunk, as its edge is a blur
MARKER_LEVEL = 0.6  # lead markers are brighter
AIR_BAND = 0.1, 0.25  # distances from the core between which the air is measured: past the rim, in the same haze
RIM_SLACK = 1.8  # widest skin rim, as a multiple of its median width; anything wider is haze


def find_outline(sketch: Patch) -> Outline:
    """The largest body on the sketch, cropped, with its chest wall on the left."""
    sketch = replace(sketch, pixels=without_bars(sketch.pixels))
    # An opening wipes out text, lines and wires, and leaves the breast's slopes as they are.
    solid = as_field(cv2.morphologyEx(sketch.pixels, cv2.MORPH_OPEN, np.ones((5, 5), np.uint8)))
    (bright,) = quantiles(solid[::2, ::2], 0.98)
    return digital_outline(sketch, bright) or _film_outline(sketch, solid, bright).cropped()


def _film_outline(sketch: Patch, solid: Field, bright: float) -> Outline:
    """A bright core, grown through the dim rim."""
    floor = _commonest_dark(solid)
    if (span := bright - floor) <= 0:
        raise no_outline("nothing large stands out from the background")
    core = body_of((solid > floor + CORE_LEVEL * span).view(np.uint8))
    return _grown_to_skin(face_right(Outline(sketch, core, floor)), span)


def _commonest_dark(pixels: Field) -> float:
    """The background's gray, roughly: the densest fifth of the values below the mean."""
    dark = np.sort(pixels[::2, ::2], axis=None)
    dark = dark[: np.searchsorted(dark, dark.mean()) + 1]
    run = max(dark.size // 5, 1)
    return float(dark[np.argmin(dark[run - 1 :] - dark[: dark.size - run + 1]) + run // 2])


def _grown_to_skin(core: Outline, span: float) -> Outline:
    """Add the dim rim, by a threshold just above the air that lies around the core."""
    wall = chest_wall(core.breast)
    height, width = core.breast.shape
    sketch, inside = core.sketch.cropped(wall, 0, width - wall, height), core.breast[:, wall:]
    pixels, size = sketch.pixels, cv2.countNonZero(inside) ** 0.5
    distance = depth(1 - inside)
    near = distance < AIR_BAND[1] * size
    band = near & (distance > AIR_BAND[0] * size) & ~padding(pixels)
    air, hazy, grain = core.background, core.background, 0.0
    if np.count_nonzero(band) > size:  # a film cropped to the skin has no air around it
        air, hazy = quantiles(pixels[band], 0.5, 0.75)
        (grain,) = quantiles(np.abs(pixels - blur(pixels, 1))[band], 0.5)

    faint = pixels > air + FAINT_LEVEL * span + GRAIN_MARGIN * grain
    rim = near & ((pixels > air + SKIN_LEVEL * span) | (depth(faint) > FRINGE * size))
    skin = distance[cv2.dilate(grown := inside | rim, np.ones((3, 3), np.uint8)) > grown]
    if skin.size:
        rim &= distance < RIM_SLACK * quantiles(skin, 0.5)[0] + 1
    lead = markers(pixels > air + MARKER_LEVEL * span, pixels < air + SKIN_LEVEL * span, size**2)
    return Outline(sketch, body_of((inside | rim) & (1 - lead)), air, (hazy - air) / span)
