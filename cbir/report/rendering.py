"""The templates, and what they may call. Everything that they are given is escaped."""

from datetime import datetime
from functools import cache
from pathlib import Path
from typing import IO

from jinja2 import Environment, FileSystemLoader, StrictUndefined

import cbir
from cbir.query.labelling import SURE
from cbir.query.metadata import reading_order
from cbir.report import batch, explanation
from indexer.density import CLASS_NAMES
from indexer.drawing import gallery
from indexer.drawing.overlay import COLOURS

TEMPLATES = Path(__file__).with_name("templates")


@cache
def environment(*folders: Path) -> Environment:
    """The shared templates, and those in `folders`."""
    templates = Environment(
        loader=FileSystemLoader([TEMPLATES, *folders]),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        auto_reload=False,
    )
    templates.filters |= {
        "percent": _percent,
        "fixed": _fixed,
        "grouped": "{:,}".format,
        "sentence": lambda text: f"{text[:1].upper()}{text[1:]}.",
        "in_order": lambda metadata: sorted(metadata.items(), key=lambda item: reading_order(item[0])),
    }
    templates.globals |= {
        "version": cbir.__version__,
        "now": lambda: f"{datetime.now().astimezone():%Y-%m-%d %H:%M %Z}",
        "medium": "report",  # or "viewer" or "notebook"
        "concern": batch.concern,
        "explain": explanation.explain,
        "gallery": gallery,
        "CLASS_NAMES": CLASS_NAMES,
        "COLOURS": COLOURS,
        "CONCERNS": batch.CONCERNS,
        "PICTURED": explanation.PICTURED,
        "SURE": SURE,
    }
    return templates


def write_page(file: IO[bytes], template: str, **values: object) -> None:
    for text in environment().get_template(template).generate(values):
        file.write(text.encode(errors="backslashreplace"))


def _percent(share: float, digits: int = 0) -> str:
    return f"{share:.{digits}%}"


def _fixed(number: float, digits: int = 2) -> str:
    return f"{number:.{digits}f}"
