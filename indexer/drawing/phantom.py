"""Generated mammograms with a known anatomy, for the demo, the docs and the tests."""

from dataclasses import dataclass
from typing import Literal

import cv2
import numpy as np
from numpy.typing import NDArray

from indexer.anatomy.geometry import Field, as_field
from indexer.anatomy.picture import DENSE, FAT, MUSCLE

ROWS, COLUMNS = 1024, 768
SHRINK = 2
"""Film pixels to one pixel of the grid on which the tissue is drawn; only the grain is finer."""
GRID = ROWS // SHRINK, COLUMNS // SHRINK


@dataclass(frozen=True)
class Phantom:
    pixels: NDArray[np.uint8]
    mask: NDArray[np.uint8]
    """The truth: BACKGROUND, FAT, DENSE or MUSCLE for each pixel."""


def phantom(
    density: float, seed: int, *, view: Literal["MLO", "CC"] = "MLO", laterality: Literal["L", "R"] = "L"
) -> Phantom:
    """A film on which `density` (0 to 1) of the tissue is dense. One seed is one patient.

    >>> phantom(0.4, seed=1).pixels.shape
    (1024, 768)
    """
    patient = np.random.default_rng(seed)
    film = np.random.default_rng([seed, view == "CC", laterality == "R"])
    # Coordinates are in film heights, from the top of the chest wall.
    y, x = (as_field(axis / GRID[0]) for axis in np.ogrid[: GRID[0], : GRID[1]])

    breast, nipple = _breast(x, y, view, patient.uniform(-1, 1, 3) + film.uniform(-0.1, 0.1, 3))
    depth = cv2.distanceTransform(breast.astype(np.uint8), cv2.DIST_L2, 5).astype(np.float32) / GRID[0]
    thickness = np.sqrt(1 - (1 - np.minimum(depth / 0.09, 1)) ** 2)
    muscle = _muscle(x, y, patient.uniform(-1, 1, 2) + film.uniform(-0.2, 0.2, 2)) * (view == "MLO")
    tissue = breast & (muscle <= 0)

    strands = _strands(film, x - nipple[0] - 0.03, y - nipple[1])
    lobules = 0.6 * _clouds(film, 44) + 0.5 * _clouds(film, 95) + 0.6 * strands
    islands = _clouds(patient, 13) + 0.9 * _clouds(film, 25)
    gland = (
        0.45 * np.minimum(depth / 0.04, 1)
        - 1.9 * np.hypot(x - 0.62 * nipple[0], 0.8 * (y - nipple[1] + 0.03))
        - 0.25 * np.clip(1 + muscle / 0.08, 0, 1) * (view == "MLO")
        + 0.045 * lobules
        + 0.06 * islands
    )
    gland -= np.quantile(gland[tissue][::7], 1 - density)
    ligaments = sum(
        np.exp(-25 * _clouds(film, cells) ** 2) * np.clip(0.4 + 0.5 * _clouds(film, 20), 0, 1) for cells in (22, 40)
    )

    glandular = 0.5 + 0.3 * np.tanh(gland / 0.09) + 0.2 * np.tanh(gland / 0.35)
    texture = 0.035 * ligaments + 0.007 * lobules + glandular**2 * (0.026 * lobules + 0.028 * islands)
    texture += 0.008 * _clouds(film, 190)
    in_muscle = np.clip(0.5 + muscle / 0.012, 0, 1) * (view == "MLO")
    brightness = 0.43 - 0.1 * x + (0.34 * glandular + texture) * (1 - 0.6 * in_muscle)
    brightness += in_muscle * (0.17 + 0.14 * np.tanh(muscle / 0.09))
    brightness *= (0.12 * breast + 0.88 * thickness) * film.uniform(0.97, 1.1)

    labels = np.where(tissue, np.where(gland > 0, DENSE, FAT), breast * MUSCLE).astype(np.uint8)
    pixels = _expose(brightness, film)
    mask = cv2.resize(labels, (COLUMNS, ROWS), interpolation=cv2.INTER_NEAREST).astype(np.uint8)
    if laterality == "R":
        pixels, mask = pixels[:, ::-1].copy(), mask[:, ::-1].copy()
    corner = (COLUMNS - 190 if laterality == "L" else 40, 90)
    cv2.putText(pixels, f"{laterality} {view}", corner, cv2.FONT_HERSHEY_DUPLEX, 1.4, [235], 3, cv2.LINE_AA)
    return Phantom(pixels, mask)


def _breast(x: Field, y: Field, view: str, build: NDArray[np.float64]) -> tuple[NDArray[np.bool_], tuple[float, float]]:
    """The breast and the place of its nipple. `build` varies its length, height and droop."""
    length, height, droop = (float(value) for value in build * (0.06, 0.03, 0.03))
    if view == "CC":
        length, level = 0.44 + length, 0.5 + droop
        across = np.abs(y - level) / (0.38 + height)
        skin = length * np.maximum(1 - across**2, 0) ** 0.7 - (across >= 1)
    else:
        length, level = 0.48 + length, 0.6 + droop
        above = 0.21 + (length - 0.21) * np.exp(-(((y - level) / (0.29 + height)) ** 2))
        below = length * np.sqrt(np.maximum(1 - ((y - level) / (0.29 + height)) ** 2, 0))
        skin = np.where(y < level, above, np.maximum(below, 0.06 - 0.6 * (y - level - 0.29)))
    nipple = np.hypot(x - length + 0.006, y - level) < 0.02
    return (x < skin) | nipple, (length, level)


def _muscle(x: Field, y: Field, build: NDArray[np.float64]) -> Field:
    """How far each point lies inside the pectoral muscle's curved edge."""
    width, height = 0.17 + 0.02 * float(build[0]), 0.5 + 0.08 * float(build[1])
    return width * (1 - 0.7 * y / height - 0.3 * (y / height) ** 2) - x


def _clouds(rng: np.random.Generator, cells: int) -> Field:
    """Smooth noise of about unit spread, with `cells` blobs to the film's height."""
    noise = rng.standard_normal((cells, cells * COLUMNS // ROWS), np.float32)
    return as_field(cv2.resize(noise, GRID[::-1], interpolation=cv2.INTER_CUBIC))


def _strands(rng: np.random.Generator, x: Field, y: Field) -> Field:
    """Noise drawn out along wavering lines that meet at the origin, as ducts do at the nipple."""
    angle = np.arctan2(y, -x) + 0.03 * _clouds(rng, 22) + 0.008 * _clouds(rng, 70)
    noise = rng.standard_normal((256, 32), np.float32)
    along, across = 24 * np.hypot(x, y), 128 + 36 * angle
    return as_field(cv2.remap(noise, along, across, cv2.INTER_LINEAR))


def _expose(brightness: Field, rng: np.random.Generator) -> NDArray[np.uint8]:
    """The film at full size, with base fog and grain."""
    gray = as_field(255 * brightness + 3)
    smooth = cv2.resize(cv2.GaussianBlur(gray, (0, 0), 0.7), (COLUMNS, ROWS))
    grain = rng.integers(-2, 3, (ROWS, COLUMNS), np.int8)
    return np.clip(smooth + grain * (0.3 + smooth / 200), 0, 255).astype(np.uint8)
