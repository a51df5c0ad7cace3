"""A model, with what it is a model of."""

from dataclasses import dataclass

from indexer.model.model import Model
from indexer.settings import Settings


@dataclass(frozen=True)
class Fit:
    name: str
    """New with every fit."""
    settings: Settings
    model: Model
