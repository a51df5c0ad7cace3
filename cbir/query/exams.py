"""Which images are views of one exam."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from cbir.query.inputs import Named
from indexer.collection.folder import printable, without_suffix
from indexer.descriptors.likeness import Fingerprint, alike
from indexer.errors import CollectionError
from indexer.reading.vocabulary import stem_of
from storage.names import Name

MAX_VIEWS = 16  # of an exam that nothing but a folder holds together; a screening exam has four


@dataclass(frozen=True, slots=True)
class ExamImage:
    """What tells which exam an image is of."""

    study: str | None
    patient: str | None
    file: Named
    content: str | None = None
    """None if it was refused."""
    fingerprint: Fingerprint | None = None


@dataclass(frozen=True, slots=True)
class _Exam:
    study: str | None = None
    patient: str | None = None
    """Her canonical name."""
    folder: Path | None = None
    stem: str | None = None
    """What its files' names share, where a folder holds several exams."""


def group_exams(images: Sequence[ExamImage]) -> dict[str, list[int]]:
    """Each exam's name and the places of its images. Two women are never one exam, and a copy is no further view.

    DICOM is grouped by study and patient, and other files by the patient in their names. What is left is grouped by
    folder, and the files that were named one by one are a single exam, unless their names tell several apart.
    """
    groups: dict[_Exam, list[int]] = defaultdict(list)
    for place, (image, exam) in enumerate(zip(images, _exams(images), strict=True)):
        views = [images[at] for at in groups[exam][-4 * MAX_VIEWS :] if images[at].content]
        if image.content:
            if any(image.content == one.content or alike(image.fingerprint, one.fingerprint) for one in views):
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


def _exams(images: Sequence[ExamImage]) -> list[_Exam]:
    stated = list(map(_stated, images))
    women: dict[str | None, set[str]] = defaultdict(set)  # of each study; under None, of the files named one by one
    for image, exam in zip(images, stated, strict=True):
        if exam.patient and (exam.study or not image.file.folder):
            women[exam.study].add(exam.patient)
    exams, nearby = [], defaultdict[Path | None, set[_Exam]](set)
    for image, exam in zip(images, stated, strict=True):
        if (exam.study or not image.file.folder) and len(women[exam.study]) <= 1:
            exam = _Exam(exam.study)
        exams.append(exam)
        if image.content:
            nearby[image.file.folder].add(exam)
    # A refused file that says nothing of itself goes with its neighbours, if they are all of one exam.
    for place, (image, exam) in enumerate(zip(images, stated, strict=True)):
        if not image.content and not exam.study and not exam.patient and len(nearby[image.file.folder]) == 1:
            (exams[place],) = nearby[image.file.folder]
    return _split_by_name(images, exams)


def _split_by_name(images: Sequence[ExamImage], exams: list[_Exam]) -> list[_Exam]:
    """Files such as w1_LCC, w1_RCC, w2_LCC and w2_RCC are two exams: two stems or more come with several views."""
    stems = [
        None if exam.study or exam.patient or image.patient else stem_of(without_suffix(image.file.id))
        for image, exam in zip(images, exams, strict=True)
    ]
    shared = Counter(
        exam for (exam, stem), files in Counter(zip(exams, stems, strict=True)).items() if stem and files > 1
    )
    return [replace(exam, stem=stem) if shared[exam] > 1 else exam for exam, stem in zip(exams, stems, strict=True)]


def _stated(image: ExamImage) -> _Exam:
    folder = None if image.study or image.patient else image.file.folder
    return _Exam(image.study, image.patient and Name(None, image.patient).canonical, folder)


def _title(exam: _Exam) -> str:
    if exam.study:
        return f"study {exam.study}"
    if exam.patient:
        return f"patient {exam.patient}" if Name(None, exam.patient).is_code else "patient"
    if exam.stem:
        return printable(str(Path(exam.folder or "", exam.stem)))
    return printable(str(exam.folder)) if exam.folder else "exam"
