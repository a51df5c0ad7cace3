"""The pectoral muscle: score a fan of curved edges, then fit the likeliest to the film.

A fitted network turns what lies along each curve into its odds against there being no muscle at all.
"""

from dataclasses import dataclass
from functools import cache
from itertools import product

import cv2
import numpy as np
from numpy.typing import NDArray

from indexer.anatomy.geometry import Field, as_field, blur, depth, quantiles, resize, scaled_shape
from indexer.anatomy.network import Network, fitted
from indexer.anatomy.outline import Outline

ROWS, COLUMNS = 96, 56
"""Cells of the grid, which spans the breast's height from the chest wall; a cell is about 2 mm."""
WIDTHS = np.arange(3, 44, 1.5)
"""Cells from the chest wall at which a curve leaves the top of the breast."""
LENGTHS = np.geomspace(9, 110, 18)
"""Cells from the top at which it meets the chest wall."""
BULGES = -0.1, 0.03, 0.16, 0.32
"""How far its middle lies outside the straight line, as a share of its width."""
THIRDS, SAMPLES = 3, 6
"""A curve is judged in thirds, for the gland often hides the lowest; and at so many points in each."""
FAINT_SLOPE = 0.008
"""Share of the breast's brightness, per cell: the slope that counts as half an edge."""
MIN_LOG_ODDS = -1.0
"""Under even odds, since the network learnt from many more films without a muscle than doubtful ones with."""
REACH = 2.5
"""Cells by which the fitted edge may leave the curve."""
SAME_EDGE = 6.0
"""Cells, on average: curves so near the likeliest describe the same edge, and are averaged with it."""


@dataclass(frozen=True)
class Fan:
    """The candidate curves."""

    edges: Field
    """Curves × rows: cells from the chest wall, negative below the curve's end."""
    cells: NDArray[np.intp]
    """Samples × thirds × curves: flat indices into the grid."""
    normals: Field
    """The x and y of the unit vector that points into the muscle, at each sample."""
    shapes: Field
    """Features × curves."""


@dataclass(frozen=True)
class Grid:
    pixels: Field
    """0 for air, 1 for bright tissue."""
    breast: NDArray[np.bool_]

    @classmethod
    def of(cls, outline: Outline) -> "Grid":
        shape = ROWS, scaled_shape(outline.breast.shape, ROWS / len(outline.breast))[1]
        tissue = outline.sketch.pixels - outline.background
        (bright,) = quantiles(tissue[::2, ::2][outline.breast[::2, ::2] > 0], 0.85)
        planes = np.zeros((2, ROWS, COLUMNS), np.float32)
        planes[0, :, : shape[1]] = resize(tissue / max(bright, 1e-6), shape)[:, :COLUMNS]
        planes[1, :, : shape[1]] = resize(as_field(outline.breast), shape)[:, :COLUMNS]
        return cls(planes[0] * planes[1], planes[1] > 0.5)


@dataclass(frozen=True)
class Muscle:
    edge: Field
    """For each row of the grid, the muscle's width as a share of the breast's height."""
    log_odds: float
    """That there is a muscle at all."""

    def region(self, shape: tuple[int, ...]) -> NDArray[np.bool_]:
        """Which pixels of the breast's bounding box, drawn at `shape`, lie behind the edge."""
        if self.log_odds <= MIN_LOG_ODDS:
            return np.zeros(shape, bool)
        rows = (np.arange(shape[0]) + 0.5) * ROWS / shape[0] - 0.5
        widths = np.rint(np.interp(rows, np.arange(ROWS), self.edge) * shape[0]).astype(np.int16)
        return np.arange(shape[1], dtype=np.int16) < widths[:, None]


def find_muscle(outline: Outline, network: Network | None = None) -> Muscle:
    grid = Grid.of(outline)
    scores = (network or fitted("muscle")).log_odds(features(grid))
    edges, best = fan().edges, scores.argmax()
    odds = np.exp(np.maximum(scores - scores[best], -30))
    likely = np.flatnonzero(odds > 1e-3)
    inside = edges[best] > 0
    apart = np.abs(edges[likely][:, inside] - edges[best, inside]).mean(axis=1)
    weights = odds[likely] * np.exp(-((apart / SAME_EDGE) ** 2))
    edge = _snapped(weights @ edges[likely] / weights.sum(), grid)
    return Muscle(edge / ROWS, float(scores[best] + np.log(odds.sum())))


