"""The command that starts the viewer and the API."""

import gc
from typing import Annotated

from typer import Option

import cbir
from cbir.cli import options as o
from cbir.cli.terminal import say

USUAL_GC_THRESHOLD = 700  # Python's own; short commands raise it, but a server must not hoard garbage


def serve(
    index: o.IndexPath,
    host: Annotated[str, Option(metavar="ADDRESS", help="Any but loopback needs a token.")] = "127.0.0.1",
    port: Annotated[int, Option(metavar="N", help="0 takes any free port.")] = 8000,
    token: Annotated[str | None, Option(metavar="SECRET", envvar="CBIR_TOKEN", help="What clients must send.")] = None,
    max_upload: Annotated[int, Option(metavar="MB", help="The largest upload.")] = 256,
) -> None:
    """Start a web viewer and a JSON API for an index.

    It is read-only, keeps no uploads, and follows changes to the index without a restart.

    \b
    Example:
      cbir serve --index mias.cbir
      curl -F file=@new.dcm 'http://127.0.0.1:8000/api/query?k=5'
    """

    def announce(url: str) -> None:
        say(f"Viewer: {url}", bold=True)
        say("The API is described at /openapi.json. Press Ctrl-C to stop.", err=True)

    gc.set_threshold(USUAL_GC_THRESHOLD)
    cbir.serve(index, host=host, port=port, token=token, max_upload_mb=max_upload, ready=announce)
