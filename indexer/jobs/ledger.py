"""The cases that a batch of files may touch: read at once, changed in memory, and written at once."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from indexer.descriptors.likeness import SIMHASH_BITS, Fingerprint, near_simhashes, simhash
from indexer.jobs.copies import fingerprint_of
from indexer.model.model import Model
from indexer.pipeline import Described
from indexer.settings import Kind
from storage.marks import Mark
from storage.reader import Reader
from storage.records import Entry, Record
from storage.writer import Writer

LATEST = 8  # most recent cases that are compared for one mark, as thousands may have come in as `scan.png`
MAX_IMAGES = 200  # of one woman; a Patient ID on more is an anonymiser's constant


@dataclass(eq=False)
class Slot:
    record: Record
    row: int | None = None
    stored: Record | None = None
    """Both are None for a case that is new."""
    described: Described | None = None
    """A picture that is not yet stored."""


class Ledger:
    def __init__(self, reader: Reader, images: Sequence[Mark], patients: Sequence[Mark] = ()) -> None:
        """It holds the cases that have one of the marks of `images`, and knows which marks were erased."""
        self.reader, self._kept_out = reader, list[Mark]()
        self._restored, self._restored_pictures = list[Mark](), list[bytes]()
        self._erased = reader.erased([*images, *patients])
        self._slots: list[Slot] = []
        self._by_row: dict[int, Slot] = {}
        self._by_mark: dict[int, list[Slot]] = defaultdict(list)
        self._new_ids: set[str] = set()
        self.load(row for rows in reader.marked(images).values() for row in rows[:LATEST])

    def load(self, rows: Iterable[int]) -> list[Slot]:
        rows = sorted(set(rows))
        for row, record in self.reader.records(row for row in rows if row not in self._by_row).items():
            self._by_row[row] = self._hold(Slot(record, row, record))
        return [self._by_row[row] for row in rows]

    def find(self, mark: Mark) -> list[Slot]:
        """The latest first."""
        return self._by_mark[mark.value][::-1][:LATEST]

    def fingerprint(self, slot: Slot, kind: Kind) -> Fingerprint | None:
        return fingerprint_of(slot.described.png if slot.described else self.reader.picture(slot.row or 0), kind)

    def was_erased(self, marks: Sequence[Mark], described: Described | None, *, restore: bool) -> bool:
        """Whether an erased case had one of the marks, or this picture. The first mark is that of the file."""
        erased, pictures = [mark for mark in marks if mark.erased in self._erased], []
        if (
            described
            and len(self._erased_pictures)
            and (exposure := fingerprint_of(described.png, described.kind)) is not None
        ):
            pictures = near_simhashes(simhash(exposure, self.reader.key.secret), self._erased_pictures)
        if described and restore:
            self._restored += erased
            self._restored_pictures += pictures
        elif described and (erased or pictures):
            self._kept_out.append(marks[0])  # so that it is not decoded again
        return bool(erased or pictures)

    @cached_property
    def _erased_pictures(self) -> NDArray[np.uint8]:
        return np.frombuffer(b"".join(self.reader.erased_pictures()), np.uint8).reshape(-1, SIMHASH_BITS // 8)

    def has_id(self, case_id: str) -> bool:
        return case_id in self._new_ids or bool(self.reader.rows_of("id", [case_id]))

    def create(self, record: Record, described: Described) -> None:
        self._new_ids.add(record.case.id)
        self._hold(Slot(record, described=described))

    def change(self, slot: Slot, record: Record) -> None:
        for value in {mark.value for mark in record.marks} - {mark.value for mark in slot.record.marks}:
            self._by_mark[value].append(slot)
        slot.record = record

    def changed(self) -> list[Slot]:
        return [slot for slot in self._slots if slot.described or slot.record != slot.stored]

    def write(self, writer: Writer, model: Model | None) -> None:
        """Without a model, new cases get no encodings."""
        changed, entries = self.changed(), []
        for slot in changed:
            if slot.described:
                writer.remove([slot.row] if slot.row else [])
                entries.append(Entry(slot.record, slot.described.descriptor, slot.described.png))
            elif slot.row and slot.stored:
                writer.amend(slot.row, slot.stored, slot.record)
        made = model.encode(np.stack([entry.descriptor for entry in entries])) if model and entries else None
        writer.add(entries, (made.encodings, made.vectors) if made else None)
        writer.keep_out(self._kept_out)
        writer.let_in(self._restored, self._restored_pictures)
        _join_patients(writer, {mark for slot in changed for mark in slot.record.marks if mark.kind == "alias"})

    def _hold(self, slot: Slot) -> Slot:
        self._slots.append(slot)
        for value in {mark.value for mark in slot.record.marks}:
            self._by_mark[value].append(slot)
        return slot


def with_patient(record: Record, patient: str) -> Record:
    """The marks of the patient that it had are dropped."""
    if patient == record.case.patient:
        return record
    marks = frozenset(mark for mark in record.marks if mark.kind != "patient")
    return replace(record, case=replace(record.case, patient=patient), marks=marks)


def _join_patients(writer: Writer, aliases: set[Mark]) -> None:
    """A case without a row joins the patient to whom the table gave other cases with its Patient ID."""
    marked = {value: rows for value, rows in writer.marked(aliases).items() if 1 < len(rows) <= MAX_IMAGES}
    records = writer.records(row for rows in marked.values() for row in rows)
    for alias in aliases:
        hers = {row: records[row] for row in marked.get(alias.value, ()) if alias in records[row].marks}
        listed = {record.case.patient for record in hers.values() if record.origin.listed}
        if len(listed) == 1 and (patient := listed.pop()):
            for row, record in hers.items():
                if record.case.patient != patient:
                    records[row] = with_patient(record, patient)
                    writer.amend(row, record, records[row])
