"""What the NMF factors of one fit look like in the reference collection."""

import threading
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from indexer.model.fit import Fit
from storage.arrays import Floats, Rows
from storage.reader import Reader
from storage.records import Filter

SURVEYED = 20_000  # cases, spread evenly over a larger collection: read in a tenth of a second
REMEMBERED = 16  # surveys, of 3 kB each
CANDIDATES = 8  # exemplars of a factor: more than are shown, as cases may be removed before the next fit


@dataclass(frozen=True)
class Survey:
    means: Floats
    exemplars: Rows
    """For each factor, the rows that express it most."""


_surveys: dict[tuple[str, str], Survey] = {}
_surveying = threading.Lock()


def survey(reader: Reader, fit: Fit) -> Survey:
    """Made once for the model that gives the weights and the one in the index, under which the rows hold."""
    with _surveying:
        if (fits := (fit.name, reader.state.fit)) not in _surveys:
            if len(_surveys) >= REMEMBERED:
                _surveys.clear()
            _surveys[fits] = _survey(reader, fit)
        return _surveys[fits]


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
    return Survey(weights.mean(axis=0), rows[strongest.T])
