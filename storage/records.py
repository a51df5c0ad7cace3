"""What goes into the store and comes out of it."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

from storage.arrays import Floats
from storage.marks import Mark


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
    """How a case came in."""

    mask: str | None = None
    """The size and times of the user's mask, if it came with one."""
    kind: str = "auto"
    pixel_size: float | None = None
    listed: bool = False
    """Whether a table named its patient, and not its header or its file's name."""


@dataclass(frozen=True)
class Correction:
    """A person has set or confirmed a case's label."""

    table_density: str | None


@dataclass(frozen=True)
class Record:
    """A case, with all that a job knows of it."""

    case: Case
    origin: Origin = Origin()
    marks: frozenset[Mark] = frozenset()
    correction: Correction | None = None

    @property
    def table_density(self) -> str | None:
        return self.correction.table_density if self.correction else self.case.density


@dataclass(frozen=True)
class Entry:
    """A case on its way in."""

    record: Record
    descriptor: Floats
    picture: bytes | None = None


@dataclass(frozen=True)
class Filter:
    """Which cases a search may return: any of a key's values, for every key, and none of these patients."""

    where: Mapping[str, Sequence[str]] = field(default_factory=dict)
    exclude_patients: Sequence[str] = ()
    unless: Mapping[str, Sequence[str]] = field(default_factory=dict)
    """None of these values. A case that lacks the key passes."""
    search: str = ""
    """Part of the id or the patient, or any name of the patient."""

    @property
    def narrows(self) -> bool:
        """Whether it may leave out more than a few patients."""
        return bool(self.where or self.unless or self.search)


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
    key: str = ""
    """The secret of its marks. Format 1 has none."""
    migrated: bool = False
    """Whether it may hold cases of format 1, whose content is unknown."""
    untidy: bool = False
    """Whether unused parts of the file may hold what was erased, until it is compacted."""
    draft: str = ""
    """For an unfinished build, a hash of its table and options."""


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
