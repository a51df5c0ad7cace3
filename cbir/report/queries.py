"""Results as a self-contained page, and as a notebook's output."""

from collections.abc import Iterable
from pathlib import Path

from cbir.query.inputs import PathLike
from cbir.query.output import output_file
from cbir.query.results import Result
from cbir.report.batch import gather
from cbir.report.portraits import Album
from cbir.report.rendering import write_page


def write_report(results: Result | Iterable[Result], path: PathLike, *, note: str = "") -> None:
    """Write one page that works offline and prints well. `note` is shown under its title.

    cbir.write_report(index.query_many("new", pictures=True), "report.html")
    """
    with output_file(Path(path)) as file:
        batch = gather([results] if isinstance(results, Result) else results)
        write_page(file, "report.html", batch=batch, note=note, album=Album())
