"""Results as a self-contained page, and as a notebook's output."""

from collections.abc import Iterable
from pathlib import Path

from cbir.query.filters import in_words
from cbir.query.inputs import PathLike
from cbir.query.output import output_file
from cbir.query.results import Result
from cbir.report.batch import Batch, gather
from cbir.report.portraits import Album
from cbir.report.rendering import write_page


def write_report(results: Result | Iterable[Result], path: PathLike, *, note: str = "") -> None:
    """Write one page that works offline and prints well. `note` is shown under its title.

    cbir.write_report(index.query_many("new", pictures=True), "report.html")
    """
    with output_file(Path(path)) as file:
        batch = gather([results] if isinstance(results, Result) else results)
        write_page(file, "report.html", batch=batch, note=note, asked=_asked(batch), album=Album())


def _asked(batch: Batch) -> list[dict[str, object]]:
    """Each distinct question among the results that are shown in full."""
    found: list[dict[str, object]] = []
    for result in (one for entry in batch.detailed for one in entry.result.views or [entry.result]):
        if evidence := result.evidence:
            asked: dict[str, object] = {"index": evidence.index, "generation": evidence.generation}
            asked |= {"method": evidence.fit.settings.method, **in_words(evidence.only)}
            asked |= {"without": "each query's own patient" * evidence.without_own_patient}
            found += [] if asked in found else [asked]
    return found
