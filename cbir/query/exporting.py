"""An index's cases and arrays, as a file for other programs."""

import io
import zipfile
from collections.abc import Iterator
from pathlib import Path
from typing import IO, Any

import numpy as np
from numpy.typing import NDArray

from cbir.query.output import output_file
from cbir.query.text import write_csv
from indexer.errors import OptionError
from storage.reader import CASE_KEYS, Array, Reader
from storage.store import Store

ARRAYS: dict[str, Array] = {"descriptors": "descriptor", "encodings": "encoding", "vectors": "vector"}
FIELDS = ("id", "patient", "density", "source", "percent_density")
CORRECTIONS = ("corrected", "table_density")


def export(store: Store, out: Path) -> None:
    if (suffix := out.suffix.lower()) not in ("", ".npz", ".csv"):
        raise OptionError(f"{out}: cannot export as {suffix}; end the name with .npz or .csv")
    with output_file(out) as file, store.reading() as reader:
        if suffix == ".csv":
            with io.TextIOWrapper(file, "utf-8", newline="") as text:
                write_csv(text, _rows(reader))
        else:
            _write_arrays(file, reader)


def _rows(reader: Reader) -> Iterator[list[object]]:
    keys = reader.keys()[len(CASE_KEYS) :]
    factors = next((batch.shape[1] for _, batch in reader.batches("encoding")), 0)
    weights = [f"encoding_{number + 1}" for number in range(factors)]
    fixed, corrections = (*FIELDS, *CORRECTIONS), reader.corrections()
    yield [*fixed, *(f"metadata_{key}" if key in (*fixed, *weights) else key for key in keys), *weights]
    for rows, encodings in reader.batches("encoding"):
        for (row, case), encoding in zip(reader.cases(rows).items(), encodings, strict=True):
            correction = row in corrections, corrections.get(row, case.density)
            yield [*(getattr(case, name) for name in FIELDS), *correction, *map(case.metadata.get, keys), *encoding]


def _columns(reader: Reader) -> Iterator[tuple[str, NDArray[Any]]]:
    densities, corrections = reader.column("density"), reader.corrections()
    texts = {"ids": reader.column("id"), "patients": reader.column("patient"), "densities": densities}
    for name, values in (texts | {"table_densities": densities | corrections}).items():
        yield name, np.array([value or "" for value in values.values()], str)
    yield "corrected", np.array([row in corrections for row in densities], bool)


def _write_arrays(file: IO[bytes], reader: Reader) -> None:
    """As `numpy.savez` would, but in batches: a million descriptors take gigabytes."""
    with zipfile.ZipFile(file, "w") as archive:
        for name, values in _columns(reader):
            with archive.open(f"{name}.npy", "w", force_zip64=True) as member:
                np.save(member, values)
        for name, array in ARRAYS.items():
            with archive.open(f"{name}.npy", "w", force_zip64=True) as member:
                shape = reader.state.cases, next((batch.shape[1] for _, batch in reader.batches(array)), 0)
                np.lib.format.write_array_header_1_0(member, {"descr": "<f4", "fortran_order": False, "shape": shape})
                for _, batch in reader.batches(array):
                    member.write(batch.tobytes())
