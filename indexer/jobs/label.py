"""A reader's corrections of labels. The table's value is kept beside a correction, so that it can be undone."""

from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import replace

from indexer.collection.tables.densities import read_densities
from indexer.density import BINARY, BIRADS, Scale, to_binary
from indexer.errors import OptionError, TableError
from indexer.jobs.current import load_settings
from indexer.jobs.job import job
from indexer.jobs.selection import select
from storage.errors import CbirError
from storage.records import Correction, Record
from storage.store import Store
from storage.writer import Writer


def label(store: Store, cases: Mapping[str, str | None], patients: Mapping[str, str | None], *, wait: float) -> int:
    """Give each its density, or with None undo its correction. It is one transaction; returns the cases named."""
    with job(store, wait, tidy=False), store.writing() as writer:
        settings = load_settings(store, writer)
        scale, classes = _classes(
            [one for one in (*cases.values(), *patients.values()) if one is not None], settings.scale
        )
        by_id, by_patient = select(store, writer, list(cases), list(patients))
        given = {row: patients[name] for name, rows in by_patient.items() for row in rows}
        given |= {row: cases[name] for row, name in by_id.items()}
        for row, record in writer.records(given).items():
            writer.amend(row, record, corrected(record, None if (typed := given[row]) is None else classes[typed]))
        if not classes and not writer.any_labelled():
            scale = ()  # every label was undone, so a table on any scale may follow
        if scale != settings.scale:
            writer.set_state(settings=replace(settings, scale=scale).to_json())
    return len(given)


def corrected(record: Record, density: str | None) -> Record:
    """With None, the record as its table has it."""
    listed = record.table_density
    case = replace(record.case, density=density or listed)
    return replace(record, case=case, correction=Correction(listed) if density else None)


def take_corrections(writer: Writer, old: Store, scale: Scale) -> Scale:
    """Give a new index the corrections of the one that it replaces, and return its scale.

    They follow an image's content, or its unchanged file. Those on another scale than the new table's are dropped.
    """
    records: list[Record] = []
    with suppress(CbirError), old.reading() as reader:  # there may be no index to replace, or a damaged one
        theirs, records = load_settings(old, reader).scale, list(reader.records(reader.corrections()).values())
    for record in records:
        if (density := record.case.density) and (scale := scale or theirs) in (theirs, BINARY):
            marks = {mark for mark in record.marks if mark.kind in ("content", "file")}
            for row, new in writer.records(row for rows in writer.marked(marks).values() for row in rows).items():
                if marks & new.marks:
                    writer.amend(row, new, corrected(new, to_binary(density) if scale == BINARY else density))
    return scale


def _classes(typed: Sequence[str], scale: Scale) -> tuple[Scale, dict[str, str]]:
    """The scale, and the class of each spelling that a table may use. An index's first label sets its scale."""
    cells, found, classes = dict(enumerate(dict.fromkeys(typed))), None, dict[int, str]()
    with suppress(TableError):
        found, classes = read_densities(cells, {}, scale or BIRADS)
    if len(classes) < len(cells) or (found and scale not in (found, BINARY, ())):
        given = ", ".join(map(repr, cells.values()))
        raise OptionError(f"the density is {given}; choose from {', '.join(scale or BIRADS)}")
    return scale or found or (), {cells[at]: to_binary(one) if scale == BINARY else one for at, one in classes.items()}
