"""What the API takes and returns, as OpenAPI describes it."""

from collections import defaultdict
from typing import Annotated, Any

from pydantic import AfterValidator, BaseModel, Field

from cbir.query.results import Neighbour, Status
from indexer.settings import InputKind

MAX_CASES = 1000  # in one answer, which is made in memory


def _check_condition(condition: str) -> str:
    if not all(part.strip() for part in condition.partition("=")):
        raise ValueError("write it as KEY=VALUE, such as view=MLO")
    return condition


class Selection(BaseModel, extra="forbid"):
    where: list[Annotated[str, AfterValidator(_check_condition)]] = Field(
        [], max_length=100, description="KEY=VALUE: only cases with this metadata or density. Repeatable."
    )

    def conditions(self) -> dict[str, list[str]]:
        conditions = defaultdict(list)
        for key, _, value in (condition.partition("=") for condition in self.where):
            conditions[key].append(value.strip())
        return conditions


class Page(Selection):
    offset: int = Field(0, ge=0, lt=2**62)
    limit: int = Field(100, ge=1, le=MAX_CASES)


class Search(Selection):
    k: int | None = Field(None, ge=1, le=MAX_CASES, description="How many neighbours; ten by default.")
    exclude_patient: list[str] = Field([], description="No case of this patient. Repeatable.")


class CaseSearch(Search):
    id: str = Field(description="The reference case to search from.")


class ImageSearch(Search):
    name: str = Field("upload", min_length=1, description="What the answer calls a raw body. Not a path.")
    exam: bool = Field(False, description="Answer as an exam even for one image.")
    kind: InputKind = Field("auto", description="What the images are; auto looks for a breast outline.")
    pixel_size: float | None = Field(None, description="Millimetres to a pixel, where a file does not say.")


class Answer(BaseModel):
    """A line of `cbir query --json`."""

    image: str
    status: Status
    reason: str | None
    density: str | None
    probabilities: dict[str, float] | None
    score: float | None
    percent_density: float | None
    birads: str | None = Field(description="The built-in grade, a to d; null for an ROI.")
    uncertain: bool | None
    neighbours: list[Neighbour]
    views: list["Answer"] = Field([], description="Only for an exam.")


class Problem(BaseModel):
    reason: str


_FILE = {"type": "string", "format": "binary"}
_FORM = {"type": "object", "properties": {"file": {"type": "array", "items": _FILE}}}
UPLOAD: dict[str, Any] = {
    "requestBody": {
        "required": True,
        "content": {"multipart/form-data": {"schema": _FORM}, "application/octet-stream": {"schema": _FILE}},
    }
}
