"""All the studies of a PACS in a range of days, even where it stops a search early without saying so."""

from contextlib import suppress
from datetime import date, timedelta
from typing import NamedTuple

from indexer.reading.dicomweb import Match, Server, value_of

SMALLEST_CAP = 20  # results; no server is set to stop at fewer
FIELDS = ("StudyDate", "PatientID", "ModalitiesInStudy")


class Study(NamedTuple):
    day: str
    """As 20240301; empty if it has no valid date."""
    uid: str
    patient: str
    may_have_mammograms: bool


def find_studies(server: Server, patient: str, since: str, until: str) -> set[Study]:
    """An empty argument sets no limit.

    The modality is not sent as a key: Orthanc applies that after the page's limit, and the later pages are lost.
    """

    def search(since: str, until: str) -> set[Study]:
        keys = {"PatientID": patient, "StudyDate": f"{since}-{until}" if since or until else ""}
        return set(map(_study, server.studies({key: value for key, value in keys.items() if value}, FIELDS)))

    def completed(found: set[Study], since: str, until: str) -> set[Study]:
        """If the days before, on and after the median show a study that the whole range did not, that was cut short."""
        days = sorted(one.day for one in found if one.day and since <= one.day <= (until or one.day))
        if len(days) < SMALLEST_CAP or (since and since == until):
            return found
        middle = days[len(days) // 2]
        ranges = (since, _moved(middle, -1)), (middle, middle), (_moved(middle, 1), until)
        parts = {(first, last): search(first, last) for first, last in ranges if first <= (last or first)}
        if all(part <= found for part in parts.values()):
            return found
        return found.union(*(completed(part, *days) for days, part in parts.items()))

    return completed(search(since, until), since, until)


def _study(match: Match) -> Study:
    day = ""
    with suppress(ValueError):
        stated = date.fromisoformat(value_of(match, "StudyDate").replace(".", ""))
        day = f"{stated:%Y%m%d}" if 1000 < stated.year < 9999 else ""
    modalities = value_of(match, "ModalitiesInStudy")
    return Study(day, value_of(match, "StudyInstanceUID"), value_of(match, "PatientID"), "MG" in (modalities or "MG"))


def _moved(day: str, days: int) -> str:
    return f"{date.fromisoformat(day) + timedelta(days):%Y%m%d}"
