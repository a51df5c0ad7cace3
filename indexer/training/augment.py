"""From a sample to one training example: repositioned, reprocessed, or turned into something that is no mammogram."""

from dataclasses import dataclass

import cv2
import numpy as np
from numpy.random import Generator
from numpy.typing import NDArray

from indexer.anatomy.breast import CUTOUT_SHAPE
from indexer.anatomy.geometry import Field, as_field, blur, depth
from indexer.network.canvas import MAP_SHAPE, SHAPE, canvas, shrunk
from indexer.training.data import Sample
from indexer.training.vendors import reprocessed
from storage.arrays import Floats

USUALLY_PLAIN = 0.1  # share of the examples whose gray values are left alone
PLAIN = {"cdd-cesm": 0.25, "subtraction": 0.4, "phantom": 0.5}  # more for what is digital or generated already
UPENDED = 0.06  # share of the oblique views that are turned over
PAINTED = 0.08  # share of the known muscles that are painted out, as some collections do
NARROWED = 0.3  # share of the outlines that miss some of the rim


@dataclass(frozen=True)
class Example:
    canvas: Floats
    maps: Floats
    """Dense tissue and muscle, as shares of each cell's breast."""
    view: int


def plain(sample: Sample) -> Example:
    return _example(shrunk(sample.gray), shrunk(sample.planes) / 255, sample.view)


def augmented(sample: Sample, random: Generator) -> Example:
    gray, planes = _repositioned(sample.gray, sample.planes, random)
    view = sample.view
    if random.random() < (UPENDED if view else 0.5):
        gray, planes, view = gray[::-1].copy(), planes[::-1].copy(), 2 * view
    if random.random() < NARROWED:
        planes[..., 0] *= depth(planes[..., 0] > 0.5) > random.uniform(1, 4)
    if random.random() > PLAIN.get(sample.group, USUALLY_PLAIN):
        gray = reprocessed(gray, planes[..., 0] > 0.5, random)
    if random.random() < PAINTED:
        planes[..., 0] *= planes[..., 2] < 0.5
    return _example(gray, planes, view)


def impostor(sample: Sample, random: Generator) -> Example:
    """What might pass for a breast by its outline: a close-up, two breasts back to back, a mask or a pattern."""
    gray, planes, kind = sample.gray, sample.planes, random.integers(4)
    if kind == 0:
        gray, planes = _close_up(gray, planes, random)
    elif kind == 1:
        gray, planes = np.hstack([gray[:, ::-2], gray[:, ::2]]), np.hstack([planes[:, ::-2], planes[:, ::2]])
    else:
        gray = _pattern(planes[..., 0] > 0, random)
    gray, shares = _repositioned(gray, planes, random)
    return _example(reprocessed(gray, shares[..., 0] > 0.5, random) if kind < 2 else gray, shares, 0)


def _close_up(gray: Field, planes: NDArray[np.uint8], random: Generator) -> tuple[Field, NDArray[np.uint8]]:
    """A part of the breast that reaches to the skin."""
    rows, columns = (int(side / random.uniform(2.8, 4)) for side in CUTOUT_SHAPE)
    top = random.integers(len(gray) - rows)
    skin = np.flatnonzero(planes[top : top + rows, :, 0].any(axis=0)).max(initial=columns)
    part = np.s_[top : top + rows, max(skin - columns, 0) : max(skin, columns)]
    if planes[part][..., 0].mean() < 255 / 3:
        return _pattern(planes[..., 0] > 0, random), planes
    size = CUTOUT_SHAPE[::-1]
    return as_field(cv2.resize(gray[part], size)), np.asarray(cv2.resize(planes[part], size), np.uint8)


def _pattern(inside: NDArray[np.bool_], random: Generator) -> Field:
    """Flat patches, shapes or noise, perhaps shaded towards the outline."""
    noise = blur(random.standard_normal(inside.shape, np.float32), float(np.exp(random.uniform(-1, 2.5))))
    kind, gray = random.integers(3), noise / noise.std()
    if kind == 0:
        gray = np.round(gray * random.uniform(0.2, 1))
    elif kind == 1:
        gray = gray * random.uniform(0, 0.15)
        for x, y, width, height in random.integers(5, inside.shape[::-1] * 2, (random.integers(12), 4)).tolist():
            if random.random() < 0.5:
                cv2.rectangle(gray, (x, y, width // 2, height // 2), [random.normal()], cv2.FILLED)
            else:
                cv2.ellipse(gray, ((x, y), (width / 2, height / 2), x), [random.normal()], cv2.FILLED)
    shading = np.sqrt(np.minimum(depth(inside) / random.uniform(1, 80), 1))
    return as_field(blur(gray + random.uniform(0, 6) * shading, 0.7))


def _repositioned(gray: Field, planes: NDArray[np.uint8], random: Generator) -> tuple[Field, Field]:
    """Turned, stretched and bent a little, at the network's resolution."""
    rows, columns = CUTOUT_SHAPE
    y, x = np.mgrid[-1:1:9j, 0:1:5j]
    lean, tilt = random.normal(0, (0.025, 0.08))
    new_x = random.uniform(0, 0.07) + x * random.uniform(0.9, 1.02) + lean * y + x * random.normal(0, 0.012, x.shape)
    new_y = random.normal(0, 0.03) + y * random.uniform(0.88, 1.04) + tilt * x + random.normal(0, 0.012, x.shape)
    down, across = _interpolation(len(y), rows), _interpolation(y.shape[1], columns).T
    from_x, from_y = (
        down @ as_field(knots) @ across for knots in (new_x * (columns - 1), (new_y + 1) * (rows - 1) / 2)
    )
    moved = cv2.remap(gray, from_x, from_y, cv2.INTER_LINEAR, borderMode=cv2.BORDER_REPLICATE)
    shares = cv2.remap(planes, shrunk(from_x), shrunk(from_y), cv2.INTER_LINEAR, borderMode=cv2.BORDER_REPLICATE)
    return shrunk(moved), as_field(shares) / 255


def _interpolation(knots: int, points: int) -> Field:
    """The matrix that interpolates linearly between evenly spaced knots."""
    return as_field(np.maximum(1 - np.abs(np.linspace(0, knots - 1, points)[:, None] - np.arange(knots)), 0))


def _example(gray: Field, planes: Field, view: int) -> Example:
    assert gray.shape == SHAPE
    cells = shrunk(planes * planes[..., :1], MAP_SHAPE)
    maps = (cells[..., 1:] / (cells[..., :1] + 1e-4)).clip(0, 1)
    return Example(canvas(as_field(gray), planes[..., 0].copy()), maps.transpose(2, 0, 1), view)
