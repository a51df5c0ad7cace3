"""The product beside the baseline, as whole processes, and then every other path on its own.

python -m tests.benchmarks.speed PATH/plain.py [--python BASELINE_PYTHON] [--only baseline|paths|scaling]
"""

import argparse
import shutil
import sys
import tempfile
from itertools import cycle, islice
from pathlib import Path

import cv2
import numpy as np

import cbir
from indexer.reading.image import read_image
from tests.benchmarks.common import data_folder, heading, median_seconds, row
from tests.benchmarks.processes import CBIR, compile_bytecode, medians, peak_megabytes
from tests.dicom_files import write_dicom

DATA = data_folder()
MIAS, DDSM = DATA / "mias", DATA / "ddsm"
FILM = MIAS / "raw/mdb015.png"
FORMS = {
    "JPEG 2000": "jpeg2000",
    "JPEG Lossless": "jpeg-lossless",
    "uncompressed": "uncompressed",
    "PNG": None,
}
TARGETS = {"JPEG 2000": 15, "JPEG Lossless": 9, "uncompressed": 10, "PNG": 4}


def full_size(work, form):
    """100 files: the 20 digital images at their own size, in 12 bits with a detector's noise, five times each."""
    folder = work / form
    if not folder.exists():
        folder.mkdir()
        sources = sorted([*DATA.glob("digital/*/*.png"), *DATA.glob("digital/*/*.jpg")])
        for number, source in enumerate(sources):
            gray = cv2.imread(str(source), cv2.IMREAD_ANYDEPTH).astype(np.float32)
            noise = np.random.default_rng(number).normal(0, 3, gray.shape) * (gray > 0)
            pixels = np.clip(gray * (4095 / gray.max()) + noise, 0, 4095).astype(np.uint16)
            path = folder / f"{number:02}-0.{'dcm' if FORMS[form] else 'png'}"
            if FORMS[form]:
                write_dicom(path, pixels, FORMS[form], WindowCenter=2048, WindowWidth=4096)
            else:
                cv2.imwrite(str(path), pixels, [cv2.IMWRITE_PNG_COMPRESSION, 6])
            for copy in range(1, 5):
                shutil.copyfile(path, path.with_stem(f"{number:02}-{copy}"))
    return sorted(folder.iterdir())


def many_films(work, count):
    """A folder of links to the MIAS films, with a table."""
    folder = work / f"films-{count}"
    if not folder.exists():
        folder.mkdir()
        head, *rows = (MIAS / "raw_labels.csv").read_text().splitlines()
        lines = [f"{number}-{line}" for number, line in enumerate(islice(cycle(rows), count))]
        for line in lines:
            name = line.split(",")[0]
            (folder / name).symlink_to(MIAS / "raw" / name.split("-")[1])
        (folder / "labels.csv").write_text("\n".join([head, *lines]))
    return folder


def against_baseline(work, plain, repeats):
    def clear():
        shutil.rmtree(work / "new", ignore_errors=True)

    def compare(name, target, arguments, own=(), repeats=repeats, measure=False):
        theirs, ours = (
            [*program, *arguments, "--index", work / ("new" if arguments[0] == "build" else index)]
            for program, index in ((plain, "plain"), (CBIR, "films"))
        )
        commands = theirs, [*CBIR, "measure", *arguments[1:]] if measure else [*ours, *own]
        slow, fast = medians(commands, repeats, clear)
        memory = (peak_megabytes(command, clear) for command in commands)
        row(
            name,
            f"{slow:.2f} s",
            f"{fast:.2f} s",
            f"**{slow / fast:.1f}×**",
            f"{target}×",
            "{} / {} MB".format(*memory),
        )

    films, rois = (["build", MIAS / kind, "--labels", MIAS / f"{kind}_labels.csv"] for kind in ("raw", "roi"))
    medians([[*plain, *rois, "--index", work / "plain"]], 1)
    heading("job", "baseline", "cbir", "ratio", "target", "peak memory, baseline / cbir")
    compare("Cold `query`, one film", 3.5, ["query", FILM, "--json"], repeats=3 * repeats)
    compare("Cold `measure`, one film", 3.5, ["query", FILM, "--json"], repeats=3 * repeats, measure=True)
    compare("`measure`, 322 films", 9, ["query", *sorted(MIAS.glob("raw/*.png")), "--json"], measure=True)
    compare("`query`, 322 films", 7, ["query", *sorted(MIAS.glob("raw/*.png")), "--json"])
    compare("`build`, 322 films", 7, films)
    compare("`build`, 322 ROIs, `texture`", 3, rois)
    compare("`build`, 322 ROIs, `pixels`", 1.5, rois, ["--method", "pixels"])
    for form, syntax in FORMS.items():
        name = f"`query`, 100 full-size {'DICOM, ' * bool(syntax)}{form}"
        compare(name, TARGETS[form], ["query", *full_size(work, form), "--json"])
    floor, ours = medians([[sys.executable, "-c", "import typer, rich"], [*CBIR, "--help"]], 7 * repeats)
    print(f"\n`cbir --help`: {ours * 1000:.0f} ms, {ours / floor:.2f}× importing typer and rich (target 2×)")


