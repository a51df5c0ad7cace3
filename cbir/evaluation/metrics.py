"""The metrics, on all patients and on resamples of them.

A withheld label or a refused image is wrong; in κ, as wrong as can be.
"""

from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np

from cbir.evaluation.predictions import Prediction, by_patient
from indexer.density import Scale
from storage.arrays import Doubles

RESAMPLES = 1000
CONFIDENCE_BINS = 10


@dataclass(frozen=True)
class Estimate:
    """A figure and its 95% interval, from a bootstrap over patients."""

    value: float
    low: float
    high: float

    @classmethod
    def of(cls, values: Doubles) -> Self:
        """From its value on all patients, followed by those on the resamples."""
        return cls(float(values[0]), *np.percentile(values[1:], [2.5, 97.5]).tolist())


@dataclass(frozen=True)
class Bin:
    """One point of the reliability curve."""

    confidence: float
    accuracy: float
    count: int


def figures(k: int) -> list[tuple[str, str, str]]:
    """Each metric's name, what people are told it is, and its format."""
    return [
        ("accuracy", "accuracy", ".1%"),
        ("kappa", "linear κ", ".3f"),
        ("patient_accuracy", "accuracy for a patient", ".1%"),
        ("patient_kappa", "linear κ for a patient", ".3f"),
        ("precision_at_k", f"precision@{k}", ".3f"),
        ("mean_average_precision", "mAP", ".3f"),
    ]


def bootstrap(predictions: Sequence[Prediction], scale: Scale) -> dict[str, Doubles]:
    """Each metric on all patients, then on each resample. Two calls on the same patients draw the same resamples."""
    grouped: dict[str, list[Prediction]] = defaultdict(list)
    for prediction in predictions:
        grouped[prediction.patient or prediction.id].append(prediction)
    groups = grouped.values()
    images = _resampled(np.array([confusion(group, scale) for group in groups]))
    patients = _resampled(np.array([confusion(by_patient(group, scale), scale) for group in groups]))
    retrieval = _resampled(np.array([np.sum([_retrieval(one) for one in group], axis=0) for group in groups]))
    return {
        "accuracy": _accuracy(images),
        "kappa": _kappa(images),
        "patient_accuracy": _accuracy(patients),
        "patient_kappa": _kappa(patients),
        "precision_at_k": retrieval[:, 1] / retrieval[:, 0],
        "mean_average_precision": retrieval[:, 2] / retrieval[:, 0],
    }


def confusion(predictions: Sequence[Prediction], scale: Scale) -> tuple[tuple[int, ...], ...]:
    counts = Counter((one.truth, one.density) for one in predictions)
    return tuple(tuple(counts[truth, answer] for answer in (*scale, None)) for truth in scale)


def reliability(predictions: Sequence[Prediction]) -> tuple[Bin, ...]:
    bins: dict[int, list[tuple[float, bool]]] = defaultdict(list)
    for one in predictions:
        if one.probabilities and one.density:
            confidence = one.probabilities[one.density]
            bins[min(int(confidence * CONFIDENCE_BINS), CONFIDENCE_BINS - 1)].append(
                (confidence, one.density == one.truth)
            )
    means = ((np.mean(members, axis=0), len(members)) for _, members in sorted(bins.items()))
    return tuple(Bin(float(confidence), float(accuracy), count) for (confidence, accuracy), count in means)


def calibration_error(curve: Sequence[Bin]) -> float:
    total = sum(point.count for point in curve)
    return sum(abs(point.confidence - point.accuracy) * point.count / total for point in curve)


def _retrieval(prediction: Prediction) -> tuple[float, float, float]:
    return 1, sum(prediction.hits) / max(len(prediction.hits), 1), prediction.average_precision


def _resampled(counts: Doubles) -> Doubles:
    """The sum over all patients, then the sums over each resample of them."""
    random, patients = np.random.default_rng(0), len(counts)
    draws = (np.bincount(random.integers(patients, size=patients), minlength=patients) for _ in range(RESAMPLES))
    return np.array([counts.sum(axis=0), *(np.tensordot(draw, counts, 1) for draw in draws)], float)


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
