"""Bring a collection into a store, decoding only the files that it has not seen. Both `build` and `add` are this."""

import operator
import time
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from functools import partial
from pathlib import PurePosixPath
from typing import cast

from indexer.collection.collection import Collection
from indexer.collection.summary import Refusal, Summary
from indexer.descriptors.likeness import alike
from indexer.errors import ImageError
from indexer.jobs import copies
from indexer.jobs.arrivals import Arrival, exposure_marks, place_of
from indexer.jobs.ledger import Ledger, Slot
from indexer.jobs.rules import Rules, has_new_options
from indexer.model.model import Model
from indexer.pipeline import Described, Input, Recipe, describe_to_keep
from indexer.reading.archives import stamp_of
from indexer.settings import InputKind
from indexer.workers.pool import Pool
from indexer.workers.progress import Progress
from storage.marks import Key
from storage.records import Origin, Record
from storage.store import Store

COMMIT_SECONDS = 0.25  # the most work that a kill can cost
BATCH_FILES = 2000  # that are looked up at once

Options = tuple[str | None, Origin]
"""The source, kind and pixel size that a case came in with."""


class Intake:
    """With a model, it adds to a finished index; without one, it fills a build's store."""

    def __init__(
        self,
        store: Store,
        collection: Collection,
        recipe: Recipe,
        model: Model | None,
        *,
        restore: bool = False,
        clear_blanks: bool = False,
    ) -> None:
        self._store, self._collection, self._recipe, self._model = store, collection, recipe, model
        with store.reading() as reader:
            self._key = reader.key
        self._rules = Rules(self._key, collection, restore=restore, clear_blanks=clear_blanks)
        self.arrivals = list(_arrivals(self._key, collection, recipe))

    def run(self, pool: Pool, progress: Progress, check_room: Callable[[int], None] | None = None) -> Summary:
        """`check_room` is told how many files are to be decoded, and may raise."""
        fresh, batch, committed = self._settle_seen(), [], time.monotonic()
        if check_room:
            check_room(len(fresh))
        outcomes = pool.map(operator.call, [self._task(arrival) for arrival in fresh])
        for done, pair in enumerate(zip(fresh, outcomes, strict=True), 1):
            batch.append(pair)
            if done == len(fresh) or time.monotonic() - committed > COMMIT_SECONDS:
                self._settle_decoded(batch)
                batch, committed = [], time.monotonic()
            progress("Reading images", done, len(fresh))
        return self._rules.summary(all_new=not self._model)

    def _settle_seen(self) -> list[Arrival]:
        """Settle the files that have not changed. Return the others, with the options that are remembered for them."""
        fresh, folders = [], defaultdict[PurePosixPath, set[Options | None]](set)
        for start in range(0, len(self.arrivals), BATCH_FILES):
            batch = self.arrivals[start : start + BATCH_FILES]
            with self._ledger(batch) as ledger:
                for arrival in batch:
                    here = ledger.find(arrival.place)
                    options = _options(here[0].record) if here else None
                    for folder in PurePosixPath(arrival.file.id).parents if options else ():
                        folders[folder].add(options)
                    if not self._settle_unchanged(ledger, arrival, here):
                        fresh.append((arrival, options))
        return [_remembering(arrival, options or _of_folder(folders, arrival)) for arrival, options in fresh]

    def _settle_unchanged(self, ledger: Ledger, arrival: Arrival, here: Sequence[Slot]) -> bool:
        """False if the file must be decoded. `here` are the cases that came from its path."""
        same = [slot for slot in here if arrival.place in slot.record.marks]
        if not same:
            return self._rules.keeps_out(ledger, arrival)
        same.sort(key=lambda slot: not slot.record.case.id.endswith(arrival.file.id))  # format 1 may hold it twice
        return not has_new_options(same[0].record.origin, arrival.origin) and self._rules.join(ledger, arrival, same)

    def _settle_decoded(self, batch: Sequence[tuple[Arrival, Described | ImageError]]) -> None:
        arrivals = [arrival.decoded(outcome) for arrival, outcome in batch]
        with self._ledger(arrivals) as ledger:
            for arrival, (_, outcome) in zip(arrivals, batch, strict=True):
                same = self._same_image(ledger, arrival)
                if isinstance(outcome, ImageError):
                    # A case that needed its mask is still known by its content when it comes without one.
                    if not (same and not arrival.mask and self._rules.join(ledger, arrival, same)):
                        self._rules.refused.append(Refusal.of(arrival.file, outcome))
                elif not self._rules.join(ledger, arrival, same) and not self._rules.keeps_out(ledger, arrival):
                    self._rules.create(ledger, arrival, outcome, same)

    def _same_image(self, ledger: Ledger, arrival: Arrival) -> list[Slot]:
        """The cases with its content; failing those, the ones with its name, path or UID that show its exposure."""
        exact = [slot for mark in exposure_marks(self._key, arrival.content, None) for slot in ledger.find(mark)]
        if exact or not (described := arrival.described):
            return exact
        found = [slot for mark in arrival.image_marks(self._key) for slot in ledger.find(mark)]
        found += self._without_content(ledger, described)
        if not found:
            return []
        kind = described.kind
        exposure = copies.fingerprint_of(described.png, kind)
        return [slot for slot in dict.fromkeys(found) if alike(exposure, ledger.fingerprint(slot, kind))]

    def _without_content(self, ledger: Ledger, described: Described) -> list[Slot]:
        """The nearest cases that came from format 1, which only their pictures identify."""
        if not (self._model and ledger.reader.state.migrated):
            return []
        (vector,) = self._model.encode(described.descriptor[None]).vectors
        near = ledger.load(copies.candidates(self._store, ledger.reader, vector, None))
        return [slot for slot in near if all(mark.kind != "content" for mark in slot.record.marks)]

    def _task(self, arrival: Arrival) -> partial[Described]:
        """It names nothing of this module, or each worker would import SQLAlchemy."""
        recipe = replace(self._recipe, kind=cast(InputKind, arrival.origin.kind), pixel_size=arrival.origin.pixel_size)
        return partial(describe_to_keep, recipe, Input(arrival.file.source, arrival.mask))

    @contextmanager
    def _ledger(self, arrivals: Sequence[Arrival]) -> Iterator[Ledger]:
        """One transaction. Files that are not yet decoded are looked up by their paths alone."""
        images = [mark for one in arrivals for mark in (one.image_marks(self._key) if one.content else [one.place])]
        patients = [mark for one in arrivals if one.content for mark in one.erasable_marks(self._key)]
        with self._store.writing() as writer:
            ledger = Ledger(writer, images, patients)
            yield ledger
            ledger.write(writer, self._model)


def _arrivals(key: Key, collection: Collection, recipe: Recipe) -> Iterator[Arrival]:
    for file, mask in zip(collection.files, collection.masks, strict=True):
        origin = Origin(stamp_of(mask) if mask else None, recipe.kind, recipe.pixel_size)
        yield Arrival(file, mask, collection.labels.get(file.id), collection.source, origin, place_of(key, file.source))


def _options(record: Record) -> Options:
    return record.case.source, Origin(None, record.origin.kind, record.origin.pixel_size)


def _of_folder(folders: dict[PurePosixPath, set[Options | None]], arrival: Arrival) -> Options | None:
    """The options of the cases in the nearest folder that has any, if they all agree."""
    nearest = next((folders[one] for one in PurePosixPath(arrival.file.id).parents if one in folders), set())
    return next(iter(nearest)) if len(nearest) == 1 else None


def _remembering(arrival: Arrival, options: Options | None) -> Arrival:
    """Fill the options that the user left out with those that the file, or its folder, had before."""
    if not options:
        return arrival
    (source, old), given = options, arrival.origin
    origin = Origin(given.mask, old.kind if given.kind == "auto" else given.kind, given.pixel_size or old.pixel_size)
    return replace(arrival, source=arrival.source or source, origin=origin)