def scaling(work, repeats):
    heading("job", "peak memory, 300 films", "3,000 films", "one core", "two cores", "gain")
    for job in ("query", "build"):

        def command(count, job=job):
            folder = many_films(work, count)
            own = ["--labels", folder / "labels.csv", "--overwrite"] if job == "build" else ["--json"]
            return [*CBIR, job, folder, "--index", work / ("new" if job == "build" else "films"), *own]

        one, two = medians([["taskset", "-c", cores, *command(3000)] for cores in ("0", "0,1")], repeats)
        memory = (f"{peak_megabytes(command(count))} MB" for count in (300, 3000))
        row(f"`{job}`", *memory, f"{one:.1f} s", f"{two:.1f} s", f"{one / two:.2f}×")


def other_paths(work, repeats):
    heading("warm `Index.query`", "time", "decoding alone", "multiple")
    with cbir.Index.open(work / "films") as index:
        for name, path in (
            ("MIAS film", FILM),
            *((f"full-size, {form}", full_size(work, form)[0]) for form in FORMS),
        ):
            query, decode = (median_seconds(lambda f=f, p=path: f(p), 21) for f in (index.query, read_image))
            row(name, f"{query * 1000:.1f} ms", f"{decode * 1000:.1f} ms", f"{query / decode:.1f}×")
    sets = {"films": (MIAS / "raw", MIAS / "raw_labels.csv"), "ddsm": (DDSM / "images", DDSM / "labels.csv")}
    cbir.Index.build(*sets["ddsm"], path=work / "ddsm", overwrite=True).close()
    jobs = {
        "`evaluate`": lambda images, labels: ["evaluate", images, "--labels", labels],
        "`segment`": lambda images, _: ["segment", images, "--out", work / "masks"],
        "`measure --csv`": lambda images, _: ["measure", images, "--csv"],
        "`measure --by exam --out x.xlsx --html`": lambda images, _: [
            *("measure", images, "--by", "exam", "--out", work / "out.xlsx", "--html", work / "out.html")
        ],
        "`measure --index`": lambda images, _: ["measure", images, "--index", work / "copy"],
        "`label --patient`": lambda images, _: [
            *("label", "--density", "d", "--patient", "7" if "mias" in images.parts else "A_0002")
        ],
        "`add`, one image": lambda *_: ["add", DATA / "cdd-cesm/images/P102_R_DM_CC.jpg"],
        "`add`, all again": lambda images, labels: ["add", images, "--labels", labels],
        "`remove --patient`": lambda images, _: ["remove", "--patient", "7" if "mias" in images.parts else "A_0002"],
        "`rebuild`": lambda *_: ["rebuild"],
        "`verify`": lambda *_: ["verify"],
        "`audit`": lambda *_: ["audit"],
        "`export`": lambda *_: ["export", "--out", work / "out.npz"],
        "`query --html`, one film": lambda *_: ["query", FILM, "--html", work / "out.html"],
        "`query --html`, all": lambda images, _: ["query", images, "--html", work / "out.html"],
    }
    heading("command", "MIAS, 322 films", "DDSM, 1,534 previews")
    for name, arguments in jobs.items():
        times = []
        for index, inputs in sets.items():

            def fresh(index=index):
                shutil.rmtree(work / "copy", ignore_errors=True)
                shutil.copytree(work / index, work / "copy")

            words = arguments(*inputs)
            where = [] if words[0] in ("evaluate", "segment", "measure") else ["--index", work / "copy"]
            times += medians([[*CBIR, *words, *where]], repeats, fresh)
        row(name, *(f"{seconds:.2f} s" for seconds in times))


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("baseline", type=Path)
    parser.add_argument(
        "--python", default=sys.executable, help="one with the baseline's needs, and a JPEG Lossless plugin"
    )
    parser.add_argument("--only", choices=["baseline", "paths", "scaling"])
    parser.add_argument("--repeats", type=int, default=3)
    parser.add_argument("--work", type=Path, help="keep the generated inputs here, for the next run")
    options = parser.parse_args()
    compile_bytecode()
    with tempfile.TemporaryDirectory() as scratch:
        work = options.work or Path(scratch)
        shutil.rmtree(work / "plain", ignore_errors=True)
        cbir.Index.build(MIAS / "raw", MIAS / "raw_labels.csv", path=work / "films", overwrite=True).close()
        if options.only in (None, "baseline"):
            against_baseline(work, (options.python, options.baseline), options.repeats)
        if options.only in (None, "scaling"):
            scaling(work, options.repeats)
        if options.only in (None, "paths"):
            other_paths(work, options.repeats)
