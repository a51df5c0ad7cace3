"""The user's own masks: which belongs to which image, and reading one."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from indexer.errors import CollectionError, ImageError
from indexer.reading.folder import find_images

SHAPE_TOLERANCE = 0.03  # of the aspect ratio; allows for the rounding of a mask made at another size


def match_masks(folder: Path | None, ids: Sequence[str]) -> list[Path | None]:
    """Each id's mask, ID.mask.png or ID.png under the folder; None where anatomy must be found instead."""
    if folder is None:
        return [None] * len(ids)
    files = {file.id: file.path.absolute() for file in find_images(folder)}
    masks = [files.get(f"{name}.mask") or files.get(name) for name in ids]
    if ids and not any(masks):
        raise CollectionError(f"{folder}: no mask matches an image; name them like {ids[0]}.mask.png")
    return masks


def read_mask(path: Path, shape: tuple[int, int]) -> NDArray[np.uint8]:
    from PIL import Image

    try:
        with Image.open(path) as image:
            values = np.asarray(image if image.mode.startswith("I") else image.convert("L"))
    except (OSError, ValueError, Image.DecompressionBombError):
        raise ImageError(f"its mask {path} is unreadable; save that again as a gray PNG") from None
    (rows, columns), (height, width) = values.shape, shape
    if abs(rows * width / (columns * height) - 1) > SHAPE_TOLERANCE:
        raise ImageError(f"is {width}×{height}, but its mask {path} is {columns}×{rows}; give a mask of its shape")
    return values if values.dtype == np.uint8 else (values > 0).astype(np.uint8)
