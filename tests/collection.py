"""A small labelled collection of phantoms, and the command that users run on it."""

import sqlite3
import subprocess
import sys
from contextlib import closing
from dataclasses import dataclass
from functools import cache
from pathlib import Path

import cv2

from cbir.samples.demonstration import write_phantoms
from indexer.drawing.phantom import phantom
from tests.dicom_files import write_dicom

CBIR = (sys.executable, "-m", "cbir")
ROOT = Path(__file__).parents[1]


@dataclass(frozen=True)
class Phantoms:
    """Both breasts of 18 patients in `films`, and of 3 others in `new`: one of each class."""

    root: Path
    films: Path
    labels: Path
    new: Path
    new_labels: Path
    truths: dict

    @classmethod
    def write(cls, root):
        write_phantoms(root / "films", root / "films.csv", range(18))
        truths = write_phantoms(root / "new", root / "new.csv", range(18, 21))
        return cls(root, root / "films", root / "films.csv", root / "new", root / "new.csv", truths)

    @property
    def film(self):
        return self.new / "phantom019L.png"


def run(*arguments, command=CBIR, **options):
    """Run `cbir` as a process. Whatever happens, users never see a traceback."""
    done = subprocess.run([*command, *map(str, arguments)], capture_output=True, text=True, timeout=120, **options)
    assert "Traceback" not in done.stderr, done.stderr
    return done


@cache
def film(seed):
    """A phantom that is in no collection here."""
    return phantom(0.1 + seed * 0.618 % 0.6, 500 + seed).pixels


def save(path, seed, **tags):
    """Write a phantom in the format of the suffix. DICOM gets UIDs of its own, unless `tags` say otherwise."""
    path.parent.mkdir(parents=True, exist_ok=True)
    if path.suffix == ".dcm":
        return write_dicom(path, film(seed), **{"SOPInstanceUID": f"2.25.{seed + 100}"} | tags)
    cv2.imwrite(str(path), film(seed))
    return path


def table(path, *rows):
    path.write_text("\n".join(rows), encoding="utf-8")
    return path


def sql(index, statement):
    with closing(sqlite3.connect(index.path / "index.sqlite")) as database, database:
        return database.execute(statement).fetchall()


def counts(summary):
    return summary.added, summary.updated, summary.unchanged


def everything_in(folder):
    return b"".join(path.read_bytes() for path in folder.rglob("*") if path.is_file())
