"""The one way from a descriptor to an answer."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from cbir.query.results import Neighbour, Result
from indexer.density import Scale
from indexer.model.model import Model, Opinion
from storage.records import Hit

UNFAMILIAR = (
    "too unlike the reference collection for a label to be trusted; "
    "if it is a mammogram, add labelled cases from its scanner and rebuild"
)


def label_result(image: str, model: Model, scale: Scale, views: Sequence[Opinion]) -> Result:
    """The label of one image, or of an exam's views together."""
    judgement = model.judge(views)
    if not judgement.familiar:
        return Result(image, "unfamiliar", UNFAMILIAR)
    if judgement.probabilities is None or judgement.rank is None:
        return Result(image, "ok")
    by_class = dict(zip(scale, judgement.probabilities.tolist(), strict=True))
    score = float(judgement.probabilities @ np.arange(len(scale)))
    return Result(image, "ok", None, scale[judgement.rank], by_class, round(score, 6))


def neighbours(hits: Sequence[Hit], digest: str) -> tuple[Neighbour, ...]:
    found = (
        Neighbour(case.id, case.patient, case.density, round(hit.distance, 6), case.metadata, case.digest == digest)
        for hit in hits
        for case in [hit.case]
    )
    return tuple(sorted(found, key=lambda neighbour: not neighbour.same_image))


def pooled(exam: Result, views: Sequence[Result]) -> Result:
    """Complete an exam's verdict with its views' mean percent density and their nearest cases."""
    everyone = sorted((one for view in views for one in view.neighbours), key=lambda one: one.distance)
    nearest: dict[str, Neighbour] = {}
    for neighbour in everyone:
        nearest.setdefault(neighbour.id, neighbour)
    percents = [view.percent_density for view in views if view.percent_density is not None]
    return replace(
        exam,
        percent_density=round(float(np.mean(percents)), 1) if percents else None,
        neighbours=tuple(nearest.values())[: max(len(view.neighbours) for view in views)],
        views=tuple(views),
    )
