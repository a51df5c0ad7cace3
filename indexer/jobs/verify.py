"""Check SQLite, the model and FAISS against each other."""

from collections import deque
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass

import numpy as np

from indexer.jobs.current import damaged_cases, load_fit, load_settings
from indexer.jobs.redescribe import stored_pictures
from indexer.settings import PIPELINE
from indexer.workers.progress import Progress
from storage.checks import case_problems, snapshot_agrees, table_problems, tags_agree
from storage.errors import IndexBusyError, IndexDamagedError, IndexWriteError
from storage.reader import Reader
from storage.snapshot import Snapshot
from storage.store import Store

TOLERANCE = 1e-3  # another machine's BLAS rounds differently


@dataclass(frozen=True)
class Verdict:
    problems: tuple[str, ...]
    repairs: tuple[str, ...] = ()

    @property
    def sound(self) -> bool:
        return not self.problems


def verify(store: Store, progress: Progress) -> Verdict:
    """Nothing is written unless the SQLite file is sound; then a killed job's tidying is finished too."""
    try:
        with store.reading() as reader:
            settings = load_settings(store, reader)
            check_cases(store, reader)
            if problems := tuple(table_problems(reader)):
                raise store.database.damaged("; ".join(problems))
            if not tags_agree(reader):
                raise store.database.damaged("the metadata that filters see is not the cases'")
            if settings.pipeline != PIPELINE:  # this release cannot run its model
                deque(stored_pictures(store, reader, settings, progress), maxlen=0)
            elif problems := tuple(_model_problems(store, reader, progress)):
                return Verdict(problems)
            path = store.snapshot_path(reader.state)
            repairs = () if Snapshot.load(path) else ("the FAISS file was missing or damaged, and was remade",)
            if not snapshot_agrees(reader, store.searcher(reader).snapshot):
                return Verdict((f"{path}: disagrees with SQLite; delete it, and it will be remade",))
    except IndexDamagedError as error:
        return Verdict((str(error),))
    if reader.state.key:  # format 1 is left as it is
        with suppress(IndexBusyError, IndexWriteError), store.locked(wait=0):
            store.settle()
    return Verdict((), repairs)


def check_cases(store: Store, reader: Reader) -> None:
    if problems := tuple(case_problems(reader)):
        raise damaged_cases(store, "; ".join(problems))


def _model_problems(store: Store, reader: Reader, progress: Progress) -> Iterator[str]:
    model, done, wrong = load_fit(store, reader).model, 0, 0
    for rows, descriptors in reader.batches("descriptor"):
        made = model.encode(descriptors)
        stored = np.hstack([reader.array("encoding", rows), reader.array("vector", rows)])
        close = np.isclose(np.hstack([made.encodings, made.vectors]), stored, TOLERANCE, TOLERANCE)
        wrong += int((~close.all(axis=1)).sum())
        progress("Checking encodings", done := done + len(rows), reader.state.cases)
    if wrong:
        yield f"{store.folder}: {wrong} encodings are not what the model makes; run cbir rebuild"
