"""The paper's Table 1 under three protocols: `python -m tests.benchmarks.paper`.

The leaking protocol lives here and nowhere else. It needs a test image's label, so it cannot classify.
"""

from dataclasses import replace

import numpy as np
from sklearn.decomposition import PCA
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC

import cbir
from indexer.descriptors import pixels
from indexer.model.basis import Basis
from indexer.model.examples import hold_out
from indexer.model.fitting import nmf_parts
from tests.benchmarks.accuracy import DATA, SETS, cohort
from tests.benchmarks.common import heading, row

REPEATS, TEST_SHARE = 20, 0.3
PUBLISHED = {  # whole film, ROI
    ("pca", 5): (50.62, 55.62),
    ("pca", 10): (50.31, 57.81),
    ("nmf", 5): (72.43, 77.84),
    ("nmf", 10): (75.34, 83.19),
}


def leaking(name, decomposition, factors):
    """Every image is encoded against the basis of its own class alone, test images too."""
    found = cohort(name, method="pixels")
    length = np.prod(pixels.SHAPE[found.recipe.describes])
    examples = replace(found.examples, descriptors=found.examples.descriptors[:, -length:].astype(float))
    accuracies = []
    for seed in range(REPEATS):
        test = hold_out(examples.ranks, np.arange(len(examples)), seed, TEST_SHARE)
        encodings = np.zeros((len(examples), factors))
        for own in (examples.ranks == rank for rank in np.unique(examples.ranks)):
            train = examples.descriptors[own & ~test]
            if decomposition == "pca":
                encodings[own] = PCA(factors, random_state=0).fit(train).transform(examples.descriptors[own])
            else:
                encodings[own] = Basis(nmf_parts(train, factors)).encode(examples.descriptors[own])
        svm = make_pipeline(StandardScaler(), SVC()).fit(encodings[~test], examples.ranks[~test])
        accuracies.append(svm.score(encodings[test], examples.ranks[test]))
    return np.mean(accuracies)


if __name__ == "__main__":
    heading(
        "input",
        "features",
        "paper",
        "split by patient",
        "split by image",
        "by image, each in its own class's basis",
    )
    for column, name in enumerate(("MIAS films", "MIAS ROIs")):
        for (decomposition, factors), published in PUBLISHED.items():
            options = {
                "decomposition": decomposition,
                "factors": factors,
                "repeats": REPEATS,
                "test_share": TEST_SHARE,
            }
            honest = [
                cbir.evaluate(
                    *(DATA / path for path in SETS[name]), method="pixels", split_by=by, **options
                ).accuracy.value
                for by in ("patient", "image")
            ]
            ours = (f"{accuracy:.1%}" for accuracy in (*honest, leaking(name, decomposition, factors)))
            row(name, f"{decomposition.upper()}, {factors}", f"{published[column]:.1f}%", *ours)
