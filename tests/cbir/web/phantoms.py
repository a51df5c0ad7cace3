"""A small collection for the tests of pages, with markup in an id and in the metadata."""

from dataclasses import dataclass
from pathlib import Path

import cbir
from cbir.samples.demonstration import write_phantoms

MARKUP = '<img src=x onerror="alert(1)">'
ODD_ID = "a&b #1 '%41'"
CASES = 36
TOKEN = "sixteen or more+characters"


@dataclass(frozen=True)
class Phantoms:
    images: Path
    labels: Path
    new: list[Path]
    """The two films of a patient who is not in the collection."""

    @classmethod
    def write(cls, folder):
        images, labels = folder / "images", folder / "labels.csv"
        write_phantoms(images, labels, range(CASES // 2))
        (images / "phantom000L.png").rename(images / f"{ODD_ID}.png")
        header, *rows = labels.read_text().replace("phantom000L", ODD_ID).splitlines()
        quoted = MARKUP.replace('"', '""')
        labels.write_text("\n".join([f"{header},findings", *(f'{row},"{quoted}"' for row in rows)]))
        return cls(images, labels, list(write_phantoms(folder / "new", folder / "new.csv", range(40, 41))))

    def index(self, path, *, labelled=True, **options):
        labels = self.labels if labelled else None
        return cbir.Index.build(self.images, labels, path=path, jobs=1, **options)
