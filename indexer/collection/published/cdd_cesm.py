"""CDD-CESM: `P102_R_DM_CC.jpg` is a low-energy image, and `P102_R_CM_CC.jpg` its subtraction. Both have rows."""

import re
from dataclasses import replace
from pathlib import Path

from indexer.collection.published.quirks import Quirks
from indexer.collection.tables.cells import Table
from indexer.collection.tables.columns import Columns

_NAME = re.compile(r"(?:^|/)P(?P<patient>\d+)_[LR]_(?P<type>DM|CM)_(?:CC|MLO)[^/]*$", re.IGNORECASE)


def _is_subtraction(path: str) -> bool:
    return bool((name := _NAME.search(path)) and name["type"].upper() == "CM")


def _low_energy(table: Table, path: Path) -> Table:
    return replace(table, rows=[row for row in table.rows if not any(map(_is_subtraction, row.cells))])


QUIRKS = Quirks(
    headers=frozenset({"imagename", "patientid", "breastdensityacr"}),
    columns=Columns(density="Breast density (ACR)"),
    unlabelled=frozenset({"_"}),
    rewrite=_low_energy,
    patient_in=lambda path: name["patient"] if (name := _NAME.search(path)) else None,
    is_spare=_is_subtraction,
)
