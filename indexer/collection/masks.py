"""Which of the user's own masks belongs to which image."""

from collections.abc import Sequence
from pathlib import Path

from indexer.collection.folder import find_images
from indexer.errors import CollectionError


def match_masks(folder: Path | None, ids: Sequence[str]) -> list[Path | None]:
    """Each id's mask, ID.mask.png or ID.png under the folder; None where anatomy must be found instead."""
    if folder is None:
        return [None] * len(ids)
    files = {file.id: file.path.absolute() for file in find_images(folder, masks=True)}
    masks = [files.get(f"{name}.mask") or files.get(name) for name in ids]
    if ids and not any(masks):
        raise CollectionError(f"{folder}: no mask matches an image; name them like {ids[0]}.mask.png")
    return masks
