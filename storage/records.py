"""What goes into the store and comes out of it."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float32]
Doubles = NDArray[np.float64]
Rows = NDArray[np.int64]


@dataclass(frozen=True)
class Case:
    """One reference image and what is known of it."""

    id: str
    patient: str | None = None
    density: str | None = None
    metadata: Mapping[str, str] = field(default_factory=dict)
    source: str | None = None
    percent_density: float | None = None
    digest: str = ""
    """A hash of the picture: equal for the same image under any name."""


@dataclass(frozen=True)
class Origin:
    """What lets a job pass over a file that it has seen."""

    stamp: str = ""
    """Changes whenever the file does."""
    place: str = ""
    """A hash of the file's path."""
    header: Mapping[str, str] = field(default_factory=dict)
    """What the file says of itself, kept so that labels can be corrected without decoding it again."""


@dataclass(frozen=True)
class Entry:
    """A case on its way in."""

    case: Case
    origin: Origin
    descriptor: Floats
    picture: bytes | None = None


@dataclass(frozen=True)
class Filter:
    """Which cases a search may return: any of a key's values, for every key, and none of these patients."""

    where: Mapping[str, Sequence[str]] = field(default_factory=dict)
    exclude_patients: Sequence[str] = ()


@dataclass(frozen=True)
class State:
    """The index at one moment."""

    generation: int
    cases: int
    settings: str
    """JSON that belongs to the indexer."""
    fit: str
    """Names the model; empty until one is fitted."""
    snapshot: str
    """Names the FAISS file, which holds rows up to `snapshot_row` as they were at `snapshot_generation`."""
    snapshot_row: int
    snapshot_generation: int


@dataclass(frozen=True)
class Drift:
    """How far the cases have moved from those that the model was fitted on."""

    added: int
    removed: int
    relabelled: int


@dataclass(frozen=True)
class Hit:
    case: Case
    distance: float
