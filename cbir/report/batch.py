"""Any number of results, boiled down in bounded memory, with those that need a look on top."""

from bisect import insort
from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass, replace

from cbir.query.results import Result

DETAILED = 40  # images shown in full: each adds up to a quarter of a megabyte to the page
LISTED = 5000  # rows of the summary; a browser labours over more, and --csv has them all
CONCERNS = ("refused", "unfamiliar", "uncertain", "ok")


@dataclass(frozen=True)
class Entry:
    number: int
    """The result's place in the batch, from 1."""
    concern: str
    result: Result


@dataclass(frozen=True)
class Batch:
    concerns: Counter[str]
    densities: Counter[str]
    listed: list[Entry]
    detailed: list[Entry]
    views: Counter[str]
    """The concerns of exams' single images."""


def concern(result: Result) -> str:
    return "uncertain" if result.uncertain else result.status


def gather(results: Iterable[Result]) -> Batch:
    batch = Batch(Counter(), Counter(), [], [], Counter())
    for number, result in enumerate(results, 1):
        entry = Entry(number, concern(result), result)
        batch.concerns[entry.concern] += 1
        batch.views.update(map(concern, result.views))
        if result.density:
            batch.densities[result.density] += 1
        insort(batch.listed, replace(entry, result=_light(result)), key=_urgency)
        del batch.listed[LISTED:]
        if result.status != "refused":
            insort(batch.detailed, entry, key=_urgency)
            while sum(len(one.result.views) or 1 for one in batch.detailed[:-1]) >= DETAILED:
                batch.detailed.pop()
    return batch


def _urgency(entry: Entry) -> tuple[int, float, int]:
    """By concern, and then the least sure first. An exam is as urgent as the worst of its views."""
    results = entry.result, *entry.result.views
    surest = (max(one.probabilities.values()) if one.probabilities else 0 for one in results)
    return *min(zip((CONCERNS.index(concern(one)) for one in results), surest, strict=True)), entry.number


def _light(result: Result) -> Result:
    views = tuple(map(_light, result.views))
    return replace(result, neighbours=result.neighbours[:1], views=views, evidence=None)
