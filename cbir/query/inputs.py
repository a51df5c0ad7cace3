"""What callers pass, as the pipeline and the store want it."""

import os
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from indexer.collection.folder import find_images, printable, without_suffix
from indexer.collection.masks import match_masks
from indexer.collection.tables.columns import snake_case
from indexer.errors import CollectionError, OptionError
from indexer.pipeline import Input, Source
from storage.records import Filter

PathLike = str | os.PathLike[str]
Image = PathLike | bytes | NDArray[Any]
"""A file, a file's content, or pixels."""
Images = Image | Iterable[Image] | Mapping[str, Image]
"""Where there may be several: folders are searched, and a mapping gives the images their names."""
Where = Mapping[str, str | Iterable[str]]


@dataclass(frozen=True)
class Named:
    """An image, with the name that results give it."""

    name: str
    id: str
    """Its path under the folder that was given, less the suffix."""
    input: Input
    folder: Path | None = None
    """Its own folder, if it was found by searching."""


def expand(images: Images, masks: PathLike | None = None) -> list[Named]:
    found: list[tuple[str, str, Source, Path | None]] = []
    if isinstance(images, str | os.PathLike | bytes | np.ndarray):
        images = [images]
    for name, image in images.items() if isinstance(images, Mapping) else ((None, image) for image in images):
        if isinstance(image, bytes | np.ndarray):
            name = name or f"<image {len(found) + 1}>"
            found.append((name, name, image, None))
        elif not isinstance(image, str | os.PathLike):
            raise OptionError(f"an image is a {type(image).__name__}; give a path, bytes or a numpy array")
        elif os.path.isdir(path := Path(image)) or path.suffix.lower() == ".zip":  # noqa: PTH112 (never raises)
            if not (files := find_images(path)):
                raise CollectionError(f"{path}: holds no images; give a folder of mammograms")
            found += [(printable(str(file.path)), file.id, file.path.absolute(), file.path.parent) for file in files]
        else:
            found.append((name or printable(str(path)), without_suffix(printable(path.name)), path.absolute(), None))
    matched = match_masks(optional_path(masks), [image_id for _, image_id, _, _ in found])
    return [
        Named(name, image_id, Input(source, mask), folder)
        for (name, image_id, source, folder), mask in zip(found, matched, strict=True)
    ]


def expand_one(image: Image, masks: PathLike | None = None) -> Named:
    named = expand(image, masks)
    if len(named) != 1 or named[0].folder:
        raise OptionError("this takes one image; give several, or a folder, to query_many or segment_files")
    return named[0]


def optional_path(path: PathLike | None) -> Path | None:
    return None if path is None else Path(path)


def several(values: str | Iterable[str]) -> tuple[str, ...]:
    return tuple(map(str, values)) if isinstance(values, Iterable) and not isinstance(values, str) else (str(values),)


def as_filter(where: Where | None, exclude_patients: str | Iterable[str]) -> Filter:
    return Filter(
        {snake_case(key): several(values) for key, values in (where or {}).items()}, several(exclude_patients)
    )
