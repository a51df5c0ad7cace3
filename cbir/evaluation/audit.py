"""Look for what would mislead: duplicate images and doubtful labels."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import lru_cache

import numpy as np

from indexer.descriptors.likeness import SAME_EXPOSURE, Fingerprint, likeness
from indexer.errors import OptionError
from indexer.jobs import copies
from indexer.jobs.current import load_fit
from indexer.model.examples import Examples
from indexer.model.validation import held_out
from indexer.settings import Settings
from indexer.workers.progress import Progress
from storage.reader import Reader
from storage.records import Case, Filter
from storage.store import Store

CACHED_FINGERPRINTS = 1024  # 16 kB each


@dataclass(frozen=True)
class Duplicate:
    first: Case
    second: Case
    identical: bool
    likeness: float
    """The correlation of the two pictures' detail."""


@dataclass(frozen=True)
class Disagreement:
    case: Case
    predicted: str
    probability: float
    """Of the case's own label, under a model that had not seen its patient."""


@dataclass(frozen=True)
class Audit:
    duplicates: tuple[Duplicate, ...]
    disagreements: tuple[Disagreement, ...]


def audit(store: Store, top: int, progress: Progress) -> Audit:
    if top < 0:
        raise OptionError(f"top is {top}; give 0 or more")
    with store.reading() as reader:
        settings = load_fit(store, reader).settings
        cases = reader.cases(reader.matching(Filter()))
        duplicates = sorted(_duplicates(store, reader, cases, settings, progress), key=lambda pair: -pair.likeness)
    return Audit(tuple(duplicates), tuple(disagreements(store, progress)[:top]))


def disagreements(store: Store, progress: Progress) -> list[Disagreement]:
    """The labels that a model of the other labelled patients would not give, the least probable first."""
    with store.reading() as reader:
        if not (settings := load_fit(store, reader).settings).scale:
            return []
        cases = reader.cases(rows := reader.matching(Filter({"density": settings.scale})))
        examples, found = Examples.of([cases[row] for row in rows], np.empty((len(rows), 0), "f4"), settings.scale), []
        for place, judged in held_out(examples, lambda at: reader.array("descriptor", rows[at]), settings, progress):
            if judged.probabilities is not None and judged.rank != (rank := examples.ranks[place]):
                predicted = settings.scale[judged.rank or 0]
                found.append(Disagreement(cases[rows[place]], predicted, float(judged.probabilities[rank])))
    return sorted(found, key=lambda doubt: doubt.probability)


def _duplicates(
    store: Store, reader: Reader, cases: dict[int, Case], settings: Settings, progress: Progress
) -> Iterator[Duplicate]:
    """Copies share a digest. Near copies are sought among each case's nearest, and told by their pictures."""
    originals: dict[str, int] = {}
    for row, case in cases.items():
        if (first := originals.setdefault(case.digest, row)) != row:
            yield Duplicate(cases[first], case, True, 1.0)

    @lru_cache(CACHED_FINGERPRINTS)
    def fingerprint_of(row: int) -> Fingerprint | None:
        return copies.fingerprint_of(reader.picture(row), settings.kind)

    searcher, compared = store.searcher(reader), set[tuple[int, int]]()
    for done, row in enumerate(originals.values(), 1):
        for near in searcher.rows(reader, reader.array("vector", [row])[0], copies.CANDIDATES + 1):
            first, second = sorted((row, originals[cases[near].digest]))
            if first != second and (first, second) not in compared:
                compared.add((first, second))
                one, other = fingerprint_of(first), fingerprint_of(second)
                if one is not None and other is not None and (alike := likeness(one, other)) >= SAME_EXPOSURE:
                    yield Duplicate(cases[first], cases[second], False, round(alike, 3))
        progress("Comparing pictures", done, len(originals))
