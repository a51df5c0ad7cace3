"""Figures from predictions. A withheld label or a refused image is wrong; in κ, as wrong as can be."""

from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any

import numpy as np

from cbir.evaluation.trial import Prediction as Prediction
from indexer.collection.summary import Summary
from indexer.density import Scale
from indexer.pipeline import Input, Recipe
from storage.arrays import Doubles

RESAMPLES = 1000
CONFIDENCE_BINS = 10


@dataclass(frozen=True)
class Estimate:
    """A figure and its 95% interval, from a bootstrap over patients."""

    value: float
    low: float
    high: float


@dataclass(frozen=True)
class Bin:
    """One point of the reliability curve."""

    confidence: float
    accuracy: float
    count: int


@dataclass(frozen=True)
class Evaluation:
    protocol: str
    classes: Scale
    images: int
    patients: int
    accuracy: Estimate
    kappa: Estimate
    """Linearly weighted."""
    patient_accuracy: Estimate
    patient_kappa: Estimate
    k: int
    precision_at_k: Estimate
    mean_average_precision: Estimate
    precision_by_rank: tuple[float, ...]
    calibration_error: float
    """The expected gap between confidence and accuracy, over ten bins; the mean of the repeats'."""
    reliability: tuple[Bin, ...]
    unfamiliar: float
    """The share of images whose label was withheld for that reason."""
    confusion: tuple[tuple[int, ...], ...]
    """A row for each true class, summed over repeats; the last column counts withheld labels."""
    predictions: tuple[Prediction, ...] = field(repr=False)
    summary: Summary = field(default_factory=Summary, repr=False)
    left_out: tuple[str, ...] = field(default=(), repr=False)
    """Images that were not scored, as the index holds them or their patient."""
    trained_on: tuple[str, ...] = field(default=(), repr=False)
    """Images of patients that the shipped network was trained on. Figures on them are optimistic."""
    inputs: Mapping[str, Input] = field(default_factory=dict, repr=False)
    recipe: Recipe = field(default_factory=Recipe, repr=False)
    """With `inputs`, lets a report show the worst mistakes."""
    table: Path | None = field(default=None, repr=False)

    def to_dict(self) -> dict[str, Any]:
        """What `cbir evaluate --json` prints: each estimate as NAME and NAME_interval."""
        plain: dict[str, Any] = {}
        for name, value in vars(self).items():
            if isinstance(value, Estimate):
                plain |= {name: value.value, f"{name}_interval": [value.low, value.high]}
            elif name not in ("predictions", "inputs", "recipe", "table"):
                plain[name] = value
        return plain | {"reliability": list(map(asdict, self.reliability)), "summary": asdict(self.summary)}


def score(predictions: Sequence[Prediction], scale: Scale, k: int, protocol: str) -> Evaluation:
    by_patient: dict[str, list[Prediction]] = defaultdict(list)
    for prediction in predictions:
        by_patient[prediction.patient or prediction.id].append(prediction)
    groups = list(by_patient.values())
    images = np.array([_confusion([(one.truth, one.density) for one in group], scale) for group in groups])
    patients = np.array([_confusion(_patient_answers(group, scale), scale) for group in groups])
    retrieval = np.array([np.sum([_retrieval(one) for one in group], axis=0) for group in groups])
    images, patients, retrieval = map(_resampled, (images, patients, retrieval))
    by_rank = np.array([one.hits + (False,) * (k - len(one.hits)) for one in predictions])
    repeats = {one.repeat for one in predictions}
    curves = [_reliability([one for one in predictions if one.repeat == repeat]) for repeat in repeats]
    return Evaluation(
        protocol=protocol,
        classes=scale,
        images=len({one.id for one in predictions}),
        patients=len(groups),
        accuracy=_estimate(_accuracy(images)),
        kappa=_estimate(_kappa(images)),
        patient_accuracy=_estimate(_accuracy(patients)),
        patient_kappa=_estimate(_kappa(patients)),
        k=k,
        precision_at_k=_estimate(retrieval[:, 1] / retrieval[:, 0]),
        mean_average_precision=_estimate(retrieval[:, 2] / retrieval[:, 0]),
        precision_by_rank=tuple(by_rank.mean(axis=0).tolist()),
        calibration_error=float(np.mean([_calibration_error(curve) for curve in curves])),
        reliability=_reliability(predictions),
        unfamiliar=sum(one.status == "unfamiliar" for one in predictions) / len(predictions),
        confusion=tuple(map(tuple, images[0].astype(int).tolist())),
        predictions=tuple(predictions),
    )


def _confusion(pairs: Sequence[tuple[str, str | None]], scale: Scale) -> list[list[int]]:
    counts = Counter(pairs)
    return [[counts[truth, answer] for answer in (*scale, None)] for truth in scale]


def _patient_answers(predictions: Sequence[Prediction], scale: Scale) -> list[tuple[str, str | None]]:
    """One pair for each repeat. A patient whose images differ has the densest of their classes, as in BI-RADS."""
    truth = max((one.truth for one in predictions), key=scale.index)
    answers = {one.repeat: None for one in predictions} | {
        one.repeat: one.patient_density for one in predictions if one.patient_density
    }
    return [(truth, answer) for answer in answers.values()]


def _retrieval(prediction: Prediction) -> tuple[float, float, float]:
    return 1, sum(prediction.hits) / max(len(prediction.hits), 1), prediction.average_precision


def _resampled(counts: Doubles) -> Doubles:
    """The sum over all patients, then the sums over each resample of them."""
    random, patients = np.random.default_rng(0), len(counts)
    draws = (np.bincount(random.integers(patients, size=patients), minlength=patients) for _ in range(RESAMPLES))
    return np.array([counts.sum(axis=0), *(np.tensordot(draw, counts, 1) for draw in draws)], float)


def _estimate(values: Doubles) -> Estimate:
    return Estimate(float(values[0]), *np.percentile(values[1:], [2.5, 97.5]).tolist())


def _accuracy(confusions: Doubles) -> Doubles:
    return np.trace(confusions, axis1=1, axis2=2) / confusions.sum(axis=(1, 2))


def _kappa(confusions: Doubles) -> Doubles:
    ranks = np.arange(confusions.shape[1])
    gaps = np.abs(ranks[:, None] - ranks)
    answered = confusions[:, :, :-1] + confusions[:, :, -1:] * np.eye(len(ranks))[gaps.argmax(axis=1)]
    chance = answered.sum(axis=2, keepdims=True) * answered.sum(axis=1, keepdims=True)
    expected = (chance * gaps).sum(axis=(1, 2)) / answered.sum(axis=(1, 2))
    observed = (answered * gaps).sum(axis=(1, 2))
    return 1 - np.divide(observed, expected, out=np.ones_like(expected), where=expected > 0)


def _reliability(predictions: Sequence[Prediction]) -> tuple[Bin, ...]:
    bins: dict[int, list[tuple[float, bool]]] = defaultdict(list)
    for one in predictions:
        if one.probabilities and one.density:
            confidence = one.probabilities[one.density]
            bins[min(int(confidence * CONFIDENCE_BINS), CONFIDENCE_BINS - 1)].append(
                (confidence, one.density == one.truth)
            )
    means = ((np.mean(members, axis=0), len(members)) for _, members in sorted(bins.items()))
    return tuple(Bin(float(confidence), float(accuracy), count) for (confidence, accuracy), count in means)


def _calibration_error(curve: Sequence[Bin]) -> float:
    total = sum(point.count for point in curve)
    return sum(abs(point.confidence - point.accuracy) * point.count / total for point in curve)
