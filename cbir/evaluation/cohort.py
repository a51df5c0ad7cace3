"""A labelled collection, decoded once and held as descriptors."""

from collections.abc import Sequence
from contextlib import closing
from dataclasses import dataclass, replace
from functools import partial
from typing import Self

import numpy as np

from indexer.collection.collection import Collection, Summary, header_of, refusal
from indexer.errors import CollectionError, ImageError
from indexer.model.examples import Examples
from indexer.pipeline import Recipe, describe
from indexer.workers import Pool, Progress, Workers
from storage.records import Case


@dataclass(frozen=True)
class Cohort:
    cases: Sequence[Case]
    examples: Examples
    refused: Sequence[Case]
    recipe: Recipe
    summary: Summary

    @classmethod
    def describe(cls, collection: Collection, recipe: Recipe, workers: Workers, progress: Progress) -> Self:
        cases, descriptors, refused, refusals = [], [], [], []
        with closing(Pool(workers, len(collection.files))) as pool:
            recipe = collection.decide_kind(recipe, pool)
            outcomes = pool.map(partial(describe, recipe), collection.inputs())
            for done, (file, outcome) in enumerate(zip(collection.files, outcomes, strict=True), 1):
                if isinstance(outcome, ImageError):
                    refused.append(collection.case(file, {}, "", None))
                    refusals.append(refusal(file, outcome))
                else:
                    cases.append(collection.case(file, header_of(outcome), outcome.digest, outcome.percent_density))
                    descriptors.append(outcome.descriptor)
                progress("Reading images", done, len(collection.files))
        if not cases:
            raise CollectionError(f"every image was refused, such as {refusals[0].image}: {refusals[0].reason}")
        unlabelled = tuple(case.id for case in cases if not case.density)
        summary = replace(collection.summary, added=len(cases), unlabelled=unlabelled, refused=tuple(refusals))
        return cls(cases, Examples.of(cases, np.stack(descriptors), collection.scale), refused, recipe, summary)
