"""The small fitted tables: networks of one hidden layer, which `tests.benchmarks.refit_anatomy` writes."""

import json
from dataclasses import dataclass
from functools import cache
from pathlib import Path

import numpy as np

from indexer.anatomy.geometry import Field

TABLES = Path(__file__).with_name("tables")


@dataclass(frozen=True)
class Network:
    weights: Field
    """One row for each hidden unit, one column for each feature."""
    biases: Field
    output: Field
    offset: Field

    def log_odds(self, features: Field) -> Field:
        """One value for each column of `features`."""
        hidden = self.weights @ features
        hidden += self.biases[:, None]
        return self.output @ np.maximum(hidden, 0, out=hidden) + self.offset


@cache
def fitted(name: str) -> Network:
    table = json.loads((TABLES / f"{name}.json").read_text(encoding="utf-8"))
    return Network(**{part: np.array(values, np.float32) for part, values in table.items()})
