"""What became of each image, and of each patient, in an evaluation."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass

from cbir.query.results import Status
from indexer.density import Scale


@dataclass(frozen=True)
class Prediction:
    """What became of one labelled image in one repeat."""

    id: str
    patient: str | None
    truth: str
    status: Status
    density: str | None = None
    probabilities: dict[str, float] | None = None
    score: float | None = None
    patient_density: str | None = None
    """The answer from all of the patient's images."""
    hits: tuple[bool, ...] = ()
    """Whether each of the k nearest labelled cases has the true class."""
    average_precision: float = 0.0
    repeat: int = 0
    fold: int = 0
    patient_probabilities: dict[str, float] | None = None
    patient_score: float | None = None


def by_patient(predictions: Sequence[Prediction], scale: Scale) -> list[Prediction]:
    """One for each patient in each repeat. If her images' classes differ she has the densest, as in BI-RADS."""
    truths: dict[str, str] = {}
    turns: dict[tuple[str, int], list[Prediction]] = defaultdict(list)
    for one in predictions:
        name = one.patient or one.id
        truths[name] = max(truths.get(name, one.truth), one.truth, key=scale.index)
        turns[name, one.repeat].append(one)

    def pooled(name: str, images: list[Prediction]) -> Prediction:
        one = max(reversed(images), key=lambda one: (bool(one.patient_density), one.status != "refused"))
        status: Status = "ok" if one.patient_density else "refused" if one.status == "refused" else "unfamiliar"
        answer = one.patient_density, one.patient_probabilities, one.patient_score
        return Prediction(name, one.patient, truths[name], status, *answer, repeat=one.repeat, fold=one.fold)

    return [pooled(name, images) for (name, _), images in turns.items()]
