"""A small labelled collection of phantoms, and the command that users run on it."""

import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path

from cbir.samples.demonstration import write_phantoms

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


def everything_in(folder):
    return b"".join(path.read_bytes() for path in folder.rglob("*") if path.is_file())
