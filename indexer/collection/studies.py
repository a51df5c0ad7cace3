"""All the studies of a PACS in a range of days, even where it stops a search early without saying so."""

import re
from contextlib import suppress
from datetime import date, timedelta
from typing import NamedTuple

from indexer.reading.dicomweb import Match, Server, value_of

SMALLEST_CAP = 20  # results; no server is set to stop at fewer
FIELDS = ("StudyDate", "StudyTime", "PatientID", "ModalitiesInStudy")

Range = tuple[str, str]
"""Both ends are included, and an empty one is open."""


class Study(NamedTuple):
    day: str
    """As 20240301; empty if it has no valid date."""
    uid: str
    patient: str
    may_have_mammograms: bool
    time: str
    """As 134500; empty if it has no valid time."""


def find_studies(server: Server, patient: str, since: str, until: str) -> set[Study]:
    """An empty argument sets no limit.

    The modality is not sent as a key: Orthanc applies that after the page's limit, and the later pages are lost.
    """

    def search(days: Range, times: Range = ("", "")) -> set[Study]:
        keys = {"PatientID": patient, "StudyDate": "-".join(days), "StudyTime": "-".join(times)}
        return set(map(_study, server.studies({key: one for key, one in keys.items() if one.strip("-")}, FIELDS)))

    def of_days(found: set[Study], since: str, until: str) -> set[Study]:
        """If the days before, on and after the median show a study that the whole range did not, that was cut short."""
        days = sorted(one.day for one in found if one.day and since <= one.day <= (until or one.day))
        if len(days) < SMALLEST_CAP:
            return found
        middle = days[len(days) // 2]
        day = of_one_day(found if since == until == middle else search((middle, middle)), middle, "", "")
        ranges = (since, _moved(middle, -1)), (_moved(middle, 1), until)
        parts = {(first, last): search((first, last)) for first, last in ranges if first <= (last or first)}
        if day.union(*parts.values()) <= found:
            return found
        return found.union(day, *(of_days(part, *days) for days, part in parts.items()))

    def of_one_day(found: set[Study], day: str, first: str, last: str) -> set[Study]:
        """Likewise, by the times before and after the median. The halves overlap, as a time may have a fraction."""
        times = sorted(one.time for one in found if first < one.time < (last or "24"))
        if len(found) < SMALLEST_CAP or not times:
            return found
        middle = times[len(times) // 2]
        parts = {half: search((day, day), half) for half in ((first, middle), (middle, last))}
        if all(part <= found for part in parts.values()):
            return found
        return found.union(*(of_one_day(part, day, *half) for half, part in parts.items()))

    return of_days(search((since, until)), since, until)


def _study(match: Match) -> Study:
    day = ""
    with suppress(ValueError):
        stated = date.fromisoformat(value_of(match, "StudyDate").replace(".", ""))
        day = f"{stated:%Y%m%d}" if 1000 < stated.year < 9999 else ""
    modalities = value_of(match, "ModalitiesInStudy")
    time = re.match(r"([0-9]{2}){1,3}", value_of(match, "StudyTime").replace(":", ""))
    uid, patient = value_of(match, "StudyInstanceUID"), value_of(match, "PatientID")
    return Study(day, uid, patient, "MG" in (modalities or "MG"), time[0].ljust(6, "0") if time else "")


def _moved(day: str, days: int) -> str:
    return f"{date.fromisoformat(day) + timedelta(days):%Y%m%d}"
