"""Whether an outline is that of a whole breast."""

import cv2
import numpy as np

from indexer.anatomy.outline import Outline
from indexer.anatomy.view import blur, depth, quantiles

MIN_AREA = 800
"""Pixels of the sketch, a thirtieth of it: smaller bodies are markers or specks."""
MAX_HAZE = 0.13
"""Share of the breast's brightness by which air may vary; around a patch of gland lies fat, which varies more."""
MAX_BACKGROUND = 0.52
"""Share of the breast's gray value that air may have; fat has more, against the gland."""
MAX_CUT = 0.33
"""Brightness along the top and along the bottom, against the chest wall: only a close-up is cut at both."""
MAX_ASPECT = 1.15
"""Chest wall to nipple, over the height."""
MIN_WALL = 0.45
"""Share of the height that lies along the chest wall; it is least where the muscle was painted out."""
MIN_SOLIDITY = 0.76
"""Share of its convex hull that a breast fills."""
MAX_FILL = 0.95
"""Share of its bounding box that it fills."""
MAX_DETAIL = 0.25
"""Mean size of millimetre detail, against the mean brightness; print and noise have more."""


def measures(outline):
    breast = outline.breast
    height, width = breast.shape
    tissue = (outline.sketch.pixels - outline.background) * breast
    area = cv2.countNonZero(breast)
    hull = cv2.convexHull(cv2.findContours(breast, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)[0][0])
    wall = max(tissue[:, :4].sum(), 1e-6)
    return dict(
        area=area,
        haze=outline.haze,
        bg=outline.background / max(quantiles(outline.sketch.pixels[breast > 0][::3], 0.9)[0], 1e-6),
        cut=min(tissue[:4].sum(), tissue[-4:].sum()) / wall,
        asp=width / height,
        wall=breast[:, :3].max(axis=1).mean(),
        sol=area / max(cv2.contourArea(hull), 1),
        fill=area / breast.size,
        detail=(np.abs(outline.sketch.pixels - blur(outline.sketch.pixels, 1.5)) * breast).sum()
        / max(tissue.sum(), 1e-6),
    )


def objection(outline: Outline) -> str | None:
    m = measures(outline)
    if m["area"] < MIN_AREA:
        return "area"
    if m["haze"] > MAX_HAZE:
        return "haze"
    if m["bg"] > MAX_BACKGROUND:
        return "bg"
    if m["cut"] > MAX_CUT:
        return "cut"
    if m["asp"] > MAX_ASPECT:
        return "asp"
    if m["wall"] < MIN_WALL:
        return "wall"
    if m["sol"] < MIN_SOLIDITY:
        return "sol"
    if m["fill"] > MAX_FILL:
        return "fill"
    if m["detail"] > MAX_DETAIL:
        return "detail"
    return None
