"""EMBED: the clinical table has each exam's density, and the metadata table beside it each exam's files."""

import csv
from pathlib import Path

from indexer.collection.published.quirks import Quirks
from indexer.collection.tables.cells import Row, Table
from indexer.collection.tables.columns import Columns, squeeze
from indexer.errors import TableError

_OF_A_FILE = ("anon_dicom_path", "ViewPosition", "ImageLateralityFinal", "FinalImageType")
_KEYS = {
    "accanon": "study",
    "anondicompath": "file path",
    "pngpath": "image path",
    "imagelateralityfinal": "laterality",
}


def _with_files(table: Table, path: Path) -> Table:
    """A user may have joined the two already. `side` is a finding's, not an image's."""
    table = table.without("side").renamed(_KEYS)
    if not set(Columns().names("file")).isdisjoint(map(squeeze, table.header)):
        return table
    beside = sorted(path.parent.glob("*metadata*.csv"), key=lambda one: one.stat().st_size)
    if not beside:
        raise TableError("EMBED's clinical table names no files; keep its metadata table in the same folder")
    study, patient, density = (table.place(name) for name in ("study", "empianon", "tissueden"))
    exams = {row.cells[study]: [row.cells[at] for at in (patient, study, density)] for row in table.rows}
    # The metadata table is past the limit on tables, and only a few of its columns are needed.
    with beside[0].open(encoding="utf-8-sig", errors="replace", newline="") as text:
        files = ((exams.get(one.get("acc_anon") or ""), one) for one in csv.DictReader(text))
        rows = [(*exam, *(one.get(name) or "" for name in _OF_A_FILE)) for exam, one in files if exam]
    header = ("empi_anon", "study", "tissueden", *_OF_A_FILE)
    return Table(header, [Row(number, cells) for number, cells in enumerate(rows, 2)]).renamed(_KEYS)


QUIRKS = Quirks(
    headers=frozenset({"empianon", "accanon", "tissueden"}),
    columns=Columns(patient="empi_anon", density="tissueden"),
    unlabelled=frozenset({"5"}),  # a man's breast
    anonymous=True,
    rewrite=_with_files,
)
