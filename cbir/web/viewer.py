"""The viewer: one page, and the pieces of HTML that its script asks for."""

from pathlib import Path
from typing import Annotated

from fastapi import APIRouter, HTTPException, Query, Request, Response
from fastapi.responses import HTMLResponse
from pydantic import Field

from cbir.query.inputs import as_filter
from cbir.query.metadata import reading_order
from cbir.query.results import Result
from cbir.report.portraits import portraits
from cbir.report.rendering import TEMPLATES, environment
from cbir.web.schemas import CaseSearch, ImageSearch, Selection
from cbir.web.service import Service
from indexer.jobs.current import load_settings
from storage.reader import CASE_KEYS

HERE = Path(__file__).parent
STATIC = {path.name: path for path in (TEMPLATES / "shared.css", *(HERE / "static").iterdir())}
MEDIA_TYPES = {".css": "text/css", ".js": "text/javascript", ".svg": "image/svg+xml"}

PAGE_SIZE = 48  # cases: fills rows of 2, 3, 4, 6 or 8
MAX_CHOICES = 12  # a key with more values than this is typed, not picked
MAX_MENUS = 4  # of metadata: more would crowd the toolbar


class Browse(Selection):
    density: str = ""
    page: int = Field(1, ge=1, lt=2**32)


def viewer_routes(service: Service) -> APIRouter:
    index, routes = service.index, APIRouter(include_in_schema=False)

    @routes.get("/")
    def home() -> Response:
        info = service.info()
        return _html("viewer.html", info=info, menus=_menus(service), limit_mb=service.uploads.limit_mb)

    @routes.get("/static/{name}")
    def static(name: str) -> Response:
        if name not in STATIC:
            raise HTTPException(404)
        return Response(STATIC[name].read_bytes(), media_type=MEDIA_TYPES.get(STATIC[name].suffix))

    @routes.post("/view/query")
    async def query(request: Request, search: Annotated[ImageSearch, Query()]) -> Response:
        return await service.query(request, search, _results, pictures=True)

    @routes.get("/view/similar")
    def similar(search: Annotated[CaseSearch, Query()]) -> Response:
        return _results([service.similar(search)], "Reference case")

    @routes.get("/view/cases")
    def cases(browse: Annotated[Browse, Query()]) -> Response:
        only = as_filter(browse.conditions() | ({"density": [browse.density]} if browse.density else {}), ())
        with index.store.reading() as reader:
            index.querier.check_filter(reader, only)
            rows = reader.matching(only, offset=(browse.page - 1) * PAGE_SIZE, limit=PAGE_SIZE + 1).tolist()
            shown = portraits(reader, rows[:PAGE_SIZE], load_settings(index.store, reader).kind)
        more = len(rows) > PAGE_SIZE
        return _html("cases.html", info=service.info(), browse=browse, portraits=shown.values(), more=more)

    return routes


def _menus(service: Service) -> dict[str, list[str]]:
    """The keys that divide the collection into a few groups, with their values."""
    info = service.info()
    choices = {"source": [source for source in info.sources if source]}
    with service.index.store.reading() as reader:
        keys = sorted((key for key in info.keys if key not in CASE_KEYS), key=reading_order)
        choices |= {key: reader.values(key, MAX_CHOICES + 1) for key in keys}
    return dict([item for item in choices.items() if 1 < len(item[1]) <= MAX_CHOICES][:MAX_MENUS])


def _results(results: list[Result], label: str = "Query") -> Response:
    return _html("results.html", results=results, label=label)


def _html(template: str, **values: object) -> Response:
    return HTMLResponse(environment(HERE / "templates").get_template(template).render(values, album=None))
