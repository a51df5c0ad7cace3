"""Reference cases with their pictures, and the album that lets a page embed each picture once."""

from collections.abc import Iterable
from dataclasses import dataclass, field

import xxhash

from indexer.anatomy.picture import Picture
from indexer.drawing.gallery import WebImage, thumbnail
from indexer.settings import Kind
from storage.reader import Reader
from storage.records import Case


@dataclass(frozen=True)
class Portrait:
    case: Case
    kind: Kind
    png: bytes | None
    """The picture as the index stores it; None if it has none."""


def portraits(reader: Reader, rows: Iterable[int], kind: Kind) -> dict[int, Portrait]:
    """In the order of `rows`, less the cases that have been removed."""
    cases = reader.cases(rows := list(rows))
    return {row: Portrait(cases[row], kind, reader.picture(row)) for row in rows if row in cases}


@dataclass(frozen=True)
class Album:
    images: dict[str, WebImage] = field(default_factory=dict)

    def uri(self, png: bytes, kind: Kind) -> str:
        return self.images[self.add(png, kind)].uri

    def add(self, png: bytes, kind: Kind) -> str:
        """The picture's name. It comes from the content, as the outputs of a notebook share one page."""
        name = f"picture-{xxhash.xxh3_64_hexdigest(png)}"
        if name not in self.images:
            self.images[name] = thumbnail(Picture.from_png(png, kind))
        return name
