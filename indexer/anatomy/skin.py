"""Find the skin line: a sharp edge on a digital image, and a slow fade into the air on a film."""

from dataclasses import replace

import cv2
import numpy as np

from indexer.anatomy.artefacts import markers, padding, without_bars
from indexer.anatomy.digital import digital_outline
from indexer.anatomy.geometry import Field, Patch, as_field, blur, depth, quantiles
from indexer.anatomy.outline import Outline, body_of, chest_wall, face_right, no_outline

CORE_LEVEL = 0.16
"""Share of the range from air to bright tissue: above haze and tape, below all but the breast's rim."""
FAINT_LEVEL, GRAIN_MARGIN = 0.018, 10
"""The faintest skin clears the air by this share of the range, and by so many times the air's grain."""
SKIN_LEVEL, FRINGE = 0.07, 0.028
"""Below this share the skin line is a blur: a fringe of so many breast sizes is left outside."""
MARKER_LEVEL = 0.6
"""Lead markers are brighter than this share of the range."""
RING = 0.1, 0.25
"""Breast sizes from the core: where the air is measured, past the rim but under the same haze."""
RIM_SLACK = 1.8
"""Widest skin rim, as a multiple of its median width. Anything wider is haze."""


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
    return Outline(sketch, body_of((inside | rim) & (1 - lead)), air, (hazy - air) / span)
