"""The mammograms on a PACS, as those in a folder."""

import os
import re
from collections import Counter
from collections.abc import Iterable, Iterator
from contextlib import suppress
from datetime import date
from pathlib import Path
from urllib.parse import unquote, urlsplit

from indexer.collection.folder import ImageFile
from indexer.collection.studies import Study, find_studies
from indexer.errors import CollectionError, ImageError, OptionError, PacsError
from indexer.reading.dicomweb import Instance, Match, Server, value_of
from indexer.reading.quiet import no_logs, no_warnings
from indexer.reading.vocabulary import without_placeholder
from indexer.workers.progress import Progress, no_progress

TIMEOUT = 60.0  # seconds; an archive may have to fetch an image from slow storage
KIND = ("SOPClassUID", "Modality", "NumberOfFrames")
_UID = re.compile(r"\w[\w.-]*", re.ASCII)  # wider than the standard's, and safe in an address


class Pacs:
    """A DICOMweb server's mammograms: those from `since` to `until`, both included, and of `patients` if given.

    cbir.measure(cbir.Pacs("http://localhost:8042/dicom-web", since="2024-01-01"))
    """

    def __init__(
        self,
        address: str,
        *,
        since: date | str | None = None,
        until: date | str | None = None,
        patients: str | Iterable[str] | None = None,
        timeout: float = TIMEOUT,
    ) -> None:
        self.server = _server(address, timeout)
        self._days = first, last = _day("since", since), _day("until", until)
        named = [patients] if isinstance(patients, str) else patients
        self._patients = None if named is None else {str(one).strip() for one in named}
        if last and first > last:
            raise OptionError(f"since is {since}, which is after until; swap them")
        if self._patients and not all(self._patients):
            raise OptionError("a patient's ID is empty; leave it out")

    def __str__(self) -> str:
        return self.server.address

    def with_filter(self) -> str:
        """Patients are counted and not named, as an ID may be a name."""
        limits = {"since": self._days[0], "until": self._days[1], "patients:": len(self._patients or ())}
        return " ".join([str(self), *(f"{name} {value}" for name, value in limits.items() if value)])

    def find_images(self, progress: Progress = no_progress) -> list[ImageFile]:
        """The instances of modality MG, by study date. An id is the SOP Instance UID."""
        self.server.check()
        studies = {study.uid: study for study in sorted(self._studies())}.values()  # two patients may share a UID
        found: list[Instance] = []
        for done, study in enumerate(studies, 1):
            instances = self._instances(self._checked(study.uid), without_placeholder(study.patient))
            found += sorted(set(instances), key=lambda one: one.uid)
            progress("Searching the PACS", done, len(studies))
        if not found:
            narrowed = " for these dates and patients" * (any(self._days) or self._patients is not None)
            raise CollectionError(f"{self}: has no mammograms{narrowed}")
        uses, paths = Counter(one.uid for one in found), (f"{one.study}/{one.series}/{one.uid}" for one in found)
        return [
            ImageFile(one.uid if uses[one.uid] == 1 else path, Path(path), one)
            for one, path in zip(found, paths, strict=True)
        ]

    def _studies(self) -> Iterator[Study]:
        """The filters are applied here too, as a server may ignore one.

        It would read * and ? in an ID as wildcards, and Orthanc decodes no escapes, so only plain IDs are sent.
        """
        asked = self._patients if self._patients is not None and all(map(_UID.fullmatch, self._patients)) else [""]
        for study in {study for patient in asked for study in find_studies(self.server, patient, *self._days)}:
            since, until = self._days
            in_time = not (since or until) or (study.day and since <= study.day <= (until or study.day))
            if in_time and study.may_have_mammograms and (self._patients is None or study.patient in self._patients):
                yield study

    def _instances(self, study: str, patient: str | None) -> Iterator[Instance]:
        for match in self.server.instances(study, {"Modality": "MG"}, ["SeriesInstanceUID", *KIND]):
            if value_of(match, "Modality") in ("MG", ""):
                series, uid = (self._checked(value_of(match, tag)) for tag in ("SeriesInstanceUID", "SOPInstanceUID"))
                yield Instance(self.server, study, series, uid, patient, _refusal(match))

    def _checked(self, uid: str) -> str:
        if not _UID.fullmatch(uid):
            raise PacsError(f"{self}: lists a study or an image with a missing or malformed UID; mend that on the PACS")
        return uid


def locate(images: str | os.PathLike[str] | Pacs) -> Path | Pacs:
    if isinstance(images, str) and is_address(images):
        return Pacs(images)
    return images if isinstance(images, Pacs) else Path(images)


def is_address(text: str) -> bool:
    return text.lower().startswith(("http://", "https://"))


def _server(address: str, timeout: float) -> Server:
    """A login is taken out of the address, which results and messages show."""
    try:
        parts = urlsplit(address.strip())
        valid = is_address(address.strip()) and parts.hostname and parts.port != 0
    except ValueError:
        valid = False
    if not valid or parts.query or parts.fragment:
        raise OptionError(
            "a PACS's address is like http://HOST:8042/dicom-web; filter with --since, --until and --patient"
        )
    login = (unquote(parts.username), unquote(parts.password or "")) if parts.username else None
    path = parts.path.rstrip("/").removesuffix("/studies")
    return Server(f"{parts.scheme}://{parts.netloc.rpartition('@')[2]}{path}", timeout, login)


def _day(name: str, given: date | str | None) -> str:
    try:
        day = date.fromisoformat(given.strip()) if isinstance(given, str) else given
    except ValueError:
        raise OptionError(f"{name} is {given!r}; write a date as year, month and day: 2024-03-01") from None
    return f"{day:%Y%m%d}" if day else ""


def _refusal(match: Match) -> str | None:
    """Raw images and tomosynthesis are most of an archive's bytes, and a search already tells them."""
    from pydicom import Dataset

    from indexer.reading.dicom.refusals import check_kind

    with no_logs(), no_warnings():
        tags = Dataset()
        for keyword in KIND:
            with suppress(ValueError):
                setattr(tags, keyword, value_of(match, keyword) or None)
        try:
            check_kind(tags)
        except ImageError as error:
            return str(error)
    return None