def features(grid: Grid) -> Field:
    """Features × curves: the edge along each curve, the tissue on either side of it, and its shape."""
    curves = fan()
    smooth = blur(grid.pixels, 0.8)
    inner = np.minimum(depth(grid.breast), 16) / 16
    # The skin line is an edge too, and a stronger one.
    dx, dy = (slope * np.minimum(4 * inner, 1) for slope in _slopes(smooth))
    strength = np.sqrt(dx * dx + dy * dy) + FAINT_SLOPE

    slope = dx.take(curves.cells) * curves.normals[0] + dy.take(curves.cells) * curves.normals[1]
    agreement = slope / strength.take(curves.cells)
    clear = np.square(np.maximum(agreement, 0))
    along = [np.minimum(slope, 0.06).sum(axis=0), agreement.sum(axis=0), (clear * clear).sum(axis=0)]

    rising, falling = np.maximum(dx / strength, 0), np.square(np.minimum(dx / strength, 0))
    sides: list[Field] = [
        smooth,
        inner,
        _behind(smooth) - _ahead(smooth, 5),
        _behind(rising),
        _behind(falling),
        _ahead(falling, 13),
        _behind(as_field(grid.breast)),
        smooth - blur(smooth, 3),
        blur(np.abs(dy) / strength, 2),
    ]
    beside = np.stack(sides).reshape(len(sides), -1).take(curves.cells[1::3], axis=1).sum(axis=1)
    widths = grid.breast.reshape(8, -1).mean(axis=1)[[0, 2, 5, 7]]
    clearest = along[2].sum(axis=0).max()
    whole = np.append(widths, clearest)[:, None].repeat(len(curves.edges), axis=1)
    return np.vstack([*along, *beside, curves.shapes, whole], dtype=np.float32)


@cache
def fan() -> Fan:
    every = np.array(list(product(WIDTHS, LENGTHS, BULGES)))
    steepness = every[:, 0] / every[:, 1]
    width, length, bulge = every[(steepness > 0.07) & (steepness < 1.2)].T

    def edge(y: Field) -> Field:
        down = y / length
        return width * (1 - down) * (1 + 4 * bulge * np.minimum(down, 1))

    steps = (np.arange(THIRDS * SAMPLES).reshape(THIRDS, SAMPLES).T + 0.5) / (THIRDS * SAMPLES)
    y = steps[..., None] * np.minimum(length, ROWS)
    lean = edge(y + 0.5) - edge(y - 0.5)
    return Fan(
        edges=as_field(edge(np.arange(ROWS)[:, None] + 0.5).T.copy()),
        cells=y.astype(np.intp) * COLUMNS + np.minimum(edge(y), COLUMNS - 1).astype(np.intp),
        normals=as_field(np.stack([-np.ones_like(lean), lean]) / np.hypot(1, lean)),
        shapes=as_field(np.stack([np.log(width), np.log(length), width / length, bulge])),
    )


def _slopes(pixels: Field) -> tuple[Field, Field]:
    dx, dy = (
        as_field(cv2.Sobel(pixels, cv2.CV_32F, x, 1 - x, scale=1 / 8, borderType=cv2.BORDER_REPLICATE)) for x in (1, 0)
    )
    return dx, dy


def _behind(plane: Field) -> Field:
    """The mean between the chest wall and each cell."""
    return as_field(plane.cumsum(axis=1) / np.arange(1, COLUMNS + 1, dtype=np.float32))


def _ahead(plane: Field, cells: int) -> Field:
    """The mean of so many cells towards the nipple."""
    return as_field(cv2.blur(plane, (cells, 1), anchor=(0, 0), borderType=cv2.BORDER_REPLICATE))


def _snapped(edge: Field, grid: Grid) -> Field:
    """Draw a curve to the steepest fall in brightness beside it, where there is one."""
    offsets = np.arange(-REACH, REACH + 0.5, 0.5, dtype=np.float32)
    x = as_field(edge[:, None] + offsets - 0.5)
    y = np.arange(ROWS, dtype=np.float32)[:, None].repeat(offsets.size, axis=1)
    fall = as_field(cv2.remap(-_slopes(grid.pixels)[0], x, y, cv2.INTER_LINEAR))
    evidence = as_field(cv2.GaussianBlur(fall / (np.abs(fall) + 3 * FAINT_SLOPE), (1, 17), 0))
    belief = np.exp(12 * evidence - 2 * (offsets / REACH) ** 2)
    shift = belief @ offsets / belief.sum(axis=1)
    return edge + blur(shift[:, None], 3)[:, 0]
