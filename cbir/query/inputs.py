"""What callers pass, as the pipeline and the store want it."""

import os
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from indexer.collection.folder import IMAGE_SUFFIXES as IMAGE_SUFFIXES
from indexer.collection.folder import find_images, printable, without_suffix
from indexer.collection.masks import match_masks
from indexer.collection.pacs import Pacs, locate
from indexer.errors import CollectionError, OptionError
from indexer.pipeline import Input
from indexer.workers.progress import Progress, no_progress

PathLike = str | os.PathLike[str]
Image = PathLike | bytes | NDArray[Any]
"""A file, a file's content, or pixels."""
Images = Image | Pacs | Iterable[Image | Pacs] | Mapping[str, Image]
"""Where there may be several: folders and PACS are searched, and a mapping gives the images their names."""


@dataclass(frozen=True, slots=True)
class Named:
    """An image, with the name that results give it."""

    name: str
    id: str
    """Its path under the folder that was given, less the suffix."""
    input: Input
    folder: Path | None = None
    """Its own folder, if it was found by searching."""


def expand(images: Images, masks: PathLike | None = None, progress: Progress = no_progress) -> list[Named]:
    found: list[Named] = []
    if isinstance(images, str | os.PathLike | bytes | np.ndarray | Pacs):
        images = [images]
    for name, image in images.items() if isinstance(images, Mapping) else ((None, image) for image in images):
        if isinstance(image, bytes | np.ndarray):
            name = name or f"<image {len(found) + 1}>"
            found.append(Named(name, name, Input(image)))
        elif not isinstance(image, str | os.PathLike | Pacs):
            raise OptionError(f"an image is a {type(image).__name__}; give a path, bytes or a numpy array")
        elif isinstance(place := locate(image), Pacs):
            found += [Named(file.name, file.id, Input(file.source)) for file in place.find_images(progress)]
        elif os.path.isdir(place) or place.suffix.lower() == ".zip":  # noqa: PTH112 (never raises)
            found += _in_folder(place)
        else:
            image_id = without_suffix(printable(place.name))
            found.append(Named(name or printable(str(place)), image_id, Input(place.absolute())))
    matched = match_masks(optional_path(masks), [image.id for image in found])
    return [
        replace(image, input=Input(image.input.source, mask)) if mask else image
        for image, mask in zip(found, matched, strict=True)
    ]


def _in_folder(root: Path) -> list[Named]:
    if not (files := find_images(root)):
        raise CollectionError(f"{root}: holds no images; give a folder of mammograms")
    shared = cache(Path)  # one object for each folder, however many files it has
    return [Named(file.name, file.id, Input(file.source), shared(file.path.parent)) for file in files]


def expand_one(image: Image, masks: PathLike | None = None) -> Named:
    named = expand(image, masks)
    if len(named) != 1 or named[0].folder:
        raise OptionError("this takes one image; give several, or a folder, to query_many or segment_files")
    return named[0]


def optional_path(path: PathLike | None) -> Path | None:
    return None if path is None else Path(path)
