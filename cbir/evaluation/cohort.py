"""A labelled collection, decoded once and held as descriptors."""

from collections.abc import Container, Sequence
from contextlib import closing
from dataclasses import dataclass, replace
from functools import partial
from typing import Self

import numpy as np
import xxhash

from indexer.collection.cases import listed_name, new_case, own_name
from indexer.collection.collection import Collection
from indexer.collection.folder import ImageFile
from indexer.collection.patients import Patients
from indexer.collection.summary import Refusal, Summary
from indexer.errors import CollectionError, ImageError
from indexer.model.examples import Examples
from indexer.pipeline import Described, Recipe, describe
from indexer.workers.pool import Pool, Workers
from indexer.workers.progress import Progress
from storage.marks import Key
from storage.reader import Reader
from storage.records import Case


@dataclass(frozen=True)
class Cohort:
    cases: Sequence[Case]
    examples: Examples
    refused: Sequence[Case]
    recipe: Recipe
    summary: Summary
    described: Sequence[Described]

    @classmethod
    def describe(
        cls, collection: Collection, recipe: Recipe, workers: Workers, progress: Progress, index: Reader | None = None
    ) -> Self:
        """With an `index`, patients are named as that would name them."""
        cases, described, refused, refusals = [], [], [], []
        patients = Patients(index.key if index else _own_key(collection), collection.policy)

        def case(file: ImageFile, one: Described | None) -> Case:
            label, source = collection.labels.get(file.id), collection.source
            name = listed_name(label, source) or own_name(file.id, one.header if one else None, source)
            return new_case(
                collection.prefixed(file.id), patients.stored(name, index) if name else None, label, source, one
            )

        with closing(Pool(workers, len(collection.files))) as pool:
            recipe = collection.decide_kind(recipe, pool)
            outcomes = pool.map(partial(describe, recipe), collection.inputs())
            for done, (file, outcome) in enumerate(zip(collection.files, outcomes, strict=True), 1):
                if isinstance(outcome, ImageError):
                    refused.append(case(file, None))
                    refusals.append(Refusal.of(file, outcome))
                else:
                    cases.append(case(file, outcome))
                    described.append(outcome)
                progress("Reading images", done, len(collection.files))
        if not cases:
            raise CollectionError(f"every image was refused, such as {refusals[0].image}: {refusals[0].reason}")
        unlabelled = tuple(one.id for one in cases if not one.density)
        summary = replace(
            collection.summary, added=len(cases), unlabelled=unlabelled, refused=tuple(refusals), private_columns=()
        )
        examples = Examples.of(cases, np.stack([one.descriptor for one in described]), collection.scale)
        return cls(cases, examples, refused, recipe, summary, described)

    def only(self, ids: Container[str]) -> Self:
        """These cases, and none that was refused."""
        places = np.flatnonzero([case.id in ids for case in self.cases])
        cases, described = [self.cases[at] for at in places.tolist()], [self.described[at] for at in places.tolist()]
        return replace(self, cases=cases, examples=self.examples[places], refused=(), described=described)


def _own_key(collection: Collection) -> Key:
    """A key for pseudonyms that is derived from the collection, so that they are the same in every run."""
    return Key(xxhash.xxh3_128_hexdigest(repr((collection.labels, [file.id for file in collection.files])).encode()))
