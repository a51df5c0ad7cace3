"""What an image becomes as a case, in an index and in an evaluation alike."""

from indexer.collection.labels import Label
from indexer.collection.published import patient_of
from indexer.pipeline import Described
from indexer.reading.mammogram import Header
from storage.names import Name
from storage.records import Case


def listed_name(label: Label | None, source: str | None) -> Name | None:
    """What an image's row calls its patient."""
    return Name(source, label.patient) if label and label.patient else None


def own_name(image_id: str, header: Header | None, source: str | None) -> Name | None:
    """What its header calls her, or else its file's name."""
    text = patient_of(header.patient if header else None, image_id)
    return Name(source, text) if text else None


def new_case(
    case_id: str, patient: str | None, label: Label | None, source: str | None, described: Described | None
) -> Case:
    """`described` is None for an image that was refused."""
    density, metadata = label.density if label else None, metadata_of(described.header if described else None, label)
    measured = (described.percent_density, described.digest) if described else ()
    return Case(case_id, patient, density, metadata, source, *measured)


def metadata_of(header: Header | None, label: Label | None) -> dict[str, str]:
    """The table speaks first, then the DICOM header."""
    tags = {key: value for key in ("study", "view", "laterality") if (value := getattr(header, key, None))}
    return tags | dict(label.metadata if label else {})
