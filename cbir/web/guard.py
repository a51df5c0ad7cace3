"""Who may ask: this machine's own pages and programs, or whoever holds the token."""

import hashlib
import re
import secrets
from dataclasses import dataclass

from starlette.datastructures import MutableHeaders
from starlette.requests import Request
from starlette.responses import RedirectResponse, Response
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from cbir.web.problems import problem
from cbir.web.server import is_loopback

HEADERS = {
    "Content-Security-Policy": (
        "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self' data:; connect-src 'self'; "
        "base-uri 'none'; form-action 'none'; frame-ancestors 'none'"
    ),
    "Cache-Control": "no-store",  # patients' pictures stay out of the browser's cache on disk
    "Cross-Origin-Resource-Policy": "same-origin",
    "Referrer-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
}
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
        # A page can point its own name at 127.0.0.1, but cannot hide that name.
        if not (named := _HOST.fullmatch(host)) or not is_loopback(named["six"] or named["name"]):
            return problem(403, "the Host is not this machine; use localhost, or serve with a token")
        return None


def _ask_for_token(request: Request, token: str) -> Response | None:
    """A program sends the token with each request. A browser brings it once, and gets a cookie."""
    proof = _proof(token)
    cookie = f"cbir-{request.scope['server'][1]}"  # a browser shares cookies between the ports of a host
    if request.scope["path"] == "/" and _same(_proof(request.query_params.get("token", "")), proof):
        response = RedirectResponse("./", 303)
        response.set_cookie(cookie, proof, httponly=True, samesite="lax")
        return response
    scheme, _, given = request.headers.get("authorization", "").partition(" ")
    if _same(_proof(given) if scheme.lower() == "bearer" else request.cookies.get(cookie, ""), proof):
        return None
    reason = "this server needs its token: send Authorization: Bearer TOKEN, or open /?token=TOKEN"
    return problem(401, reason, {"WWW-Authenticate": "Bearer"})


def _proof(token: str) -> str:
    return hashlib.sha256(token.encode(errors="replace")).hexdigest()


def _same(given: str, wanted: str) -> bool:
    return secrets.compare_digest(given.encode(), wanted.encode())
