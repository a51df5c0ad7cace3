"""Find the cases that show a given exposure, however it was saved."""

from collections.abc import Iterable

from indexer.anatomy.picture import Picture
from indexer.descriptors.likeness import Fingerprint, alike, fingerprint
from indexer.model.model import Model
from indexer.settings import Kind
from storage.arrays import Floats
from storage.reader import Reader
from storage.store import Store

CANDIDATES = 3  # nearest cases whose pictures are compared, in each of two searches


def candidates(store: Store, reader: Reader, vector: Floats, model: Model | None, more: int = 0) -> list[int]:
    """The nearest rows; and with a model, the nearest by all but texture, which shrinking an image changes."""
    searcher = store.searcher(reader)
    near = searcher.rows(reader, vector, CANDIDATES + more)
    if model and (probe := model.without_texture(vector)).offset:
        near |= searcher.rows(reader, probe.vector, CANDIDATES + more, exact=True)
    return list(near)


def fingerprint_of(png: bytes | None, kind: Kind) -> Fingerprint | None:
    """None for a picture that is missing or damaged."""
    try:
        return fingerprint(Picture.from_png(png, kind)) if png else None
    except ValueError:
        return None


def showing(reader: Reader, rows: Iterable[int], exposure: Fingerprint | None, kind: Kind) -> list[int]:
    """Those of the rows whose picture is this exposure."""
    return [row for row in rows if alike(exposure, fingerprint_of(reader.picture(row), kind))]
