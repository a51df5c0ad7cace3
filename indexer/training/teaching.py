"""The student's targets: what the teachers make of each plain image, asked of every augmented copy of it.

Trained on the labels alone, a network memorises a few hundred women, their readers' slips included.
"""

from collections.abc import Sequence
from dataclasses import replace

import cv2
import numpy as np
from scipy.optimize import brentq
from scipy.special import expit
from sklearn.decomposition import PCA
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.preprocessing import scale

from indexer.anatomy.breast import CUTOUT_SHAPE
from indexer.anatomy.tissues import narrowing
from indexer.network.canvas import FEATURES, MAP_SHAPE, shrunk
from indexer.training import probes
from indexer.training.architecture import Network
from indexer.training.augment import augmented, plain
from indexer.training.batches import Lesson
from indexer.training.data import Sample
from indexer.training.loop import predict
from indexer.training.loss import DENSE_SHARES
from storage.arrays import Doubles, Floats

COPIES = 2  # augmented copies of each image, which show the probes what a scanner can change
OWN_SCORE = 0.5  # share of an image's predicted grade; the rest is the mean of the woman's images
LABEL_SHARE = 0.27  # of a target score; the rest is predicted without the woman's label
OWN_AREA = 0.4  # share of a target's dense area; the rest is the area that is typical of its score
COMPONENTS = 96  # principal components of the foundation's features, among which the steadiest are sought


def teach(mapper: Network, samples: Sequence[Sample]) -> tuple[list[Lesson], Doubles]:
    """A lesson for each real mammogram, and its score as predicted without its patient's labels."""
    examples, random = [plain(sample) for sample in samples], np.random.default_rng(0)
    maps = predict(mapper, examples).maps.numpy()
    copies = [probes.foundation_features(examples)]
    copies += [probes.foundation_features([augmented(one, random) for one in samples]) for _ in range(COPIES)]
    textures = np.stack([probes.texture_features(_mapped(*each)) for each in zip(samples, maps, strict=True)])

    grades = np.array([np.nan if sample.grade is None else sample.grade for sample in samples])
    patients = np.unique([sample.patient for sample in samples], return_inverse=True)[1]
    held_out = np.mean([probes.held_out_scores(each, grades, patients) for each in (copies, [textures])], axis=0)
    predicted = (
        OWN_SCORE * held_out + (1 - OWN_SCORE) * (np.bincount(patients, held_out) / np.bincount(patients))[patients]
    )
    scores = predicted + LABEL_SHARE * np.nan_to_num(grades - predicted)
    scores = np.nanmean(grades) + np.nanstd(grades) * scale(scores)

    features = _steady_features(samples, copies, scores)
    return [
        Lesson(_mapped(sample, logits, score), score, row)
        for sample, logits, score, row in zip(samples, maps, scores.tolist(), features, strict=True)
    ], held_out


def _mapped(sample: Sample, logits: Floats, score: float | None = None) -> Sample:
    """The sample with a teacher's maps, unless it has drawn ones. With `score`, the dense area leans towards that."""
    if sample.has_maps:
        return sample
    muscle = narrowing(expit(2 * logits[1])) * sample.view
    tissue, shift = shrunk(sample.planes[..., 0], MAP_SHAPE) * (1 - muscle), 0.0

    def area(shift: float) -> float:
        return float(np.average(expit(logits[0] + shift), weights=tissue))

    if score is not None:
        typical = np.interp(score, [-1, 0, 1, 2, 3, 4], [0.01, *DENSE_SHARES, 0.85])
        wanted = OWN_AREA * area(0) + (1 - OWN_AREA) * typical
        shift = brentq(lambda shift: area(shift) - wanted, -50, 50)
    planes = (cv2.resize(255 * plane, CUTOUT_SHAPE[::-1]) for plane in (expit(logits[0] + shift), muscle))
    return replace(sample, planes=np.dstack([sample.planes[..., 0], *planes]).astype(np.uint8), has_maps=True)


def _steady_features(samples: Sequence[Sample], copies: Sequence[Floats], scores: Doubles) -> Floats:
    """The directions that differ most between women, and least between a woman's breasts and reprocessed copies.

    What the score, the view and the data set explain is taken out: a search weighs the first two itself.
    """
    groups = np.array([sample.group for sample in samples])
    known = np.column_stack([scores, [sample.view for sample in samples], groups[:, None] == np.unique(groups)])
    rest = scale(np.vstack([copy - known @ np.linalg.lstsq(known, copy)[0] for copy in copies]))
    points = PCA(min(COMPONENTS, len(samples)), random_state=0).fit_transform(rest)
    women = [f"{sample.patient} {sample.view}" for sample in samples] * len(copies)
    analysis = LinearDiscriminantAnalysis("eigen", shrinkage=0.02).fit(points, women)
    features = points[: len(samples)] @ analysis.scalings_[:, :FEATURES]
    return np.asarray(features / features.std(), np.float32)
