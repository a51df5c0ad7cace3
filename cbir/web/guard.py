"""Who may ask: this machine's own pages and programs, or whoever holds the token."""

import re
import secrets
from dataclasses import dataclass

from starlette.datastructures import MutableHeaders
from starlette.requests import Request
from starlette.responses import Response
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from cbir.web.exposure import is_loopback
from cbir.web.pages import page
from cbir.web.problems import problem

HEADERS = {
    "Content-Security-Policy": (
        "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self' data: blob:; connect-src 'self'; "
        "base-uri 'none'; form-action 'none'; frame-ancestors 'none'"
    ),
    "Cache-Control": "no-store",  # patients' pictures stay out of the browser's cache on disk
    "Cross-Origin-Resource-Policy": "same-origin",
    "Referrer-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
}
_PUBLIC = re.compile(r"/static/[\w.]+|/openapi\.json")  # the program's own files, with nothing of the index
_HOST = re.compile(r"(?:\[(?P<six>[^]]+)\]|(?P<name>[^:]+))(?::\d+)?")


@dataclass(frozen=True)
class Guard:
    """ASGI middleware. It answers before any of a request's body is read."""

    app: ASGIApp
    token: str | None

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        async def send_with_headers(message: Message) -> None:
            if message["type"] == "http.response.start":
                MutableHeaders(scope=message).update(HEADERS)
            await send(message)

        instead = self._intercept(Request(scope)) if scope["type"] == "http" else None
        await (instead or self.app)(scope, receive, send_with_headers)

    def _intercept(self, request: Request) -> Response | None:
        host = request.headers.get("host", "")
        if request.headers.get("origin") not in (None, f"http://{host}", f"https://{host}"):
            return problem(403, "the request comes from another site's page; use the viewer, or a program")
        if self.token:
            return _ask_for_token(request, self.token)
        # Against DNS rebinding: another site's name may resolve to 127.0.0.1, but it still shows in the Host header.
        if not (named := _HOST.fullmatch(host)) or not is_loopback(named["six"] or named["name"]):
            return problem(403, "the Host is not this machine; use localhost, or serve with a token")
        return None


def _ask_for_token(request: Request, token: str) -> Response | None:
    """Programs and the viewer's script send it with each request. A cookie would reach every port of this host."""
    path, (scheme, _, given) = request.scope["path"], request.headers.get("authorization", "").partition(" ")
    if scheme.lower() != "bearer":
        given = request.query_params.get("token", "") if path == "/" else ""
    if _PUBLIC.fullmatch(path) or secrets.compare_digest(given.encode(errors="replace"), token.encode()):
        return None
    if path == "/" or "text/html" in request.headers.get("accept", ""):
        response: Response = page("viewer.html" if path == "/" else "locked.html", 401)
    else:
        response = problem(401, "this server needs its token: send Authorization: Bearer TOKEN")
    response.headers["WWW-Authenticate"] = "Bearer"
    return response
