"""Erase cases and patients, so that they stay out."""

from collections.abc import Sequence
from contextlib import suppress
from typing import Self

from indexer.descriptors.likeness import simhash
from indexer.jobs import copies
from indexer.jobs.current import load_fit, load_settings
from indexer.jobs.job import job
from indexer.jobs.selection import select
from indexer.settings import Kind
from storage.errors import IndexDamagedError, IndexVersionError
from storage.marks import Mark
from storage.reader import Reader
from storage.staging import discard_partial
from storage.store import Store
from storage.writer import Writer


class Removed(int):
    """How many cases were erased."""

    copies: tuple[str, ...]
    """Those among them that showed a removed patient's images under another patient, or none."""

    def __new__(cls, count: int, copies: tuple[str, ...] = ()) -> Self:
        removed = super().__new__(cls, count)
        removed.copies = copies
        return removed


def remove(store: Store, ids: Sequence[str], patients: Sequence[str], *, wait: float) -> Removed:
    """If one name is unknown, none is removed. A patient who was erased before is no error."""
    with job(store, wait, erases=True):
        with store.writing() as writer:
            by_id, by_patient = select(store, writer, ids, patients)
            kind, hers = load_settings(store, writer).kind, {row for rows in by_patient.values() for row in rows}
            others = _copies(store, writer, hers, kind) if hers else set()
            removed = Removed(len({*by_id, *hers, *others}), tuple(one.id for one in writer.cases(others).values()))
            _erase(writer, {*by_id, *others} - hers, hers, kind)
        discard_partial(store)  # an interrupted overwrite may hold the same people
    return removed


def _copies(store: Store, reader: Reader, hers: set[int], kind: Kind) -> set[int]:
    """The other cases that have the content of one of these, or show the same exposure."""
    model = None
    with suppress(IndexDamagedError, IndexVersionError):  # an erasure must not wait for a rebuild
        model = load_fit(store, reader).model
    found, waiting = set(hers), sorted(hers)
    while waiting:
        row = waiting.pop()
        same = reader.marked(mark for mark in reader.records([row])[row].marks if mark.kind == "content")
        near = copies.candidates(store, reader, reader.array("vector", [row])[0], model, more=1)
        new = {one for rows in same.values() for one in rows} - found
        if unsure := set(near) - found - new:
            new.update(copies.showing(reader, unsure, copies.fingerprint_of(reader.picture(row), kind), kind))
        found |= new
        waiting += sorted(new)
    return found - hers


def _erase(writer: Writer, images: set[int], patients: set[int], kind: Kind) -> None:
    """Remove both sets of rows, and bar their files and pixels from later adds. `patients` bars their names too."""
    marks: set[Mark] = set()
    for row, record in writer.records(images | patients).items():
        kinds = ("content", "file", "instance", *(("patient", "alias") if row in patients else ()))
        marks.update(mark for mark in record.marks if mark.kind in kinds)
    pictures = (copies.fingerprint_of(writer.picture(row), kind) for row in images | patients)
    simhashes = sorted(simhash(one, writer.key.secret) for one in pictures if one is not None)
    writer.remove(images | patients)
    # A UID or a Patient ID that other cases have too is an anonymiser's constant, and would keep strangers out.
    shared = writer.marked(mark for mark in marks if mark.kind in ("instance", "alias"))
    writer.keep_out((mark for mark in marks if mark.kind == "patient" or mark.value not in shared), simhashes)
