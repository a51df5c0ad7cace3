"""Which images are views of one exam."""

from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path

from cbir.query.inputs import Named
from indexer.collection.folder import printable
from indexer.collection.labels import patient_from_name
from indexer.errors import CollectionError
from indexer.reading.mammogram import Header

MAX_VIEWS = 16  # of an exam that nothing but a folder holds together; a screening exam has four


def group_views(images: Sequence[Named], headers: Sequence[Header | None]) -> dict[str, list[int]]:
    """Each exam's name and the places of its images. A refused image has no header.

    DICOM is grouped by study. Other files that were named one by one are a single exam; those found in
    folders are grouped by the patient in their names, or else by folder.
    """
    exams = [_exam(image, header) for image, header in zip(images, headers, strict=True)]
    nearby: dict[Path | None, set[str | None]] = defaultdict(set)
    for image, header, exam in zip(images, headers, exams, strict=True):
        if header:
            nearby[image.folder].add(exam)
    groups: dict[str, list[int]] = defaultdict(list)
    for place, (image, header, exam) in enumerate(zip(images, headers, exams, strict=True)):
        if not exam and not header and len(nearby[image.folder]) == 1:
            (exam,) = nearby[image.folder]
        name = exam or (printable(str(image.folder)) if image.folder else "exam")
        groups[name].append(place)
        if not exam and sum(headers[view] is not None for view in groups[name][-MAX_VIEWS - 1 :]) > MAX_VIEWS:
            raise CollectionError(
                f"{name}: over {MAX_VIEWS} images and no DICOM study to group them by; give each exam a folder"
            )
    return groups


def _exam(image: Named, header: Header | None) -> str | None:
    if header and header.study:
        return f"study {header.study}"
    patient = (header and header.patient) or (image.folder and patient_from_name(image.id))
    return f"patient {patient}" if patient else None
