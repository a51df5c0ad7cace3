"""The fitted model: arrays only, so that it is safe to open and outlives scikit-learn versions."""

import io
from collections.abc import Sequence
from dataclasses import dataclass, fields
from typing import Any, Self

import numpy as np

from indexer.model.basis import Basis, Metric, Scaling
from indexer.model.examples import Ints
from indexer.model.familiarity import Gauge, Trust
from indexer.model.nnls import Doubles
from indexer.model.svm import Calibration, Svm
from storage.records import Floats

BATCH = 64  # descriptors; keeps the working arrays inside the processor's cache
DENSITY_WEIGHT = 0.5  # in a search vector, against 1 for the encoding, which stays dominant within a class
FOREIGN_ODDS = 1.6  # times chance: how probable an end of the scale must be, to label a foreign image with it


@dataclass(frozen=True)
class Encoded:
    """What the model makes of some descriptors, a row for each."""

    encodings: Floats
    vectors: Floats
    """What FAISS searches."""
    margins: Doubles
    """The SVM's; no columns if the model has none."""


@dataclass(frozen=True)
class Opinion:
    """What the model thinks of one image, before it becomes a label."""

    margins: Doubles
    trust: Trust


@dataclass(frozen=True)
class Judgement:
    familiar: bool
    probabilities: Doubles | None = None
    """None if the label is withheld, or the model has no SVM."""

    @property
    def rank(self) -> int | None:
        """The label is the most probable class, so the two never disagree."""
        return None if self.probabilities is None else int(self.probabilities.argmax())


@dataclass(frozen=True)
class Model:
    scaling: Scaling
    basis: Basis
    metric: Metric
    """For the SVM."""
    search: Metric
    """For FAISS."""
    tissue: Gauge
    scanner: Gauge
    svm: Svm | None = None
    calibration: Calibration | None = None
    exam_calibration: Calibration | None = None
    """For the mean margins of several views, which are less noisy than one view's."""

    def encode(self, descriptors: Floats) -> Encoded:
        """Each row's answer is the same, to the last bit, alone or in any batch."""
        batches = [self._encode(descriptors[start : start + BATCH]) for start in range(0, len(descriptors), BATCH)]
        return Encoded(*map(np.concatenate, zip(*batches, strict=True)))

    def _encode(self, descriptors: Floats) -> tuple[Floats, Floats, Doubles]:
        encodings = self.basis.encode(self.scaling(descriptors))
        outputs = self.svm.margins(self.metric(encodings)) if self.svm else np.empty((len(encodings), 0))
        margins, tight_margins = np.hsplit(outputs, 2)
        vectors = np.hstack([self.search(encodings), DENSITY_WEIGHT * np.tanh(tight_margins)])
        return encodings, vectors.astype(np.float32), margins

    def opinions(self, descriptors: Floats, encoded: Encoded) -> list[Opinion]:
        trusts: Ints = np.maximum(self.tissue.trust(descriptors), self.scanner.trust(descriptors))
        return [Opinion(margins, Trust(trust)) for margins, trust in zip(encoded.margins, trusts, strict=True)]

    def judge(self, views: Sequence[Opinion]) -> Judgement:
        """Label an image, or an exam from those of its views that are not strange.

        Another scanner shifts the boundaries between classes, but seldom across the whole scale. So a
        foreign image is labelled only when it lies clearly at one end.
        """
        usable = [view for view in views if view.trust != Trust.STRANGE]
        calibration = self.calibration if len(usable) == 1 else self.exam_calibration
        if not usable or calibration is None:
            return Judgement(bool(usable))
        (probabilities,) = calibration.probabilities(np.mean([view.margins for view in usable], axis=0)[None])
        if 2 * sum(view.trust == Trust.FOREIGN for view in usable) > len(usable):
            known = probabilities[np.isfinite(calibration.intercepts)]
            if max(known[0], known[-1]) < max(FOREIGN_ODDS / len(known), known.max()):
                return Judgement(False)
        return Judgement(True, probabilities)

    def to_bytes(self) -> bytes:
        """An .npz file whose arrays are named `part.field`."""
        parts = {name: part for name in _PARTS if (part := getattr(self, name))}
        arrays: dict[str, Any] = {
            f"{name}.{field.name}": value
            for name, part in parts.items()
            for field in fields(part)
            if (value := getattr(part, field.name)) is not None
        }
        np.savez(file := io.BytesIO(), **arrays)
        return file.getvalue()

    @classmethod
    def from_bytes(cls, data: bytes) -> Self:
        found: dict[str, dict[str, Any]] = {}
        with np.load(io.BytesIO(data), allow_pickle=False) as arrays:
            for key, array in arrays.items():
                name, field = key.split(".")
                found.setdefault(name, {})[field] = array if array.ndim else array.item()
        return cls(**{name: _PARTS[name](**values) for name, values in found.items()})


_PARTS: dict[str, Any] = {
    "scaling": Scaling,
    "basis": Basis,
    "metric": Metric,
    "search": Metric,
    "tissue": Gauge,
    "scanner": Gauge,
    "svm": Svm,
    "calibration": Calibration,
    "exam_calibration": Calibration,
}
