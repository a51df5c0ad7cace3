"""What would put one woman on both sides of an evaluation."""

from collections import defaultdict
from collections.abc import Iterator

from cbir.evaluation.cohort import Cohort
from indexer.collection.collection import Collection
from indexer.errors import CollectionError
from indexer.jobs import copies
from indexer.jobs.arrivals import exposure_marks
from indexer.model.fit import Fit
from storage.names import Name
from storage.reader import Reader
from storage.records import Case
from storage.store import Store

MOST_IMAGES = 16  # of a woman, on average; a column with larger groups is a category
LEAST_WOMEN = 5
AGREEING = 0.8  # share of women whose images all have one label; groups of strangers agree less than half as often


def check_patients(cohort: Cohort, collection: Collection, *, named: bool) -> None:
    """Refuse patients that are missing, or that another column shows to be split. `named`: the user chose them."""
    column = None if named else _likely_patients(cohort, collection)
    why = "one patient on both sides of a split inflates every figure"
    if column:
        raise CollectionError(
            f'{collection.table}: the column "{column}" looks like the patient; '
            f"name it or the right one with --patient-column, since {why}"
        )
    if nameless := [case.id for case in cohort.cases if case.density and not case.patient]:
        raise CollectionError(
            f"{collection.table}: {len(nameless)} images have no patient, such as {nameless[0]}; "
            f"add a patient column, since {why}"
        )


def _likely_patients(cohort: Cohort, collection: Collection) -> str | None:
    """A column that joins most images into small groups, across their supposed patients, and with one label each."""
    rows = {collection.prefixed(name): label.cells for name, label in collection.labels.items()}
    labelled = [case for case in cohort.cases if case.density]
    for place, header in collection.other_columns.items():
        groups: dict[str, list[Case]] = defaultdict(list)
        for case in labelled:
            groups[rows[case.id][place]].append(case)
        joined = [one for cell, one in groups.items() if cell and len({case.patient or case.id for case in one}) > 1]
        images, agreeing = sum(map(len, joined)), sum(len({case.density for case in one}) == 1 for one in joined)
        small = len(labelled) / 3 <= images <= MOST_IMAGES * len(joined)
        if small and len(joined) >= LEAST_WOMEN and agreeing >= AGREEING * len(joined):
            return header
    return None


def held_by(store: Store, reader: Reader, fit: Fit, cohort: Cohort, source: str | None) -> Iterator[bool]:
    """For each case, whether the index holds its id, its patient or its image, however that was saved."""
    vectors, digests = fit.model.encode(cohort.examples.descriptors).vectors, set(reader.column("digest").values())
    for case, described, vector in zip(cohort.cases, cohort.described, vectors, strict=True):
        header = Name(source, described.header.patient or "")
        yield bool(
            case.digest in digests
            or reader.rows_of("id", [case.id])
            or (case.patient and reader.rows_of("patient", [case.patient]))
            or (header.text and not header.is_code and reader.patients_called([header]))
            or reader.marked(exposure_marks(reader.key, described.content, None))
            or copies.showing(
                reader, copies.candidates(store, reader, vector, fit.model), described.fingerprint, fit.settings.kind
            )
        )
