"""Which images are views of one exam."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from cbir.query.inputs import Named
from indexer.collection.folder import printable
from indexer.collection.published import patient_of
from indexer.errors import CollectionError, ImageError
from indexer.jobs.copies import alike
from indexer.pipeline import Described
from storage.names import Name

MAX_VIEWS = 16  # of an exam that nothing but a folder holds together; a screening exam has four


@dataclass(frozen=True)
class _Exam:
    study: str | None = None
    patient: str | None = None
    """Her canonical name."""
    folder: Path | None = None


def group_views(images: Sequence[Named], outcomes: Sequence[Described | ImageError]) -> dict[str, list[int]]:
    """Each exam's name and the places of its images. Two women are never one exam, and a copy is no further view.

    DICOM is grouped by study and patient, and other files by the patient in their names. What is left is grouped by
    folder, and the files that were named one by one are a single exam.
    """
    groups: dict[_Exam, list[int]] = defaultdict(list)
    for place, exam in enumerate(_exams(images, outcomes)):
        views = [one for at in groups[exam][-4 * MAX_VIEWS :] if isinstance(one := outcomes[at], Described)]
        if isinstance(view := outcomes[place], Described):
            if any(view.content == one.content or alike(view.fingerprint, one.fingerprint) for one in views):
                continue
            if not exam.study and not exam.patient and len(views) >= MAX_VIEWS:
                raise CollectionError(
                    f"{_title(exam)}: over {MAX_VIEWS} images and no DICOM study to group them by; "
                    "give each exam a folder"
                )
        groups[exam].append(place)
    named, titles = {}, Counter[str]()
    for exam, places in groups.items():
        titles[title := _title(exam)] += 1
        named[title if titles[title] == 1 else f"{title} ({titles[title]})"] = places
    return named


def _exams(images: Sequence[Named], outcomes: Sequence[Described | ImageError]) -> list[_Exam]:
    stated = [_stated(image, outcome) for image, outcome in zip(images, outcomes, strict=True)]
    women: dict[str | None, set[str]] = defaultdict(set)  # of each study; under None, of the files named one by one
    for image, exam in zip(images, stated, strict=True):
        if exam.patient and (exam.study or not image.folder):
            women[exam.study].add(exam.patient)
    exams, nearby = [], defaultdict[Path | None, set[_Exam]](set)
    for image, outcome, exam in zip(images, outcomes, stated, strict=True):
        if (exam.study or not image.folder) and len(women[exam.study]) <= 1:
            exam = _Exam(exam.study)
        exams.append(exam)
        if isinstance(outcome, Described):
            nearby[image.folder].add(exam)
    # A refused file that says nothing of itself goes with its neighbours, if they are all of one exam.
    for place, (image, outcome, exam) in enumerate(zip(images, outcomes, stated, strict=True)):
        if isinstance(outcome, ImageError) and not exam.study and not exam.patient and len(nearby[image.folder]) == 1:
            (exams[place],) = nearby[image.folder]
    return exams


def _stated(image: Named, outcome: Described | ImageError) -> _Exam:
    header = outcome.header if isinstance(outcome, Described) else outcome
    patient = patient_of(header.patient, image.id)
    return _Exam(
        header.study, patient and Name(None, patient).canonical, None if header.study or patient else image.folder
    )


def _title(exam: _Exam) -> str:
    if exam.study:
        return f"study {exam.study}"
    if exam.patient:
        return f"patient {exam.patient}" if Name(None, exam.patient).is_code else "patient"
    return printable(str(exam.folder)) if exam.folder else "exam"
