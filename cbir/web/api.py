"""The JSON API."""

from typing import Annotated

from fastapi import APIRouter, HTTPException, Query, Request, Response
from fastapi.responses import JSONResponse

from cbir.index import Case, Rendition
from cbir.query.info import Info
from cbir.query.results import Result
from cbir.web.schemas import UPLOAD, Answer, CaseSearch, Decision, ImageSearch, Measurements, Page, Problem, Upload
from cbir.web.service import Service


def api_routes(service: Service) -> APIRouter:
    routes = APIRouter(prefix="/api", responses={"4XX": {"model": Problem}, 503: {"model": Problem}})

    @routes.post(
        "/query",
        response_model=Answer,
        responses={422: {"model": Answer, "description": "The image was refused; see its reason."}},
        openapi_extra=UPLOAD,
    )
    async def query(request: Request, search: Annotated[ImageSearch, Query()]) -> Response:
        """The density and nearest cases of one image, or of several as an exam."""
        return await service.query(request, search, _answer, pictures=False)

    @routes.post("/measure", response_model=Measurements, openapi_extra=UPLOAD)
    async def measure(request: Request, upload: Annotated[Upload, Query()]) -> Response:
        """The built-in density of each image. It needs no index."""
        return await service.measure(
            request, upload, lambda rows: JSONResponse([row.to_dict() for row in rows]), pictures=False
        )

    @routes.get("/similar", response_model=Answer)
    def similar(search: Annotated[CaseSearch, Query()]) -> Response:
        """Search from a reference case."""
        return _answer([service.similar(search)])

    @routes.get("/cases")
    def cases(page: Annotated[Page, Query()]) -> list[Case]:
        """The reference cases, in the order in which they were indexed."""
        return service.index.cases(page.where, search=page.search, offset=page.offset, limit=page.limit)

    @routes.get("/picture", response_class=Response, responses={200: {"content": {"image/png": {}, "image/jpeg": {}}}})
    def picture(id: str, rendition: Annotated[Rendition, Query(alias="as")] = "lossless") -> Response:
        """A case's picture, masked to the breast, or the transparent drawing of its anatomy."""
        if not (image := service.index.picture(id, rendition)):
            raise HTTPException(404, f"the index has no picture of a case {id}")
        return Response(image.content, media_type=image.media_type)

    @routes.get("/info")
    def info() -> Info:
        """What `cbir info --json` prints, with the folder's name for its path."""
        return service.info()

    def labels(decision: Decision) -> dict[str, int]:
        """Correct labels, or undo corrections. They are on disk when the answer comes."""
        if decision.undo and decision.labels:
            raise HTTPException(400, "send either labels or undo")
        index = service.index
        return {"labelled": index.label(decision.undo, undo=True) if decision.undo else index.label(decision.labels)}

    if service.review:
        routes.post("/labels")(labels)
    return routes


def _answer(results: list[Result]) -> Response:
    if len(results) > 1:
        raise HTTPException(400, f"the images' headers name {len(results)} exams; send one at a time")
    return JSONResponse(results[0].to_dict(), 422 if results[0].status == "refused" else 200)
