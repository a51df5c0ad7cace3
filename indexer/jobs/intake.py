"""Bring a collection into a store, skipping what is already there. Both `build` and `add` are this."""

import time
from collections import Counter
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

import numpy as np
import xxhash

from indexer.collection.collection import Collection, Refusal, Summary, header_of, refusal
from indexer.collection.folder import ImageFile
from indexer.errors import CollectionError, ImageError
from indexer.model.model import Model
from indexer.pipeline import Described, Input, Recipe, describe_to_keep
from indexer.workers import Pool, Progress
from storage.records import Case, Entry, Origin
from storage.store import Store

COMMIT_SECONDS = 0.25  # the most work that a kill can cost


@dataclass(frozen=True)
class _Change:
    case: Case
    origin: Origin
    described: Described | None = None
    """None if the picture is the one that is stored."""


class Intake:
    """With a model, it adds to a finished index; without one, it fills a build's store."""

    def __init__(self, store: Store, collection: Collection, recipe: Recipe, model: Model | None) -> None:
        self._store, self._collection, self._recipe, self._model = store, collection, recipe, model
        with store.reading() as reader:
            self._known = reader.known(collection.prefixed(file.id) for file in collection.files)
        self._changes: list[_Change] = []
        self._counts: Counter[str] = Counter()
        self._unlabelled: list[str] = []
        self.accepted: set[str] = set()

    def run(self, pool: Pool, progress: Progress) -> Summary:
        fresh, refused = self._pass_over_seen(), list[Refusal]()
        self._commit()
        committed = time.monotonic()
        outcomes = pool.map(partial(describe_to_keep, self._recipe), [image for _, image, _ in fresh])
        for done, ((file, _, stamp), outcome) in enumerate(zip(fresh, outcomes, strict=True), 1):
            if isinstance(outcome, ImageError):
                refused.append(refusal(file, outcome))
            else:
                origin = Origin(stamp, _place(file.path), header_of(outcome))
                self._note(file, origin, outcome.digest, outcome.percent_density, outcome)
            if done == len(fresh) or time.monotonic() - committed > COMMIT_SECONDS:
                self._commit()
                committed = time.monotonic()
            progress("Reading images", done, len(fresh))
        return replace(
            self._collection.summary,
            added=self._counts["added"],
            updated=self._counts["updated"],
            unchanged=self._counts["unchanged"],
            unlabelled=tuple(sorted(self._unlabelled)),
            refused=tuple(refused),
        )

    def _pass_over_seen(self) -> list[tuple[ImageFile, Input, str]]:
        """Note new labels for the files that have not changed, and return the others."""
        fresh = []
        for file, image in zip(self._collection.files, self._collection.inputs(), strict=True):
            stamp = f"{_stamp(file.path)} {_stamp(image.mask)} {self._recipe.kind} {self._recipe.pixel_size}"
            _, old, origin = self._known.get(self._collection.prefixed(file.id), (0, None, Origin()))
            if old and origin.stamp == stamp:
                self._note(file, replace(origin, place=_place(file.path)), old.digest, old.percent_density)
                continue
            fresh.append((file, image, stamp))
            if old and file.id in self._collection.labels:  # a clash of patients is found before any change
                self._check_patient(old, self._collection.case(file, origin.header, "", None))
        return fresh

    def _note(
        self,
        file: ImageFile,
        origin: Origin,
        digest: str,
        percent: float | None,
        described: Described | None = None,
    ) -> None:
        case = self._collection.case(file, origin.header, digest, percent)
        _, old, old_origin = self._known.get(case.id, (0, None, Origin()))
        if old and self._model:
            case = self._successor(old, old_origin, case, origin, has_row=file.id in self._collection.labels)
        self._counts["added" if not old or not self._model else "unchanged" if case == old else "updated"] += 1
        self.accepted.add(case.id)
        if not case.density:
            self._unlabelled.append(case.id)
        if (case, origin) != (old, old_origin):
            same_picture = old and (old.digest, old.percent_density) == (digest, percent)
            self._changes.append(_Change(case, origin, None if same_picture else described))

    def _successor(self, old: Case, old_origin: Origin, new: Case, origin: Origin, *, has_row: bool) -> Case:
        """What an indexed case becomes. Silence corrects nothing, and a namesake replaces nothing."""
        if not new.patient and new.digest != old.digest and origin.place != old_origin.place:
            raise self._clash(new, "is another image, from another folder, than the one")
        if not new.patient or (not has_row and origin.header.get("patient") == old_origin.header.get("patient")):
            new = replace(new, patient=old.patient)
        self._check_patient(old, new)
        return new if has_row else replace(new, density=old.density, metadata={**new.metadata, **old.metadata})

    def _check_patient(self, old: Case, new: Case) -> None:
        if self._model and old.patient and new.patient and old.patient != new.patient:
            raise self._clash(new, f"is patient {new.patient} here and {old.patient}")

    def _clash(self, case: Case, how: str) -> CollectionError:
        return CollectionError(
            f"{self._collection.folder}: {case.id} {how} in the index; "
            "keep two sites apart with --source, or remove the old case first"
        )

    def _commit(self) -> None:
        changes, self._changes = self._changes, []
        if not changes:
            return
        entries = [Entry(c.case, c.origin, c.described.descriptor, c.described.png) for c in changes if c.described]
        encoded = None
        if self._model and entries:
            made = self._model.encode(np.stack([entry.descriptor for entry in entries]))
            encoded = made.encodings, made.vectors
        with self._store.writing() as writer:
            for change in changes:
                if change.case.id in self._known:
                    row, old, _ = self._known[change.case.id]
                    if change.described:
                        writer.remove([row])
                    else:
                        writer.amend(row, old, change.case, change.origin)
            writer.add(entries, encoded)


def came_with_mask(stamp: str) -> bool:
    """Whether a case's stamp records a mask of the user's."""
    return stamp.split()[1:2] not in ([], [_stamp(None)])


def _place(path: Path) -> str:
    return xxhash.xxh3_64_hexdigest(bytes(path.resolve()))


def _stamp(path: Path | None) -> str:
    """The change time is in it too, since copying tools put back the modification time."""
    try:
        status = path.stat() if path else None
    except OSError:
        return "missing"
    return f"{status.st_size}:{status.st_mtime_ns}:{status.st_ctime_ns}" if status else "-"
