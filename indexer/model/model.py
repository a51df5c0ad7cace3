"""The fitted model: arrays only, so that it is safe to open and outlives scikit-learn versions."""

import io
from dataclasses import dataclass, fields
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from indexer.model.basis import Basis, Metric, Scaling
from indexer.model.examples import UNLABELLED, Ints
from indexer.model.familiarity import Familiarity
from indexer.model.nnls import Doubles
from indexer.model.svm import Calibration, Svm
from storage.records import Floats

BATCH = 128  # descriptors; keeps the kernel matrix inside the processor's cache


@dataclass(frozen=True)
class Encoded:
    """What the model makes of some descriptors, a row for each."""

    encodings: Floats
    vectors: Floats
    """What FAISS searches."""
    scores: Doubles
    """NaN if the model has no SVM."""
    strangeness: Doubles

    @property
    def familiar(self) -> NDArray[np.bool_]:
        return self.strangeness <= 1


@dataclass(frozen=True)
class Model:
    scaling: Scaling
    basis: Basis
    metric: Metric
    """For the SVM."""
    search: Metric
    """For FAISS, on the encoding followed by the class probabilities."""
    familiarity: Familiarity
    svm: Svm | None = None
    calibration: Calibration | None = None

    def encode(self, descriptors: Floats) -> Encoded:
        """Each row's answer is the same, to the last bit, alone or in any batch."""
        batches = [
            self._encode(descriptors[start : start + BATCH]) for start in range(0, len(descriptors), BATCH)
        ]
        return Encoded(*map(np.concatenate, zip(*batches, strict=True)))

    def _encode(self, descriptors: Floats) -> tuple[Floats, Floats, Doubles, Doubles]:
        encodings = self.basis.encode(self.scaling(descriptors))
        scores = self.svm.score(self.metric(encodings)) if self.svm else np.full(len(encodings), np.nan)
        vectors = self.search(encodings)
        if self.calibration:
            vectors = np.hstack([vectors, DENSITY_WEIGHT * self.calibration.probabilities(scores)])
        return encodings, vectors.astype(np.float32), scores, self.familiarity.strangeness(descriptors)

    def ranks(self, encoded: Encoded) -> Ints:
        """The most probable class of each row, so that label and probabilities never disagree.

        UNLABELLED where the label is withheld.
        """
        if self.calibration is None:
            return np.full(len(encoded.scores), UNLABELLED)
        return np.where(
            encoded.familiar, self.calibration.probabilities(encoded.scores).argmax(axis=1), UNLABELLED
        )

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


DENSITY_WEIGHT = 1.0
_PARTS: dict[str, Any] = {
    "scaling": Scaling,
    "basis": Basis,
    "metric": Metric,
    "search": Metric,
    "familiarity": Familiarity,
    "svm": Svm,
    "calibration": Calibration,
}
