"""Build a small index and query it with patients that it has not seen."""

import os
import shutil
import tempfile
from dataclasses import dataclass
from pathlib import Path

from cbir.index import Index
from cbir.query.inputs import PathLike
from cbir.query.output import output_file
from cbir.query.results import Result
from cbir.report.queries import write_report
from cbir.samples.fetching import SAMPLE_FILMS, last_fetch
from indexer.collection.folder import find_images
from indexer.collection.labels import AUTOMATIC, read_labels
from indexer.collection.published import patient_of
from indexer.drawing.phantom import phantom
from indexer.errors import CollectionError
from indexer.reading.png import encode_png
from indexer.workers.progress import Progress, no_progress

PHANTOM_SHARES = {"F": (0.02, 0.15), "G": (0.25, 0.42), "D": (0.52, 0.75)}  # of the tissue that is dense
PHANTOM_PATIENTS = 45
PHANTOM_NOTE = "These images are generated phantoms, not real mammograms."


@dataclass(frozen=True)
class Demo:
    mias: Path | None
    """The real data that was used; None if the images are generated phantoms."""
    index: Path
    results: tuple[Result, ...]
    truths: tuple[str | None, ...]
    report: Path


def demo(out: PathLike = "cbir-demo", *, mias: PathLike | None = None, progress: Progress = no_progress) -> Demo:
    """Use MIAS from `mias`, CBIR_DATA or an earlier fetch; failing those, phantoms. It needs no network."""
    folder, real = Path(out), _find_mias(mias)
    with tempfile.TemporaryDirectory() as scratch:
        if real:
            images, labels, truths = Path(scratch), real / "Info.txt", _hold_back(real, Path(scratch))
        else:
            images, labels = folder / "phantoms", folder / "phantoms.csv"
            write_phantoms(images, labels, range(PHANTOM_PATIENTS), progress)
            held_back = range(PHANTOM_PATIENTS, PHANTOM_PATIENTS + len(PHANTOM_SHARES))
            truths = write_phantoms(folder / "new", folder / "new.csv", held_back, sides="L")
        index = Index.build(images, labels, path=folder / "demo.cbir", overwrite=True, progress=progress)
    with index:
        results = tuple(index.query_many(truths.keys(), pictures=True))
        write_report(results, folder / "report.html", note="" if real else PHANTOM_NOTE)
    return Demo(real, folder / "demo.cbir", results, tuple(truths.values()), folder / "report.html")


def write_phantoms(
    folder: Path, table: Path, patients: range, progress: Progress = no_progress, sides: str = "LR"
) -> dict[Path, str | None]:
    """Generate each patient's films and a label table, and return each file's class."""
    truths: dict[Path, str | None] = {}
    rows = ["file,patient,density,laterality"]
    for done, patient in enumerate(patients, 1):
        density, (low, high) = list(PHANTOM_SHARES.items())[patient % len(PHANTOM_SHARES)]
        share = low + (high - low) * (patient * 0.618 % 1)  # the golden ratio spreads patients evenly
        for side in sides:
            path = folder / f"phantom{patient:03}{side}.png"
            with output_file(path, image=True) as file:
                file.write(encode_png(phantom(share, patient, laterality="L" if side == "L" else "R").pixels))
            truths[path] = density
            rows.append(f"{path.name},p{patient:03},{density},{side}")
        progress("Generating phantoms", done, len(patients))
    with output_file(table) as file:
        file.write("\n".join([*rows, ""]).encode())
    return truths


def _find_mias(given: PathLike | None) -> Path | None:
    named = given or os.environ.get("CBIR_DATA")
    places = [Path(named), Path(named, "mias")] if named else []
    for place in filter(None, places if given else [*places, last_fetch()]):
        if (place / "Info.txt").is_file() and (place / "roi").is_dir():
            return place
    if given:
        raise CollectionError(f"{given}: has no roi folder and Info.txt; make them with cbir fetch mias")
    return None


def _hold_back(mias: Path, reference: Path) -> dict[Path, str | None]:
    """Copy the ROIs of all but the sample films' patients, and return those films with their classes."""
    whole = mias / "raw" if (mias / "raw").is_dir() else mias / "cleaned"
    films = [file for file in find_images(whole) if file.id in SAMPLE_FILMS]
    if not films:
        raise CollectionError(f"{whole}: has none of the sample films; run cbir fetch mias")
    held_back = {patient_of(None, file.id) for file in films}
    for file in find_images(mias / "roi"):
        if patient_of(None, file.id) not in held_back:
            shutil.copyfile(file.path, reference / file.path.name)
    labels = read_labels(mias / "Info.txt", films, AUTOMATIC).labels
    return {file.path: labels[file.id].density for file in films if file.id in labels}
