"""A study's quality check: its distributions, how well a woman's views agree, and which images need a look."""

import heapq
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from statistics import StatisticsError, correlation, fmean, median

from cbir.measuring.exams import mean_of
from cbir.measuring.journal import Journal
from cbir.measuring.measurements import Measurement

SUSPECTS = 24  # images, each of which is decoded again
LISTED_REFUSALS = 5  # names for each reason
OUTLIER_POINTS = 12  # percent density, from the exam's other views: three times their usual difference
OUTLIER_AREA = 0.35  # share by which the breast's area differs from theirs


@dataclass(frozen=True, order=True)
class Suspect:
    urgency: float
    """1 or more for an outlier."""
    place: int
    why: str
    measurement: Measurement = field(compare=False)


@dataclass(frozen=True)
class Agreement:
    """Pairs of percent densities that should be alike."""

    pairs: list[tuple[float, float]] = field(default_factory=list)

    def add(self, one: Sequence[Measurement], other: Sequence[Measurement]) -> None:
        first, second = (mean_of(view.percent_density for view in views) for views in (one, other))
        if first is not None and second is not None:
            self.pairs.append((first, second))

    @property
    def correlation(self) -> float | None:
        try:
            return correlation([one for one, _ in self.pairs], [other for _, other in self.pairs])
        except StatisticsError:
            return None

    @property
    def mean_difference(self) -> float:
        return fmean(one - other for one, other in self.pairs)

    @property
    def cells(self) -> Counter[tuple[int, int]]:
        """How many pairs lie at each whole percent, which bounds the size of a chart."""
        return Counter((round(one), round(other)) for one, other in self.pairs)


@dataclass
class Quality:
    images: int = 0
    exams: int = 0
    uncertain: int = 0
    grades: Counter[str] = field(default_factory=Counter)
    percents: list[float] = field(default_factory=list)
    areas: list[float] = field(default_factory=list)
    sides: Agreement = field(default_factory=Agreement)
    """Left against right."""
    views: Agreement = field(default_factory=Agreement)
    """CC against MLO."""
    reasons: Counter[str] = field(default_factory=Counter)
    refused: dict[str, list[str]] = field(default_factory=dict)
    """The first few images that were refused for each reason."""
    suspects: list[Suspect] = field(default_factory=list)


def check_quality(journal: Journal, groups: Sequence[Sequence[int]]) -> Quality:
    """`groups` has the places of each exam's images, where exams can be told."""
    quality = Quality(len(journal), len(groups))
    for one in (reading.measurement for reading in journal):
        if one.density and one.percent_density is not None:
            quality.grades[one.density] += 1
            quality.uncertain += bool(one.uncertain)
            quality.percents.append(one.percent_density)
            quality.areas += [one.breast_area_cm2] if one.breast_area_cm2 else []
        elif reason := one.reason:
            quality.reasons[reason] += 1
            if quality.reasons[reason] <= LISTED_REFUSALS:
                quality.refused.setdefault(reason, []).append(one.image)

    def suspects() -> Iterator[Suspect]:
        for places in groups or ([place] for place in range(len(journal))):
            exam = {place: one for place in places if (one := journal[place].measurement).status == "ok"}
            _add_pairs(quality, list(exam.values()))
            for place, one in exam.items():
                urgency, why = max(_doubts(one, [other for other in exam.values() if other is not one]))
                yield Suspect(urgency, place, why, one)

    quality.suspects = heapq.nlargest(SUSPECTS, suspects())
    return quality


def _add_pairs(quality: Quality, exam: Sequence[Measurement]) -> None:
    def having(side: str | None, view: str | None) -> list[Measurement]:
        return [one for one in exam if (one.laterality, one.view) == (side, view)]

    for view in dict.fromkeys(one.view for one in exam):
        quality.sides.add(having("L", view), having("R", view))
    for side in dict.fromkeys(one.laterality for one in exam):
        quality.views.add(having(side, "CC"), having(side, "MLO"))


def _doubts(one: Measurement, others: Sequence[Measurement]) -> Iterator[tuple[float, str]]:
    surest = max((one.probabilities or {}).values())
    yield 1 - surest, f"its likeliest grade has {surest:.0%}"
    percents = [other.percent_density for other in others if other.percent_density is not None]
    if percents and one.percent_density is not None:
        yield (
            abs(one.percent_density - median(percents)) / OUTLIER_POINTS,
            f"her other views have {median(percents):.0f}%",
        )
    areas = [other.breast_area_cm2 for other in others if other.breast_area_cm2]
    if areas and (area := one.breast_area_cm2):
        yield abs(area / median(areas) - 1) / OUTLIER_AREA, f"{area:.0f} cm², and her other views {median(areas):.0f}"
