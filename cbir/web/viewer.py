"""The viewer: one page that holds no data, and the parts of HTML that its script asks for."""

from typing import Annotated

from fastapi import APIRouter, HTTPException, Query, Request, Response
from pydantic import BaseModel, Field

from cbir.query.exams import MAX_VIEWS
from cbir.query.inputs import IMAGE_SUFFIXES
from cbir.query.metadata import reading_order
from cbir.query.results import Result
from cbir.report.rendering import TEMPLATES
from cbir.web.pages import HERE, page
from cbir.web.schemas import CaseSearch, ImageSearch, Selection, Upload
from cbir.web.service import Service

STATIC = {path.name: path for path in (TEMPLATES / "shared.css", *(HERE / "static").iterdir())}
MEDIA_TYPES = {".css": "text/css", ".js": "text/javascript", ".svg": "image/svg+xml"}

PAGE_SIZE = 48  # cases: fills rows of 2, 3, 4, 6 or 8
MAX_CHOICES = 12  # a key with more values than this is typed, not picked
MAX_MENUS = 4  # of metadata: more would crowd the toolbar
UNLABELLED = "unlabelled"


class Browse(Selection):
    search: str = ""
    density: str = ""
    page: int = Field(1, ge=1, lt=2**32)


class Queue(BaseModel, extra="forbid"):
    skip: int = Field(0, ge=0, lt=2**32)
    doubted: bool = True


def viewer_routes(service: Service) -> APIRouter:
    routes = APIRouter(include_in_schema=False)

    @routes.get("/")
    def home() -> Response:
        return page("viewer.html")

    @routes.get("/static/{name}")
    def static(name: str) -> Response:
        if name not in STATIC:
            raise HTTPException(404)
        return Response(STATIC[name].read_bytes(), media_type=MEDIA_TYPES.get(STATIC[name].suffix))

    @routes.get("/parts/frame")
    def frame() -> Response:
        info, menus = (service.info(), _menus(service)) if service.has_index else (None, {})
        limits = {"mb": service.uploads.limit_mb, "files": MAX_VIEWS, "suffixes": "|".join(sorted(IMAGE_SUFFIXES))}
        return page("frame.html", info=info, menus=menus, limits=limits, review=service.review)

    @routes.get("/parts/revision")
    def revision() -> str:
        return service.index.revision if service.has_index else ""

    @routes.post("/parts/query")
    async def query(request: Request, search: Annotated[ImageSearch, Query()]) -> Response:
        return await service.query(request, search, _results, pictures=True)

    @routes.post("/parts/measure")
    async def measure(request: Request, upload: Annotated[Upload, Query()]) -> Response:
        return await service.measure(request, upload, lambda rows: page("measured.html", rows=rows), pictures=True)

    @routes.get("/parts/similar")
    def similar(search: Annotated[CaseSearch, Query()]) -> Response:
        return _results([service.similar(search)], "Reference case")

    @routes.get("/parts/cases")
    def cases(browse: Annotated[Browse, Query()]) -> Response:
        index = service.index
        counts = index.count(browse.where, search=browse.search)
        total = counts.get(None if browse.density == UNLABELLED else browse.density, sum(counts.values()))
        tab = {UNLABELLED: [f"density!={one}" for one in counts if one]} | {
            one: [f"density={one}"] for one in counts if one
        }
        where, offset = [*browse.where, *tab.get(browse.density, [])], (browse.page - 1) * PAGE_SIZE
        shown = index.cases(where, search=browse.search, offset=offset, limit=PAGE_SIZE) if total else []
        pictured = [(case, index.picture(case.id, "thumbnail")) for case in shown]
        pages = -(-total // PAGE_SIZE)
        return page("cases.html", kind=service.info().kind, browse=browse, counts=counts, cases=pictured, pages=pages)

    @routes.get("/parts/review")
    def review(queue: Annotated[Queue, Query()]) -> Response:
        if not service.review:
            raise HTTPException(404, "this server is read-only; start it with --review")
        found = service.index.review(queue.skip, doubted=queue.doubted)
        pictures = {case.id: service.index.picture(case.id) for case in found.question.cases} if found.question else {}
        return page("review.html", review=found, queue=queue, pictures=pictures)

    return routes


def _menus(service: Service) -> dict[str, list[str]]:
    """The keys that divide the collection into a few groups, with their values."""
    info = service.info()
    choices = {key: service.index.values(key, MAX_CHOICES + 1) for key in sorted(info.keys, key=reading_order)}
    choices = {"source": [source for source in info.sources if source]} | {
        key: some for key, some in choices.items() if some
    }
    return dict([item for item in choices.items() if 1 < len(item[1]) <= MAX_CHOICES][:MAX_MENUS])


def _results(results: list[Result], label: str = "Query") -> Response:
    return page("results.html", results=results, label=label)
