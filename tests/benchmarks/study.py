"""A whole study: areas against the MIAS masks, a round trip through Orthanc, and memory for ten times the images.

CBIR_DATA=... python -m tests.benchmarks.study [areas] [pacs] [memory] [features]
"""

import csv
import sys
import tempfile
from itertools import count
from pathlib import Path

import cv2
import numpy as np

import cbir
from tests.benchmarks.common import data_folder, heading, row
from tests.benchmarks.processes import CBIR, compile_bytecode, peak_megabytes, timed
from tests.orthanc import orthanc, relay
from tests.studies import write_view

STUDIES = 1000


def gray(path):
    return cv2.imread(str(path), cv2.IMREAD_GRAYSCALE)


def areas(data, scratch):
    films = sorted((data / "mias/raw").iterdir())
    drawn = np.array([np.count_nonzero(gray(data / "mias/masks" / film.name) == 128) * 0.02**2 for film in films])
    for film in films:
        cv2.imwrite(str(scratch / film.name), cv2.resize(gray(film), None, fx=2, fy=2, interpolation=cv2.INTER_CUBIC))
    heading("MIAS films", "area against the mask's: mean error", "mean bias", "within 12%")
    for title, folder, size in (("200 µm", data / "mias/raw", 0.2), ("enlarged to 100 µm", scratch, 0.1)):
        errors = np.array([one.breast_area_cm2 for one in cbir.measure(folder, pixel_size=size)]) / drawn - 1
        row(title, f"{np.abs(errors).mean():.1%}", f"{errors.mean():+.1%}", f"{np.mean(np.abs(errors) <= 0.12):.1%}")


def pacs(data, scratch):
    """Each study is four DDSM previews. The connection drops halfway through a download, and again before an upload."""
    previews, files = sorted((data / "ddsm/images").iterdir()), scratch / "files"
    for number in range(STUDIES):
        for place, (side, view) in enumerate((side, view) for side in "LR" for view in ("CC", "MLO")):
            pixels = gray(previews[(4 * number + place) % len(previews)])
            write_view(files, pixels, number, f"w{number // 2}", f"{2020 + number % 2}0301", side, view)
    measure, turns = (
        [*CBIR, "measure", "--by", "exam", "--out", scratch / "study.csv"],
        {"GET": count(), "POST": count()},
    )

    def fault(asked):
        if (asked.command == "POST" or "multipart" in asked.headers["Accept"]) and next(
            turns[asked.command]
        ) == 2 * STUDIES:
            return "midway" if asked.command == "GET" else "before"
        return None

    heading(f"{STUDIES:,} studies of four images", "seconds", "studies a second", "studies with exactly one report")

    def report(title, *arguments, server=None):
        time = timed([*measure, *arguments])
        row(title, f"{time:.0f}", f"{STUDIES / time:.1f}", server.counts("SR").count(1) if server else "")

    report("Files, to a spreadsheet", files)
    report("Files, with `--dicom-out`", files, "--dicom-out", scratch / "results")
    with orthanc(scratch / "orthanc") as server:
        server.upload(files.iterdir())
        report("Orthanc, to a spreadsheet", server.address)
        with relay(server, fault) as faulty:
            report(
                "Orthanc with `--store`, through a relay that drops it twice", faulty.address, "--store", server=server
            )
        report("The same again, directly", server.address, "--store", server=server)
        assert server.counts("SEG") == [4] * STUDIES and all(next(turn) > 2 * STUDIES for turn in turns.values())


def memory(data, scratch):
    previews = sorted((data / "ddsm/images").iterdir())
    heading("images", "peak memory of `measure --out`, MB", "multiple")
    peaks = []
    for images in (3000, 30_000):
        for number in range(images):
            (folder := scratch / f"{images}/{number // 4}").mkdir(parents=True, exist_ok=True)
            (folder / f"{number}.jpg").symlink_to(previews[number % len(previews)])
        peaks.append(peak_megabytes([*CBIR, "measure", scratch / str(images), "--out", scratch / "study.csv"]))
        with (scratch / "study.csv").open(encoding="utf-8") as table:
            row(f"{len(list(csv.DictReader(table))):,}", peaks[-1], f"{peaks[-1] / peaks[0]:.2f}×")


def features(data, scratch):
    with (data / "mias/roi_labels.csv").open(encoding="utf-8") as table:
        ids, labels = zip(*((one["file"], "FGD".index(one["density"])) for one in csv.DictReader(table)), strict=True)
    noise, classes = np.random.default_rng(0).normal(size=(len(ids), 64)), np.eye(3)[list(labels)]
    heading("features of the MIAS ROIs", "accuracy", "less the built-in descriptor's")
    for title, values in (
        ("64 of noise", noise),
        ("The class, as three columns, and 29 of noise", np.hstack([classes, noise[:, :29]])),
        ("The class, as one number", np.array(labels)),
    ):
        np.savez(scratch / "own.npz", ids=ids, features=values)
        found = cbir.evaluate(data / "mias/roi", data / "mias/Info.txt", features=scratch / "own.npz", repeats=1)
        gap = found.comparison.difference["accuracy"]
        row(title, f"{found.accuracy.value:.1%}", f"{gap.value:+.1%} ({gap.low:+.1%} to {gap.high:+.1%})")


if __name__ == "__main__":
    compile_bytecode()
    for part in (areas, features, pacs, memory):
        if part.__name__ in (sys.argv[1:] or [part.__name__]):
            with tempfile.TemporaryDirectory() as folder:
                part(data_folder(), Path(folder))
