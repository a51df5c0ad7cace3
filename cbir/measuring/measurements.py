"""The density of one image."""

from collections.abc import Mapping
from dataclasses import asdict, dataclass
from typing import Any, Literal

from cbir.query.results import Status


@dataclass(frozen=True)
class IndexLabel:
    """What an index makes of an image or an exam. The fields are those of a `Result`."""

    status: Status
    reason: str | None = None
    density: str | None = None
    probabilities: Mapping[str, float] | None = None
    score: float | None = None
    uncertain: bool | None = None


@dataclass(frozen=True)
class Measurement:
    """One image's density. A refused image has the reason, and its patient and study if they could be read."""

    image: str
    status: Literal["ok", "refused"]
    reason: str | None = None
    density: str | None = None
    """The BI-RADS grade, a to d."""
    probabilities: Mapping[str, float] | None = None
    score: float | None = None
    """The expected grade, from 0 for a to 3 for d."""
    uncertain: bool | None = None
    """Whether no grade reaches 60%."""
    percent_density: float | None = None
    breast_area_cm2: float | None = None
    dense_area_cm2: float | None = None
    """Both leave out the muscle, and are None without a pixel size."""
    view: str | None = None
    """The header's, else the network's."""
    laterality: str | None = None
    """The header's, else the file name's."""
    patient: str | None = None
    study: str | None = None
    study_date: str | None = None
    index_label: IndexLabel | None = None
    """Only if an index was given."""

    def to_dict(self) -> dict[str, Any]:
        """What `cbir measure --json` prints."""
        return with_index_label(asdict(self))


def with_index_label(fields: dict[str, Any]) -> dict[str, Any]:
    """The label's fields join the others, as index_density and so on."""
    label = fields.pop("index_label") or {}
    return fields | {f"index_{name}": value for name, value in label.items()}
