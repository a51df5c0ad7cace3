"""Look through an index's cases."""

from typing import Literal

from indexer.anatomy.picture import Picture
from indexer.drawing.gallery import WebImage, anatomy, lossless, thumbnail
from indexer.errors import OptionError
from indexer.jobs.current import load_settings
from indexer.settings import check_choice
from storage.reader import Reader
from storage.records import Case, Filter
from storage.store import Store

Rendition = Literal["lossless", "thumbnail", "overlay"]
RENDITIONS = {"lossless": lossless, "thumbnail": thumbnail, "overlay": anatomy}


def check_filter(store: Store, reader: Reader, only: Filter) -> None:
    for key in (*only.where, *only.unless):
        if not reader.has_key(key):
            raise OptionError(f"{store.folder}: no case has {key!r}; filter on {', '.join(reader.keys())}")


def cases(store: Store, only: Filter, offset: int, limit: int | None) -> list[Case]:
    with store.reading() as reader:
        check_filter(store, reader, only)
        return list(reader.cases(reader.matching(only, offset=offset, limit=limit)).values())


def count(store: Store, only: Filter) -> dict[str | None, int]:
    with store.reading() as reader:
        check_filter(store, reader, only)
        counts = reader.count(only)
        return {density: counts.get(density, 0) for density in (*load_settings(store, reader).scale, None)}


def picture(store: Store, case_id: str, rendition: Rendition) -> WebImage | None:
    check_choice("rendition", rendition, Rendition)
    with store.reading() as reader:
        png = next(map(reader.picture, reader.rows_of("id", [case_id])), None)
        return RENDITIONS[rendition](Picture.from_png(png, load_settings(store, reader).kind)) if png else None
