"""The JSON API."""

from typing import Annotated, Literal

from fastapi import APIRouter, HTTPException, Query, Request, Response
from fastapi.responses import JSONResponse

from cbir.query.info import Info
from cbir.query.results import Result
from cbir.web.schemas import UPLOAD, Answer, CaseSearch, ImageSearch, Page, Problem
from cbir.web.service import Service
from indexer.anatomy.picture import Picture
from indexer.drawing import gallery
from indexer.jobs.current import load_settings
from storage.records import Case

RENDITIONS = {"lossless": gallery.lossless, "thumbnail": gallery.thumbnail, "overlay": gallery.anatomy}


def api_routes(service: Service) -> APIRouter:
    index = service.index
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

    @routes.get("/similar", response_model=Answer)
    def similar(search: Annotated[CaseSearch, Query()]) -> Response:
        """Search from a reference case."""
        return _answer([service.similar(search)])

    @routes.get("/cases")
    def cases(page: Annotated[Page, Query()]) -> list[Case]:
        """The reference cases, in the order in which they were indexed."""
        return index.cases(page.conditions(), offset=page.offset, limit=page.limit)

    @routes.get("/picture", response_class=Response, responses={200: {"content": {"image/png": {}, "image/jpeg": {}}}})
    def picture(
        id: str,
        rendition: Annotated[Literal["lossless", "thumbnail", "overlay"], Query(alias="as")] = "lossless",
    ) -> Response:
        """A case's picture, masked to the breast, or the transparent drawing of its anatomy."""
        with index.store.reading() as reader:
            png = next(map(reader.picture, reader.rows_of("id", [id])), None)
            kind = load_settings(index.store, reader).kind
        if not png:
            raise HTTPException(404, f"the index has no picture of a case {id}")
        image = RENDITIONS[rendition](Picture.from_png(png, kind))
        return Response(image.content, media_type=image.media_type)

    @routes.get("/info")
    def info() -> Info:
        """What `cbir info --json` prints, with the folder's name for its path."""
        return service.info()

    return routes


def _answer(results: list[Result]) -> Response:
    if len(results) > 1:
        raise HTTPException(400, f"the images' headers name {len(results)} exams; send one at a time")
    return JSONResponse(results[0].to_dict(), 422 if results[0].status == "refused" else 200)
