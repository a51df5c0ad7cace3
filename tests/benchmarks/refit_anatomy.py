"""Refit the muscle and dense-tissue networks in `indexer/anatomy/tables`, and cross-validate them by patient.

    CBIR_DATA=... python -m tests.benchmarks.refit_anatomy [--only muscle|dense] [--folds 5]

The muscle is learnt from the masks of MIAS and ddsm-tissue, and from DDSM's CC views as films without one.
Dense tissue is learnt from the masks of ddsm-tissue, and from a few phantoms for the extremes.
No density class is read.
"""

import argparse
import json
import zlib
from dataclasses import asdict, dataclass, replace
from functools import partial

import cv2
import numpy as np
from scipy.special import expit, logsumexp, softmax
from scipy.stats import spearmanr
from threadpoolctl import threadpool_limits

from indexer.anatomy import dense, muscle
from indexer.anatomy.geometry import Patch, affine, as_field, blur, depth, resize, warp
from indexer.anatomy.masks import is_tissue
from indexer.anatomy.network import TABLES, Network
from indexer.anatomy.outline import Outline, exposed_part
from indexer.anatomy.picture import DENSE, MUSCLE
from indexer.anatomy.segment import BRIGHT_GRAY, BRIGHT_SHARE, find_breast, segment
from indexer.drawing.phantom import phantom
from indexer.errors import NoOutlineError
from indexer.reading.mammogram import Mammogram
from tests.benchmarks.common import data_folder, heading, row
from tests.benchmarks.films import Film, dice, films, percent_density

SHARPNESS = 0.03
"""A curve whose Dice is lower by this is e times less wanted."""
COPIES = {"MIAS": 6, "ddsm-tissue": 6}
"""Restyled copies of each film: more of those that are few."""


@dataclass(frozen=True)
class Lesson:
    """A breast and its muscle, on the sketch."""

    group: str
    patient: str
    outline: Outline
    truth: np.ndarray


