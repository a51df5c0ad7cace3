"""What `cbir measure` gives on the real sets: `python -m tests.benchmarks.network [SECTION...]`.

The sections are grades, masks, windows and refusals; by default, all. Only images of patients that the installed
weights never saw are scored, so with weights from `--films-only` the rows of CDD-CESM are of an unseen scanner.
"""

import csv
import sys
from collections import defaultdict
from itertools import pairwise
from pathlib import Path

import cv2
import numpy as np
from scipy.stats import spearmanr
from sklearn.metrics import cohen_kappa_score

import cbir
from indexer.anatomy.geometry import leans_right
from indexer.anatomy.masks import percent_density
from indexer.density import BIRADS, MIAS
from indexer.network.provenance import was_trained_on
from tests.benchmarks.common import data_folder, heading, row
from tests.not_mammograms import not_mammograms

DATA = data_folder()
TABLES = {
    "DDSM": ("ddsm/images", "ddsm/labels.csv"),
    "CDD-CESM": ("cdd-cesm/images", "cdd-cesm/labels.csv"),
    "MIAS": ("mias/raw", "mias/raw_labels.csv"),
}
RESAMPLES = 500


def unseen(name):
    """The rows of a label table, each with its file's path."""
    if name == "Mayo":  # its class is the letter in the name
        files = sorted((DATA / "digital/mayo").glob("*.jpg"))
        return [{"file": file, "patient": file.stem, "density": file.stem[-2].lower()} for file in files]
    images, table = TABLES[name]
    with (DATA / table).open() as lines:
        rows = [one | {"file": DATA / images / one["file"]} for one in csv.DictReader(lines)]
    return [one for one in rows if not was_trained_on(one["file"])]


def gray(file):
    return cv2.imread(str(file), cv2.IMREAD_GRAYSCALE)


def shrunk(pixels, side):
    factor = min(side / max(pixels.shape), 1)
    return cv2.resize(pixels, None, fx=factor, fy=factor, interpolation=cv2.INTER_AREA)


def kappa(truths, given, patients):
    """With its 95% interval, from a bootstrap over patients."""
    groups, random = [np.flatnonzero(patients == one) for one in np.unique(patients)], np.random.default_rng(0)
    draws = (
        np.concatenate([groups[at] for at in random.integers(len(groups), size=len(groups))]) for _ in range(RESAMPLES)
    )
    value, *others = (
        cohen_kappa_score(truths[at], given[at], labels=range(4), weights="linear") for at in (slice(None), *draws)
    )
    return "{:.2f} ({:.2f}–{:.2f})".format(value, *np.nanpercentile(others, [2.5, 97.5]))


def calibration_error(chances, truths):
    sure, right = chances.max(axis=1), chances.argmax(axis=1) == truths
    return np.abs(np.bincount(np.minimum(sure * 10, 9).astype(int), sure - right)).sum() / len(sure)


def grades():
    heading(
        "data", "images", "answered", "view right", "linear κ", "for a patient", "ECE",
        "Spearman: score", "percent density", "densest class under 25%",
    )  # fmt: skip
    for name, side in (("DDSM", 0), ("CDD-CESM", 0), ("CDD-CESM", 256), ("Mayo", 0), ("Mayo", 256), ("MIAS", 0)):
        rows, scale = unseen(name), MIAS if name == "MIAS" else BIRADS
        found = cbir.measure([shrunk(gray(one["file"]), side) if side else one["file"] for one in rows])
        pairs = [(one, result) for one, result in zip(rows, found, strict=True) if result.status == "ok"]
        truths, patients = (
            np.array([scale.index(one["density"]) for one, _ in pairs]),
            np.array([one["patient"] for one, _ in pairs]),
        )
        scores, percents = np.array([(result.score, result.percent_density) for _, result in pairs]).T
        chances = np.array([list(result.probabilities.values()) for _, result in pairs])
        agreement = ["", "", ""]
        if scale == BIRADS:
            women = np.unique(patients)
            pooled = np.array(
                [(truths[patients == one].max(), chances[patients == one].mean(axis=0).argmax()) for one in women]
            )
            agreement = [
                kappa(truths, chances.argmax(axis=1), patients),
                kappa(*pooled.T, women),
                f"{calibration_error(chances, truths):.2f}",
            ]
        row(
            name + (f", {side} pixels" if side else ""),
            len(rows),
            f"{len(pairs) / len(rows):.1%}",
            f"{np.mean([one['view'] == result.view for one, result in pairs]):.1%}" if "view" in rows[0] else "",
            *agreement,
            *(f"{spearmanr(values, truths)[0]:.2f}" for values in (scores, percents)),
            f"{(percents[truths == len(scale) - 1] < 25).sum()} of {(truths == len(scale) - 1).sum()}",
        )


