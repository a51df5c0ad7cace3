"""Every failure is answered with a status and `{"reason": ...}`."""

from collections.abc import Mapping
from pathlib import Path

from fastapi import FastAPI, Request
from fastapi.exceptions import RequestValidationError
from fastapi.responses import JSONResponse
from starlette.exceptions import HTTPException

from cbir.errors import CbirError, CollectionError, OptionError


def problem(status: int, reason: str, headers: Mapping[str, str] | None = None) -> JSONResponse:
    return JSONResponse({"reason": reason}, status, headers)


def answer_problems(app: FastAPI, folder: Path | None) -> None:
    @app.exception_handler(HTTPException)
    async def refused(_: Request, error: HTTPException) -> JSONResponse:
        return problem(error.status_code, error.detail, error.headers)

    @app.exception_handler(RequestValidationError)
    async def invalid(_: Request, error: RequestValidationError) -> JSONResponse:
        return problem(400, "; ".join(f"{one['loc'][:2][-1]}: {one['msg']}" for one in error.errors()))

    @app.exception_handler(CbirError)
    async def failed(_: Request, error: CbirError) -> JSONResponse:
        status = 400 if isinstance(error, OptionError) else 404 if isinstance(error, CollectionError) else 503
        reason = str(error).replace(str(folder), folder.name) if folder else str(error)  # hides the index's path
        return problem(status, reason)

    @app.exception_handler(Exception)
    async def broken(_: Request, __: Exception) -> JSONResponse:
        return problem(500, "the server failed; its terminal has the details")
