"""Labels, retrieval and trust on the real sets: `python -m tests.benchmarks.accuracy [SECTION...]`.

The sections are development, held_out, retrieval, scanners, remedy and resaving; by default, all.
"""

import sys
import tempfile
import zlib
from dataclasses import replace
from functools import cache
from pathlib import Path

import cv2
import numpy as np

import cbir
from cbir.evaluation.cohort import Cohort
from cbir.evaluation.protocols import cross_validate
from cbir.evaluation.scores import score
from cbir.evaluation.splits import random_splits
from cbir.evaluation.trial import Split
from indexer.collection.collection import Collection
from indexer.density import BINARY, BIRADS, MIAS
from indexer.model.examples import Examples
from indexer.model.validation import fit_as_build
from indexer.pipeline import Recipe
from indexer.settings import Settings
from indexer.workers import Workers, no_progress
from tests.benchmarks.common import data_folder, heading, row
from tests.not_mammograms import not_mammograms
from tests.resavings import RESAVINGS

DATA = data_folder()
SETS = {
    "MIAS ROIs": ("mias/roi", "mias/Info.txt"),
    "MIAS films": ("mias/raw", "mias/Info.txt"),
    "DDSM": ("ddsm/images", "ddsm/labels.csv"),
    "Mayo": ("digital/mayo", None),
}
SEEDS = range(5)


@cache
def cohort(name, describes=None, method="texture", scale=()):
    images, labels = SETS[name]
    collection = Collection.gather(DATA / images, labels and DATA / labels, cbir.Columns(), scale=scale)
    found = Cohort.describe(collection, Recipe(method=method, describes=describes), Workers(), no_progress)
    if name == "Mayo":  # its class is the letter in the name
        cases = [replace(case, density=case.id[-2].lower()) for case in found.cases]
        return replace(found, cases=cases, examples=Examples.of(cases, found.examples.descriptors, BIRADS))
    return found


def settings_of(found):
    scale = next(scale for scale in (MIAS, BIRADS, BINARY) if found.cases[0].density in scale)
    return replace(Settings.choose(found.recipe.method, None), kind=found.recipe.describes, scale=scale)


def part(found, chosen):
    cases = [case for case, keep in zip(found.cases, chosen, strict=True) if keep]
    return replace(found, cases=cases, examples=found.examples[np.array(chosen)])


def set_aside(found):
    """The quarter of the DDSM patients on which nothing was tuned."""
    return np.array([zlib.crc32(case.patient.encode()) % 4 == 0 for case in found.cases])


def report(name, reference, queries=None, splits=None):
    settings, examples = settings_of(reference), reference.examples
    splits = splits or random_splits(examples, examples.patients, SEEDS, 5, None)
    found = score(
        cross_validate(reference, queries or reference, settings, splits, 10, Workers()),
        settings.scale,
        10,
        "",
    )
    row(
        name + (f" ({len(reference.refused)} refused, left out)" if reference.refused else ""),
        f"{found.accuracy.value:.1%} ({found.accuracy.low:.0%}–{found.accuracy.high:.0%})",
        f"{found.patient_accuracy.value:.1%}",
        f"{found.kappa.value:.3f} ({found.kappa.low:.2f}–{found.kappa.high:.2f})",
        f"{found.patient_kappa.value:.3f}",
        f"{found.precision_at_k.value:.3f}",
        f"{found.mean_average_precision.value:.3f}",
        f"{found.calibration_error:.3f}",
        f"{found.unfamiliar:.1%}",
    )


def figures():
    heading(
        "data",
        "accuracy",
        "for a patient",
        "linear κ",
        "for a patient",
        "precision@10",
        "mAP",
        "ECE",
        "unfamiliar",
    )


def development():
    figures()
    rois, films, ddsm = cohort("MIAS ROIs"), cohort("MIAS films"), cohort("DDSM")
    report("MIAS ROIs", rois)
    report("MIAS films", films)
    cut = cohort("MIAS films", "roi")
    assert [case.id for case in cut.cases] == [case.id for case in rois.cases]
    report("MIAS ROIs, queried with films", rois, cut)
    report("MIAS ROIs, `pixels`", cohort("MIAS ROIs", method="pixels"))
    report("MIAS films, `--binary`", cohort("MIAS films", scale=BINARY))
    report("DDSM, the three quarters used in development", part(ddsm, ~set_aside(ddsm)))


def held_out():
    figures()
    ddsm = cohort("DDSM")
    aside = set_aside(ddsm)
    report("DDSM, the quarter set aside", ddsm, splits=[Split(np.flatnonzero(~aside), np.flatnonzero(aside))])
    report("DDSM, all", ddsm)
    report("DDSM, all, `--binary`", cohort("DDSM", scale=BINARY))


def retrieval():
    heading("one breast of each patient indexed", "the other finds it in its top ten")
    for name in ("MIAS ROIs", "MIAS films"):
        found, hits = cohort(name), []
        for side in (0, 1):
            indexed, other = (found.examples[np.arange(start, len(found.cases), 2)] for start in (side, 1 - side))
            model = fit_as_build(indexed, settings_of(found))
            known, asked = (model.encode(half.descriptors).vectors for half in (indexed, other))
            nearest = np.linalg.norm(asked[:, None] - known, axis=2).argsort(axis=1)[:, :10]
            hits += (indexed.patients[nearest] == other.patients[:, None]).any(axis=1).tolist()
        row(name, f"{np.mean(hits):.2f}")


