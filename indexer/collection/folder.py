"""Finds the images of a collection, and gives each its id."""

import os
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from indexer.errors import CollectionError
from indexer.reading.formats import HEAD, format_of

IMAGE_SUFFIXES = frozenset(
    {"dcm", "dicom", "dic", "ima", "png", "pgm", "ppm", "pnm", "tif", "tiff"}
    | {"jpg", "jpeg", "jp2", "j2k", "bmp", "webp"}
)
_STRAY_NAMES = frozenset({"dicomdir", "__macosx", "@eadir", "$recycle.bin", "system volume information", "lost+found"})


@dataclass(frozen=True)
class ImageFile:
    id: str
    """The path under the collection's root, with forward slashes, less a known image suffix."""
    path: Path


def find_images(root: Path, *, masks: bool = False) -> list[ImageFile]:
    """List the images in or under `root`, sorted by id. Files that would share an id keep their suffixes.

    A file counts if it has an image's suffix, so that a damaged one is refused by name, or begins like one.
    What `segment` writes is passed over, unless `masks` are wanted.
    """
    try:
        found = (
            [(root.name, root)] if root.is_file() else [one for one in _walk(root) if masks or not is_drawing(one[0])]
        )
    except OSError as error:
        place = printable(str(error.filename or root))
        raise CollectionError(f"{place}: {error.strerror}; give a readable image or folder of images") from None
    names = [printable(name) for name, _ in found]
    stems = [without_suffix(name) for name in names]
    uses = Counter(stems) + Counter(name for name, stem in zip(names, stems, strict=True) if name != stem)
    files = [
        ImageFile(stem if uses[stem] == 1 else name, path)
        for stem, name, (_, path) in zip(stems, names, found, strict=True)
    ]
    if len(set(names)) < len(names):
        raise CollectionError(f"{Counter(names).most_common(1)[0][0]}: two files have this name; rename one")
    return sorted(files, key=lambda file: file.id)


def without_suffix(name: str) -> str:
    """Drop an image suffix, but not the last part of a name like `A_0002_1.LEFT_CC` or a DICOM UID."""
    stem, _, suffix = name.rpartition(".")
    return stem if stem and suffix.lower() in IMAGE_SUFFIXES else name


def printable(name: str) -> str:
    r"""Spell the bytes of a name that are not UTF-8 as `\xe9`."""
    return os.fsencode(name).decode("utf-8", "backslashreplace")


def _walk(root: Path) -> Iterator[tuple[str, Path]]:
    """Visit each folder once, and by its own name rather than a link's where it has both."""
    folders: list[tuple[str, Path]] = [("", root)]
    links: list[tuple[str, Path]] = []
    seen = set()
    while folders or links:
        prefix, folder = (folders or links).pop()
        if (real := folder.resolve()) in seen:
            continue
        seen.add(real)
        with os.scandir(folder) as listing:
            entries = sorted(listing, key=lambda entry: entry.name)
        for entry in entries:
            name = entry.name
            if name.startswith(".") or name.endswith(".cbir") or name.lower() in _STRAY_NAMES:
                continue
            if entry.is_symlink() and os.path.isdir(entry):  # noqa: PTH112 (false for a link that loops)
                if not root.resolve().is_relative_to(Path(entry).resolve()):
                    links.append((f"{prefix}{name}/", folder / name))
            elif entry.is_dir(follow_symlinks=False):
                folders.append((f"{prefix}{name}/", folder / name))
            elif is_image(folder / name):
                yield prefix + name, folder / name


def is_drawing(name: str) -> bool:
    """Whether it is named as `segment` names its masks and overlays."""
    return without_suffix(name).lower().endswith((".mask", ".overlay"))


def is_image(path: Path) -> bool:
    if without_suffix(path.name) != path.name:
        return True
    try:
        if not path.is_file():
            return False
        with path.open("rb", buffering=0) as stream:
            return format_of(stream.read(HEAD)) is not None
    except OSError:
        return False