def train(features, gradient, *, hidden, steps, batch, decay):
    """Adam on examples × features × columns; `gradient(scores, chosen)` is that of the loss by the scores."""
    rng = np.random.default_rng(0)
    sample = features[:: max(len(features) // 200, 1)].astype(np.float32)
    mean, spread = sample.mean(axis=(0, 2))[:, None], sample.std(axis=(0, 2))[:, None] + 1e-6
    shapes = (hidden, len(mean)), (hidden,), (hidden,), (1,)
    weights, biases, output, offset = parts = [as_field(rng.normal(0, 0.15, shape)) for shape in shapes]
    moments = [np.zeros((2, *shape), np.float32) for shape in shapes]
    for step in range(steps):
        chosen = rng.integers(len(features), size=batch)
        inputs = (features[chosen] - mean) / spread
        active = np.maximum(weights @ inputs + biases[:, None], 0)
        error = as_field(gradient(output @ active + offset, chosen)) / batch
        back = (active > 0) * error[:, None]
        slopes = (
            (back @ inputs.transpose(0, 2, 1)).sum(axis=0) * output[:, None] + decay * weights,
            back.sum(axis=(0, 2)) * output,
            (active @ error[..., None]).sum(axis=(0, 2)) + decay * output,
            error.sum(),
        )
        for part, slope, moment in zip(parts, slopes, moments, strict=True):
            moment[0] += 0.1 * (slope - moment[0])
            moment[1] += 0.01 * (slope**2 - moment[1])
            part -= 0.02 * (1 - step / steps) * moment[0] / (np.sqrt(moment[1]) + 1e-8)
    return Network(weights / spread.T, biases - (weights @ (mean / spread))[:, 0], output, offset)


def save(name, network):
    rounded = np.vectorize(lambda value: float(f"{value:.5g}"))
    lines = [f'"{part}": {json.dumps(rounded(values).tolist())}' for part, values in asdict(network).items()]
    TABLES.mkdir(exist_ok=True)
    (TABLES / f"{name}.json").write_text("{\n" + ",\n".join(lines).replace("], [", "],\n  [") + "\n}\n")


def fold_of(patient, folds):
    return zlib.crc32(patient.encode()) % folds


def restyled(pixels, breast, rng):
    """The same breast from another unit: a film with another tone curve, or a processed digital image."""
    pixels = pixels / pixels[breast].max()
    if rng.random() < 0.35:
        return as_field(1 - (1 - pixels.clip(0, 1)) ** rng.uniform(0.8, 2)) * breast
    size = breast.sum() ** 0.5
    layers = np.minimum(depth(breast) / size * 50, 10)
    bands = (pixels[breast & (np.abs(layers - layer) < 1)] for layer in range(1, 11))
    steps = [np.quantile(band, 0.3) if band.size else 0 for band in bands]
    thickness = np.interp(layers, range(11), np.maximum.accumulate([0, *steps]))
    evened = pixels + rng.uniform(0.75, 1) * (max(steps) - thickness) - rng.uniform(0, 0.8) * max(steps)
    around = blur(evened * breast, size / 15) / (blur(breast, size / 15) + 1e-6)
    sharpened = evened + rng.uniform(0, 1.5) * (evened - around)
    skin = rng.uniform(0, 0.6) * max(steps) * np.exp(-((layers / rng.uniform(1, 3)) ** 2))
    return as_field(np.maximum(sharpened + skin, 0.02) ** rng.uniform(1, 1.5) * breast)


def repositioned(lesson, rng):
    """The same breast a little wider or narrower, with a little less of the chest wall and the armpit."""
    rows, columns = lesson.truth.shape
    across, left, top = rng.uniform(0.85, 1.18), rng.uniform(0, 3), rng.uniform(0, 10)
    shape = int(rows - top), int((columns - left) / across)
    moved = partial(warp, to_source=affine(across, x=left, y=top), shape=shape)
    sketch = replace(lesson.outline.sketch, pixels=moved(lesson.outline.sketch.pixels))
    outline = replace(lesson.outline, sketch=sketch, breast=moved(lesson.outline.breast))
    return replace(lesson, outline=outline, truth=moved(np.uint8(lesson.truth)) > 0)


def phantoms(count):
    for seed, density in enumerate(np.linspace(0.02, 0.9, count)):
        made = phantom(density, seed, view="CC" if seed % 2 else "MLO")
        yield Film(f"p{seed}", Mammogram(made.pixels / np.float32(255), made.mask.shape), made.mask)


def lessons(data):
    def lesson(group, film: Film):
        outline = find_breast(exposed_part(Patch.of(film.mammogram)))[1]
        truth = np.zeros(outline.breast.shape, bool)
        if film.mask is not None:
            truth = warp(film.mask, outline.sketch.to_stored, truth.shape, cv2.INTER_NEAREST) == MUSCLE
        return Lesson(group, film.patient, outline, truth)

    for group in ("MIAS", "ddsm-tissue", "DDSM CC"):
        for number, film in enumerate(films(data, group)):
            try:
                yield lesson(group, film)
                if film.mask is not None and number % 3 == 0:
                    painted = replace(film.mammogram, pixels=film.mammogram.pixels * (film.mask != MUSCLE))
                    yield lesson("muscle painted out", replace(film, mammogram=painted, mask=None))
            except NoOutlineError:
                continue


def wanted_curves(lesson, grid):
    """How much each curve is wanted, and last, how much no muscle is."""
    edges = muscle.fan().edges
    # The MIAS masks also hold skin folds and slivers of the rim, which are no muscle.
    solid = cv2.morphologyEx(np.uint8(lesson.truth), cv2.MORPH_OPEN, np.ones((3, 3), np.uint8))
    attached = np.logical_and.accumulate(solid[:, 1:] > 0, axis=1)
    attached = np.hstack([attached[:, :1], attached])
    if attached[: len(attached) // 4].sum() < 0.005 * lesson.outline.breast.sum():
        return np.append(np.zeros(len(edges)), 1)
    cell = len(attached) / muscle.ROWS
    truth = warp(as_field(attached), np.diag([cell, cell, 1]), grid.breast.shape, border=cv2.BORDER_CONSTANT)
    ends = np.arange(muscle.ROWS), np.clip(np.rint(edges), 0, muscle.COLUMNS).astype(int)
    shared, area = (np.pad(a.cumsum(axis=1), [(0, 0), (1, 0)])[ends].sum(axis=1) for a in (truth, grid.breast))
    return np.append(softmax(2 * shared / (area + truth.sum()) / SHARPNESS), 0)


def refit_muscle(data, folds):
    rng = np.random.default_rng(0)
    course = list(lessons(data))
    examples = []
    for lesson in course:
        for copy in range(COPIES.get(lesson.group, 1)):
            posed = repositioned(lesson, rng) if copy else lesson
            seen = muscle.Grid.of(posed.outline)
            wanted = as_field(wanted_curves(posed, seen))
            if rng.random() < 0.35:
                pixels = restyled(seen.pixels, seen.breast, rng)
                seen = replace(seen, pixels=pixels / np.quantile(pixels[seen.breast], 0.85))
            if lesson.group == "DDSM CC" and rng.random() < 0.5:
                seen = muscle.Grid(seen.pixels[::-1].copy(), seen.breast[::-1].copy())
            examples.append((lesson.patient, muscle.features(seen).astype(np.float16), wanted))
    patients, features, targets = map(np.array, zip(*examples, strict=True))

    def fit(kept):
        def gradient(scores, chosen):
            return np.exp(scores - np.logaddexp(logsumexp(scores, axis=1), 0)[:, None]) - wanted[chosen, :-1]

        wanted = targets[kept]
        return train(features[kept], gradient, hidden=32, steps=3500, batch=16, decay=5e-3)

    save("muscle", fit(slice(None)))
    if not folds:
        return
    networks = [fit([fold_of(patient, folds) != fold for patient in patients]) for fold in range(folds)]
    heading(f"muscle, {folds} folds by patient", "films", "Dice", "over 5% of the breast")
    for group in dict.fromkeys(lesson.group for lesson in course):
        scores = []
        for lesson in (lesson for lesson in course if lesson.group == group):
            breast = lesson.outline.breast > 0
            network = networks[fold_of(lesson.patient, folds)]
            found = muscle.find_muscle(lesson.outline, network).region(breast.shape) & breast
            scores.append((dice(found, lesson.truth), found.sum() > 0.05 * breast.sum()))
        overlap, large = np.mean(scores, axis=0)
        row(group, len(scores), f"{overlap:.3f}" if group in ("MIAS", "ddsm-tissue") else "", f"{large:.1%}")


def refit_dense(data, folds):
    rng = np.random.default_rng(0)
    annotated = list(films(data, "ddsm-tissue"))
    examples, pictures = [], {}
    for film in [*annotated, *phantoms(14)]:
        anatomy = segment(film.mammogram)
        pictures[film.name] = anatomy.picture.pixels, is_tissue(anatomy.mask)
        truth = as_field(warp(film.mask, anatomy.to_stored, anatomy.mask.shape, cv2.INTER_NEAREST) == DENSE)
        tissue = is_tissue(anatomy.mask)
        for copy in range(12):
            pixels, mask = anatomy.picture.pixels, anatomy.mask
            if copy >= 6:
                other = restyled(as_field(pixels), mask > 0, rng)
                other *= BRIGHT_GRAY / np.quantile(other[tissue], BRIGHT_SHARE)
                pixels = np.uint8(np.clip(other, mask > 0, 255))
            planes = dense.features(pixels, tissue)
            cells = rng.choice(np.flatnonzero(resize(as_field(tissue), planes.shape[1:]) > 0.5), 300)
            wanted = resize(truth, planes.shape[1:]).take(cells)
            examples.append((film.patient, planes.reshape(len(planes), -1)[:, cells], wanted))
    patients, features, targets = map(np.array, zip(*examples, strict=True))

    def fit(kept):
        def gradient(scores, chosen):
            return (expit(scores) - wanted[chosen]) / scores.shape[1]

        wanted = targets[kept]
        return train(features[kept], gradient, hidden=6, steps=600, batch=24, decay=3e-3)

    save("dense", fit(slice(None)))
    if not folds:
        return
    found = []
    for film in annotated:
        pixels, tissue = pictures[film.name]
        found.append(100 * dense.find_dense(pixels, tissue, fit(patients != film.patient))[tissue].mean())
    true = [percent_density(film.mask) for film in annotated]
    heading("percent density, one patient left out", "films", "Spearman", "mean error, points")
    row(
        "ddsm-tissue",
        len(true),
        f"{spearmanr(found, true)[0]:.3f}",
        f"{np.abs(np.subtract(found, true)).mean():.1f}",
    )


def main():
    refits = {"muscle": refit_muscle, "dense": refit_dense}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", choices=refits)
    parser.add_argument("--folds", type=int, default=5, help="0 fits without cross-validating")
    options = parser.parse_args()
    cv2.setNumThreads(1)
    with threadpool_limits(1):
        for name in [options.only] if options.only else refits:
            refits[name](data_folder(), options.folds)


if __name__ == "__main__":
    main()
