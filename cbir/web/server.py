"""Start the server."""

import ipaddress
import os
import socket
from collections.abc import Callable
from contextlib import nullcontext, suppress
from importlib.util import find_spec
from typing import TYPE_CHECKING
from urllib.parse import urlencode

from cbir.errors import CbirError, MissingExtraError, OptionError
from cbir.index import Index
from cbir.query.inputs import PathLike

if TYPE_CHECKING:
    import uvicorn

MAX_UPLOAD_MB = 256  # holds four uncompressed views from the largest detectors
MIN_TOKEN = 16  # characters: too many to guess over a network
GRACE_SECONDS = 5  # for the requests that are under way at Ctrl-C


def serve(
    index: Index | PathLike,
    *,
    host: str = "127.0.0.1",
    port: int = 8000,
    token: str | None = None,
    max_upload_mb: int = MAX_UPLOAD_MB,
    ready: Callable[[str], object] = lambda url: None,
) -> None:
    """Serve the viewer and the JSON API until Ctrl-C. `ready` is called with the viewer's address.

    Port 0 takes any free one. A `host` that is not loopback needs a `token`, which clients must then send.
    """
    if not all(map(find_spec, ("fastapi", "python_multipart", "uvicorn"))):
        raise MissingExtraError("serve")
    check_exposure(host, token)
    if not 0 <= port < 2**16 or max_upload_mb < 1:
        raise OptionError("give a port from 0 to 65535, and an upload limit of 1 MB or more")
    with nullcontext(index) if isinstance(index, Index) else Index.open(index) as opened:
        server = make_server(opened, token, max_upload_mb)
        with listen(host, port) as listener, suppress(KeyboardInterrupt):
            ready(address(listener, token))
            server.run([listener])


def check_exposure(host: str, token: str | None) -> None:
    if not is_loopback(host) and len(token or "") < MIN_TOKEN:
        raise OptionError(
            f"{host}: other machines could see the cases; "
            f"give a secret of {MIN_TOKEN} characters or more in CBIR_TOKEN or --token"
        )


def is_loopback(host: str) -> bool:
    """No name but localhost counts, as another could resolve to anything."""
    try:
        return ipaddress.ip_address(host).is_loopback
    except ValueError:
        return host.lower() == "localhost"


def make_server(index: Index, token: str | None, max_upload_mb: int) -> "uvicorn.Server":
    import uvicorn

    from cbir.web.app import create_app

    config = uvicorn.Config(
        create_app(index, token, max_upload_mb),
        log_config=None,
        access_log=False,  # addresses hold case ids and file names
        server_header=False,
        ws="none",
        timeout_graceful_shutdown=GRACE_SECONDS,
    )
    return uvicorn.Server(config)


def listen(host: str, port: int) -> socket.socket:
    try:
        listener = socket.create_server((host, port), family=socket.AF_INET6 if ":" in host else socket.AF_INET)
    except OSError as error:
        reason = os.strerror(error.errno) if error.errno and error.errno > 0 else "unknown host"
        raise CbirError(f"{host}:{port}: cannot listen ({reason}); give another --port or --host") from None
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, True)  # or each answer waits 40 ms for an ACK
    return listener


def address(listener: socket.socket, token: str | None) -> str:
    host, port = listener.getsockname()[:2]
    host = socket.gethostname() if ipaddress.ip_address(host).is_unspecified else host
    query = f"?{urlencode({'token': token})}" if token else ""
    return f"http://{f'[{host}]' if ':' in host else host}:{port}/{query}"
