"""The public sets that load as they are published. Each module holds one set's quirks."""

from collections.abc import Iterator, Sequence

from indexer.collection.published import bcdr, cbis_ddsm, cdd_cesm, ddsm, embed, inbreast, mias, rsna, vindr
from indexer.collection.published.quirks import Quirks
from indexer.collection.tables.columns import squeeze
from indexer.collection.tables.matching import Parts
from indexer.reading.vocabulary import laterality_named

SETS = tuple(module.QUIRKS for module in (mias, ddsm, cbis_ddsm, inbreast, vindr, rsna, cdd_cesm, embed, bcdr))


def recognised(header: Sequence[str]) -> Quirks | None:
    present = set(map(squeeze, header))
    return next((one for one in SETS if one.headers and one.headers <= present), None)


def patient_of(patient_id: str | None, path: str) -> str | None:
    """What a file calls its patient: its header's Patient ID, which may be a set's name of the image, else its path."""
    return next(filter(None, (one.patient_in(patient_id or path) for one in SETS)), patient_id)


def laterality_in(path: str) -> str | None:
    """The side that a file's name states, or else that of its own folder."""
    return next(filter(None, (one.laterality_in(path) for one in SETS)), None) or laterality_named(path)


def file_aliases(parts: Parts) -> Iterator[str]:
    return (alias for one in SETS for alias in one.file_aliases(parts))


def row_aliases(parts: Parts) -> list[str]:
    return [alias for one in SETS for alias in one.row_aliases(parts)] or [parts[-1]]


def is_spare(path: str) -> bool:
    return any(one.is_spare(path) for one in SETS)