def ranks(model, examples):
    """Each example's label, or -1 where it is withheld."""
    opinions = model.opinions(examples.descriptors, model.encode(examples.descriptors))
    return np.array([-1 if (rank := model.judge([one]).rank) is None else rank for one in opinions])


def scanners():
    heading("index", "queries", "answered", "class a, labelled other than F", "class d, labelled other than D")
    for name in ("MIAS ROIs", "MIAS films"):
        reference = cohort(name)
        model = fit_as_build(reference.examples, settings_of(reference))
        for other in ("DDSM", "Mayo"):
            queries = cohort(other, reference.recipe.describes).examples
            labels, cells = ranks(model, queries), []
            for truth, right in ((0, 0), (3, 2)):
                given = labels[queries.ranks == truth]
                wrong = ((given >= 0) & (given != right)).sum()
                cells.append(f"{wrong / len(given):.0%} ({wrong} of {len(given)}; {(given >= 0).sum()} answered)")
            row(name, other, f"{(labels >= 0).mean():.0%}", *cells)
    heading("index", "photographs, text and noise given a label")
    with tempfile.TemporaryDirectory() as scratch:
        for name, method in (
            ("MIAS ROIs", "texture"),
            ("MIAS ROIs", "pixels"),
            ("MIAS films", "texture"),
            ("DDSM", "texture"),
        ):
            images, labels = (DATA / path for path in SETS[name])
            with cbir.Index.build(images, labels, path=Path(scratch, name + method), method=method) as index:
                results = list(index.query_many(not_mammograms()))
            labelled = [result.image for result in results if result.density]
            row(f"{name}, `{method}`", f"{len(labelled)} of {len(results)} {' '.join(labelled)}")


def remedy():
    """Dense or not, since the two sets' own scales differ. Half of the DDSM patients are the queries."""
    heading("DDSM patients added to the MIAS films", "answered", "right, of the answered")
    mias, ddsm = cohort("MIAS films", scale=BINARY), cohort("DDSM", scale=BINARY).examples
    for count in (0, 5, 10, 20, 40, 80):
        answered, right = [], []
        for seed in SEEDS:
            patients = np.random.default_rng(seed).permutation(np.unique(ddsm.patients))
            local, queries = (
                ddsm[np.isin(ddsm.patients, some)] for some in (patients[:count], patients[len(patients) // 2 :])
            )
            local = replace(local, patients=local.patients + len(mias.cases))
            both = Examples(*map(np.concatenate, zip(vars(mias.examples).values(), vars(local).values(), strict=True)))
            labels = ranks(fit_as_build(both, settings_of(mias)), queries)
            answered += (labels >= 0).tolist()
            right += (labels == queries.ranks)[labels >= 0].tolist()
        row(count, f"{np.mean(answered):.0%}", f"{np.mean(right):.0%}")


def shifted_and_noisy(film, folder):
    noise = np.random.default_rng(0).normal(0, 2, film.shape)
    moved = cv2.warpAffine(film, np.float32([[1, 0, 5], [0, 1, -7]]), film.shape[::-1])
    cv2.imwrite(str(path := folder / "shifted.png"), np.clip(moved + noise, 0, 255).round().astype(np.uint8))
    return path


def muscle_painted_black(film, folder):
    mask = cv2.imread(str(DATA / f"mias/masks/{folder.name}.png"), cv2.IMREAD_GRAYSCALE)
    cv2.imwrite(str(path := folder / "painted.png"), film * (mask != 255))
    return path


def resaving():
    """Every third patient's films are re-saved. Two indexes lack them, and one holds them."""
    heading(
        "re-saving",
        "same label, film index",
        "same label, ROI index",
        "original is nearest",
        "in the top ten",
    )
    films = sorted((DATA / "mias/raw").glob("*.png"))
    extras = {"muscle painted black": muscle_painted_black, "shifted and noisy": shifted_and_noisy}
    tried = [film for place, film in enumerate(films) if place // 2 % 3 == 0]
    pixels, names = (
        [cv2.imread(str(film), cv2.IMREAD_GRAYSCALE) for film in tried],
        [film.stem for film in tried],
    )
    with tempfile.TemporaryDirectory() as scratch:
        indexes = [
            cbir.Index.build(DATA / "mias" / images, DATA / "mias/Info.txt", path=Path(scratch, str(number)))
            for number, images in enumerate(("raw", "roi", "raw"))
        ]
        for index in indexes[:2]:
            index.remove(names)
            index.rebuild()
        before = [[result.density for result in index.query_many(tried)] for index in indexes[:2]]
        for name, resave in (RESAVINGS | extras).items():
            with tempfile.TemporaryDirectory() as copies:
                for stem in names:
                    Path(copies, stem).mkdir()
                paths = [resave(film, Path(copies, stem)) for film, stem in zip(pixels, names, strict=True)]
                *after, found = ([*index.query_many(paths)] for index in indexes)
            same = [
                np.mean([a.density == b for a, b in zip(*pair, strict=True)])
                for pair in zip(after, before, strict=True)
            ]
            near = [
                [one.id == stem for one in result.neighbours] or [False]
                for result, stem in zip(found, names, strict=True)
            ]
            row(
                name,
                *(f"{share:.1%}" for share in (*same, np.mean([n[0] for n in near]), np.mean([*map(any, near)]))),
            )


if __name__ == "__main__":
    sections = {one.__name__: one for one in (development, held_out, retrieval, scanners, remedy, resaving)}
    for section in sys.argv[1:] or sections:
        sections[section]()
