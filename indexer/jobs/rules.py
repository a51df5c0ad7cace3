"""What a file and its row do to an index. The table under "What `add` does" in docs/jobs.md is this."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from itertools import count

from indexer.collection.cases import metadata_of, new_case
from indexer.collection.collection import Collection
from indexer.collection.patients import Patients
from indexer.collection.summary import Pair, Refusal, Summary
from indexer.jobs.arrivals import Arrival
from indexer.jobs.label import corrected
from indexer.jobs.ledger import Ledger, Slot, with_patient
from indexer.pipeline import Described
from storage.marks import Key
from storage.names import Name
from storage.records import Case, Origin, Record


class Rules:
    """Applies the rules to one file after another, and keeps the tally."""

    def __init__(self, key: Key, collection: Collection, *, restore: bool, clear_blanks: bool) -> None:
        self._key, self._collection, self._restore = key, collection, restore
        self._cleared = collection.keys if clear_blanks else None
        self._patients = Patients(key, collection.policy)
        self._corrected: set[str] = set()  # ids; of two rows for one case, only the first may correct it
        self._labelled: dict[str, bool] = {}
        self._added: set[str] = set()
        self._counts: Counter[str] = Counter()
        self._pairs: dict[str, list[Pair]] = {"copies": [], "conflicts": [], "namesakes": []}
        self.refused: list[Refusal] = []

    def summary(self, *, all_new: bool) -> Summary:
        """With `all_new`, the cases that an interrupted build left count as added."""
        return replace(
            self._collection.summary,
            added=len(self._labelled if all_new else self._added),
            updated=0 if all_new else self._counts["updated"],
            unchanged=0 if all_new else self._counts["unchanged"],
            erased=self._counts["erased"],
            unlabelled=tuple(sorted(name for name, labelled in self._labelled.items() if not labelled)),
            refused=tuple(self.refused),
            copies=tuple(self._pairs["copies"]),
            conflicts=tuple(self._pairs["conflicts"]),
            namesakes=tuple(self._pairs["namesakes"]),
        )

    def join(self, ledger: Ledger, arrival: Arrival, same: Sequence[Slot]) -> bool:
        """Merge a file into one of the cases `same`, which show its image. False if it must become a new case."""
        named = [slot for slot in same if self._is_named(slot.record, arrival)]
        hers = [
            slot for slot in dict.fromkeys([*named, *reversed(same)]) if not self._other_patient(ledger, slot, arrival)
        ]
        for slot in hers:
            corrects = slot in named and slot.record.case.id not in self._corrected
            if corrects or not _other_label(slot.record, arrival):
                self._amend(ledger, slot, arrival, corrects=corrects)
                return True
        if named and not hers:
            case = named[0].record.case
            self.refused.append(
                Refusal.of(
                    arrival.file,
                    f"is case {case.id} of patient {case.patient}, and is now given another patient; "
                    "if that is right, remove the case and add it with --restore",
                )
            )
        return bool(named and not hers)

    def keeps_out(self, ledger: Ledger, arrival: Arrival) -> bool:
        """Whether the file, its image or its patient was erased, and is not being restored."""
        marks = arrival.erasable_marks(self._key) if arrival.content else [arrival.place]
        erased = ledger.was_erased(marks, arrival.described, restore=self._restore) and not self._restore
        self._counts["erased"] += erased
        return erased

    def create(self, ledger: Ledger, arrival: Arrival, described: Described, same: Sequence[Slot]) -> None:
        source, label, path, names = arrival.source, arrival.label, arrival.file.id, arrival.names
        for name in names:
            path = self._patients.hidden_in(path, name)
        wanted = str(Name(source, path))
        case_id = next(one for n in count(1) if not ledger.has_id(one := wanted if n == 1 else f"{wanted}~{n}"))
        patient = self._patients.stored(names[0], ledger.reader) if names else None
        case = new_case(case_id, patient, label, source, described)
        marks = frozenset([*arrival.image_marks(self._key), *arrival.patient_marks(self._key, source)])
        origin = replace(arrival.origin, listed=bool(arrival.listed_name(source)))
        ledger.create(Record(case, origin, marks), described)
        self._added.add(case_id)
        self._note(case, arrival)
        if same:
            self._pairs["conflicts"].append(Pair(case_id, same[-1].record.case.id))
        elif case_id != wanted:
            self._pairs["namesakes"].append(Pair(wanted, case_id))

    def _amend(self, ledger: Ledger, slot: Slot, arrival: Arrival, *, corrects: bool) -> None:
        old, source = slot.record, slot.record.case.source
        as_listed = corrected(old, None)  # a table changes its own value, and never a person's correction
        record = replace(as_listed, case=self._labelled_case(as_listed.case, arrival, corrects=corrects))
        record = corrected(record, old.case.density if old.correction else None)
        listed = arrival.listed_name(source)
        if name := (None if old.origin.listed else listed or (None if old.case.patient else arrival.own_name(source))):
            record = with_patient(record, self._patients.stored(name, ledger.reader))
            record = replace(record, origin=replace(record.origin, listed=bool(listed)))
        marks = {mark for mark in record.marks if mark.value != arrival.place.value} | {arrival.place}
        if arrival.content:
            marks |= set(arrival.image_marks(self._key))
        record = replace(record, marks=frozenset(marks | set(arrival.patient_marks(self._key, source))))
        if (described := arrival.described) and self._redescribes(old, arrival):
            record = replace(record, origin=replace(arrival.origin, listed=record.origin.listed))
            case = replace(record.case, digest=described.digest, percent_density=described.percent_density)
            if case != record.case or arrival.origin.mask != old.origin.mask:
                record, slot.described = replace(record, case=case), described
        ledger.change(slot, record)
        if not self._is_named(old, arrival):
            self._pairs["copies"].append(Pair(arrival.file.id, old.case.id))
        self._counts["unchanged" if record.case == old.case else "updated"] += 1
        self._note(record.case, arrival)

    def _labelled_case(self, case: Case, arrival: Arrival, *, corrects: bool) -> Case:
        """A row that may correct the case replaces its values. Any other row, and a header, only fill blanks."""
        label = arrival.label
        metadata, density = metadata_of(arrival.header, label) | dict(case.metadata), case.density
        if label and corrects:
            if self._cleared is not None:
                metadata, density = {key: value for key, value in metadata.items() if key not in self._cleared}, None
            metadata, density = metadata | dict(label.metadata), label.density or density
        return replace(case, density=density or (label.density if label else None), metadata=metadata)

    def _redescribes(self, record: Record, arrival: Arrival) -> bool:
        """Whether to replace the picture: for new options or a re-export at the same path, but never losing a mask."""
        if record.origin.mask and not arrival.mask:
            return False
        in_place = any(mark.value == arrival.place.value for mark in record.marks)
        re_exported = self._key.mark("content", arrival.content) not in record.marks
        return has_new_options(record.origin, arrival.origin) or (in_place and re_exported)

    def _is_named(self, record: Record, arrival: Arrival) -> bool:
        """Whether the case has come under this name or from this path before."""
        values = {mark.value for mark in record.marks}
        return arrival.place.value in values or arrival.name_mark(self._key).value in values

    def _other_patient(self, ledger: Ledger, slot: Slot, arrival: Arrival) -> bool:
        """Whether the file names another patient than the case has. Its own source is ignored in comparing them."""
        record, case = slot.record, slot.record.case
        listed, own = arrival.listed_name(case.source), arrival.own_name(case.source)
        aliases = {mark for mark in record.marks if mark.kind == "alias"}
        same_header = own is not None and self._key.patient(own, "alias") in aliases
        if not case.patient or not listed:
            return bool(case.patient and own and aliases and not same_header)
        if self._key.patient(listed) in record.marks or self._patients.stored(listed, ledger.reader) == case.patient:
            return False
        # A row may replace a patient that came from this file's header, but not one that came from a row.
        return record.origin.listed or not (same_header or self._is_named(record, arrival))

    def _note(self, case: Case, arrival: Arrival) -> None:
        self._labelled[case.id] = bool(case.density)
        if arrival.label:
            self._corrected.add(case.id)


def has_new_options(old: Origin, given: Origin) -> bool:
    return (
        given.mask not in (None, old.mask)
        or given.kind not in ("auto", old.kind)
        or given.pixel_size not in (None, old.pixel_size)
    )


def _other_label(record: Record, arrival: Arrival) -> bool:
    known = None, record.table_density, record.case.density
    return bool(arrival.label and record.table_density and arrival.label.density not in known)
