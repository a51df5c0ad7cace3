"""What the NMF factors of one fit look like in the reference collection."""

import threading
from collections.abc import Sequence
from dataclasses import dataclass
from weakref import WeakKeyDictionary

import numpy as np

from cbir.query.results import Evidence
from indexer.jobs.current import Fit
from storage.arrays import Floats, Rows
from storage.reader import Reader
from storage.records import Filter

SURVEYED = 20_000  # cases, spread evenly over a larger collection: read in a tenth of a second
CANDIDATES = 8  # exemplars of a factor: more than are shown, as cases may be removed before the next fit


@dataclass(frozen=True)
class Survey:
    fits: tuple[str, str]
    """The model that gave the weights, and the one in the index, under which the rows hold."""
    means: Floats
    exemplars: Rows
    """For each factor, the rows that express it most."""


_surveys: WeakKeyDictionary[object, Survey] = WeakKeyDictionary()
_surveying = threading.Lock()


def survey(reader: Reader, evidence: Evidence) -> Survey:
    """Made once for each fit of an open index."""
    with _surveying:
        known = _surveys.get(evidence.index)
        if known is None or known.fits != (evidence.fit.name, reader.state.fit):
            known = _surveys[evidence.index] = _survey(reader, evidence.fit)
        return known


def weights_of(reader: Reader, fit: Fit, rows: Sequence[int]) -> Floats:
    """The cases' encodings under `fit`, even if a rebuild has since replaced the stored ones."""
    if reader.state.fit == fit.name:
        return reader.array("encoding", rows)
    return fit.model.encode(reader.array("descriptor", rows)).encodings


def _survey(reader: Reader, fit: Fit) -> Survey:
    rows = reader.matching(Filter())
    rows = rows[:: -(-len(rows) // SURVEYED)]
    weights = weights_of(reader, fit, rows.tolist())
    strongest = np.argsort(-weights, axis=0, kind="stable")[:CANDIDATES]
    return Survey((fit.name, reader.state.fit), weights.mean(axis=0), rows[strongest.T])