def masks():
    heading("percent density against drawn masks", "films", "Spearman", "mean error, points")
    files = sorted((DATA / "ddsm-tissue/images").iterdir())
    for name, trained in (("patients set aside", False), ("patients trained on", True)):
        chosen = [file for file in files if was_trained_on(file) == trained]
        found = np.array([one.percent_density for one in cbir.measure(chosen)])
        drawn = [percent_density(gray(DATA / "ddsm-tissue/masks" / file.name)) for file in chosen]
        row(name, len(chosen), f"{spearmanr(found, drawn)[0]:.2f}", f"{np.abs(found - drawn).mean():.1f}")
    heading("percent density of one woman", "pairs", "correlation")
    for name, same, differs in (
        ("DDSM", "view", "laterality"),
        ("MIAS", "view", "laterality"),
        ("DDSM", "laterality", "view"),
    ):
        rows, pairs = unseen(name), defaultdict(dict)
        for one, result in zip(rows, cbir.measure([one["file"] for one in rows]), strict=True):
            if result.status == "ok":
                pairs[one["patient"], one[same]][one[differs]] = result.percent_density
        both = [[pair[key] for key in sorted(pair)] for pair in pairs.values() if len(pair) == 2]
        row(f"{name}, by {differs}", len(both), f"{np.corrcoef(np.transpose(both))[0, 1]:.2f}")


def black_fat(pixels):
    low, high = np.quantile(pixels[pixels > 3], [0.15, 0.99])
    return np.clip((pixels - low) / (high - low) * 255, 0, 255).astype(np.uint8)


WINDOWS = {
    "`150 + 0.25 × gray`": lambda pixels: np.rint(150 + 0.25 * pixels).astype(np.uint8),
    "gamma 0.6": lambda pixels: np.rint(255 * (pixels / 255) ** 0.6).astype(np.uint8),
    "gamma 1.8": lambda pixels: np.rint(255 * (pixels / 255) ** 1.8).astype(np.uint8),
    "the darkest 15% black": black_fat,
    "shrunk to 256 pixels": lambda pixels: shrunk(pixels, 256),
}


def windows():
    heading("change", "data", "answered", "same grade", "mean change of percent density, points")
    for name, sets in (("digital", ("CDD-CESM", "Mayo")), ("DDSM", ("DDSM",))):
        images = [shrunk(gray(one["file"]), 1024) for each in sets for one in unseen(each)]
        before = list(cbir.measure(images))
        for change, apply in WINDOWS.items():
            after = cbir.measure([apply(image) for image in images])
            pairs = [pair for pair in zip(before, after, strict=True) if pair[0].density and pair[1].density]
            same, moved = np.mean(
                [(a.density == b.density, abs(a.percent_density - b.percent_density)) for a, b in pairs], axis=0
            )
            row(change, name, f"{len(pairs) / len(images):.0%}", f"{same:.0%}", f"{moved:.1f}")


def facing_right(pixels):
    """Less its black margins."""
    columns = np.flatnonzero(pixels.max(axis=0) > 10)
    return pixels[:, columns[0] : columns[-1] + 1][:, :: -1 if leans_right(pixels) else 1]


def crop(pixels, share):
    side, top, left = len(pixels) // 3, int(share * len(pixels)), int(share * pixels.shape[1] / 2)
    return pixels[top : top + side, left : left + side]


def refusals():
    heading("images", "refused")
    sets = {name: sorted((DATA / images).iterdir()) for name, (images, _) in TABLES.items()}
    sets["subtractions of unseen patients"] = [
        one for one in (DATA / "cdd-cesm/subtracted").iterdir() if not was_trained_on(one)
    ]
    sets |= {"MIAS ROIs": sorted((DATA / "mias/roi").glob("*.pgm")), "photographs, text and noise": not_mammograms()}
    films = [facing_right(gray(one["file"])) for name in TABLES for one in unseen(name)[::12]]
    pairs = [(one, cv2.resize(other, one.shape[::-1])) for one, other in pairwise(films)]
    sets["two breasts, back to back"] = [np.hstack([one[:, ::-1], other]) for one, other in pairs]
    sets["two breasts, facing"] = [np.hstack([one, other[:, ::-1]]) for one, other in pairs]
    sets["crops of a third of the height"] = [crop(one, share) for one in films for share in (0.2, 0.4)]
    sets["masks"] = sorted((DATA / "ddsm-tissue/masks").iterdir()) + sorted((DATA / "mias/masks").iterdir())[::8]
    for name, images in sets.items():
        refused = [one.image for one in cbir.measure(images) if one.status == "refused"]
        which = f" ({', '.join(Path(one).stem for one in refused)})" * (0 < len(refused) < 9)
        row(name, f"{len(refused)} of {len(images)}{which}")


if __name__ == "__main__":
    sections = {one.__name__: one for one in (grades, masks, windows, refusals)}
    for section in sys.argv[1:] or sections:
        sections[section]()
