"""Describe an index's cases again from their stored pictures, for another pipeline or another method."""

from collections.abc import Iterator
from dataclasses import replace

from indexer.anatomy.masks import percent_density
from indexer.anatomy.picture import Picture
from indexer.anatomy.tissues import with_dense
from indexer.descriptors import descriptor
from indexer.jobs.intake import came_with_mask
from indexer.network.inference import assess
from indexer.settings import Settings
from indexer.workers import Progress
from storage.reader import Reader
from storage.store import Store
from storage.writer import Writer


def upgrade(store: Store, writer: Writer, settings: Settings, progress: Progress) -> None:
    """Outlines and muscles stay. Dense tissue is found again, unless it may be the user's own drawing."""
    stamps = writer.column("stamp")
    for row, picture in _pictures(store, writer, settings, progress):
        assessment = None
        if picture.mask is not None:
            assessment = assess(picture.pixels, picture.breast)
            if not came_with_mask(stamps[row]):
                labels = with_dense(picture.mask, assessment)
                picture = replace(picture, mask=labels)
                writer.relabel_picture(row, picture.to_png(), percent_density(labels))
        writer.redescribe(row, descriptor.describe(settings.method, picture, assessment))


def change_method(store: Store, writer: Writer, settings: Settings, progress: Progress) -> None:
    for row, picture in _pictures(store, writer, settings, progress):
        (old,) = writer.array("descriptor", [row])
        writer.redescribe(row, descriptor.for_method(settings.method, picture, old))


def _pictures(store: Store, reader: Reader, settings: Settings, progress: Progress) -> Iterator[tuple[int, Picture]]:
    for done, (row, name) in enumerate(reader.column("id").items(), 1):
        try:
            picture = Picture.from_png(reader.picture(row) or b"?", settings.kind)
        except ValueError:
            raise store.database.damaged(f"the picture of {name} is unreadable") from None
        yield row, picture
        progress("Describing pictures", done, reader.state.cases)
