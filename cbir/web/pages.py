"""The viewer's templates, as responses."""

from pathlib import Path
from typing import Any

from starlette.responses import HTMLResponse

from cbir.report.portraits import Album
from cbir.report.rendering import environment

HERE = Path(__file__).parent


def page(template: str, status: int = 200, **values: Any) -> HTMLResponse:
    text = environment(HERE / "templates").get_template(template).render(values, album=Album(), medium="viewer")
    return HTMLResponse(text.encode(errors="backslashreplace"), status)
