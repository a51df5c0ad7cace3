"""What the API takes and returns, as OpenAPI describes it."""

from dataclasses import fields
from types import GenericAlias
from typing import Any, get_type_hints

from pydantic import BaseModel, Field, create_model

from cbir.index import InputKind
from cbir.measuring.measurements import Measurement
from cbir.query.results import Result

MAX_CASES = 1000  # in one answer, which is made in memory


class Selection(BaseModel, extra="forbid"):
    where: list[str] = Field([], max_length=100, description="KEY=VALUE or KEY!=VALUE, of metadata or density.")


class Page(Selection):
    search: str = Field("", description="Part of an id, or a patient.")
    offset: int = Field(0, ge=0, lt=2**62)
    limit: int = Field(100, ge=1, le=MAX_CASES)


class Search(Selection):
    k: int | None = Field(None, ge=1, le=MAX_CASES, description="How many neighbours; ten by default.")
    exclude_patient: list[str] = Field([], description="No case of this patient. Repeatable.")
    exclude_own_patient: bool = Field(False, description="No case of the query's own patient.")

    def keywords(self) -> dict[str, Any]:
        return self.model_dump(include={"k", "where", "exclude_own_patient"}) | {
            "exclude_patients": self.exclude_patient
        }


class CaseSearch(Search):
    id: str = Field(description="The reference case to search from.")


class Upload(BaseModel, extra="forbid"):
    name: str = Field("upload", min_length=1, description="What the answer calls a raw body. Not a path.")
    pixel_size: float | None = Field(None, description="Millimetres to a pixel, where a file does not say.")


class ImageSearch(Search, Upload):
    exam: bool = Field(False, description="Answer as an exam even for one image.")
    kind: InputKind = Field("auto", description="What the images are; auto looks for a breast outline.")


class Decision(BaseModel, extra="forbid"):
    labels: dict[str, str] = Field({}, max_length=MAX_CASES, description="The density of each id.")
    undo: list[str] = Field([], max_length=MAX_CASES, description="Or the ids that go back to the table's label.")


class Problem(BaseModel):
    reason: str


def _schema(name: str, record: Any, hidden: tuple[str, ...], **changed: Any) -> Any:
    """A record's `to_dict`, from the fields that the library gives it."""
    hints = get_type_hints(record)
    own: dict[str, Any] = {one.name: (hints[one.name], ...) for one in fields(record) if one.name not in hidden}
    return create_model(name, __doc__=record.__doc__, __module__=__name__, **own | changed)


Answer = _schema(
    "Answer", Result, ("evidence",), views=("list[Answer]", []), case=(get_type_hints(Result)["case"], None)
)
Measurements = GenericAlias(list, _schema("Measurement", Measurement, ("index_label", "picture")))

_FILE = {"type": "string", "format": "binary"}
_FORM = {"type": "object", "properties": {"file": {"type": "array", "items": _FILE}}}
UPLOAD: dict[str, Any] = {
    "requestBody": {
        "required": True,
        "content": {"multipart/form-data": {"schema": _FORM}, "application/octet-stream": {"schema": _FILE}},
    }
}
