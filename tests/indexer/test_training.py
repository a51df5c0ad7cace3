"""The parts of training. The whole of it takes hours, and is no test."""

import numpy as np
import pytest

from indexer.drawing.phantom import phantom
from indexer.network import canvas, provenance
from indexer.network.inference import WEIGHTS, assess
from indexer.training import augment
from indexer.training.data import cut_out, is_set_aside


@pytest.fixture(scope="module")
def samples():
    made = {(share, grade): phantom(share, 300) for share, grade in ((0.05, 0), (0.8, 3))}
    return [next(cut_out("phantom", str(key), one.pixels, key[1], "MLO", one.mask)) for key, one in made.items()]


def test_augmentation_keeps_the_truth_and_gives_finite_planes(samples):
    random = np.random.default_rng(0)
    for _ in range(60):
        fatty, dense = (augment.augmented(sample, random) for sample in samples)
        assert fatty.maps[0].mean() < 0.15 < dense.maps[0].mean()
        for example in (fatty, augment.impostor(samples[0], random)):
            assert example.canvas.shape == (canvas.PLANES, *canvas.SHAPE)
            assert np.isfinite(example.canvas).all()


def test_the_weights_saw_no_patient_that_is_set_aside_and_nothing_of_mias(data):
    for name in ("ddsm", "cdd-cesm"):
        for line in (data / name / "labels.csv").read_text().splitlines()[1:]:
            file, patient, *_ = line.split(",")
            assert provenance.was_trained_on(data / name / "images" / file) != is_set_aside(patient)
    assert not any(map(provenance.was_trained_on, (data / "mias/raw").iterdir()))


def test_the_weights_are_small():
    assert sum(path.stat().st_size for path in WEIGHTS.parent.glob("*.onnx")) < 6e6


@pytest.mark.filterwarnings("ignore")
def test_a_network_learns_and_its_export_gives_its_scores(samples, tmp_path):
    torch = pytest.importorskip("torch", reason="needs the train extra")
    from indexer.training import architecture, batches, distillation, export, loop

    torch.manual_seed(0)
    stream = batches.batches([batches.Lesson(sample) for sample in samples], {"phantom": 4}, impostors=0, seed=0)
    network = loop.train(architecture.Network((32, 48, 64)), stream, steps=40, rate=2e-3)
    network = distillation.distil(network, stream, steps=40, rate=1e-3)
    scores = loop.predict(network, [augment.plain(sample) for sample in samples]).score.tolist()
    export.write_weights(network, samples, tmp_path / WEIGHTS.name)
    exported = [assess(one.gray, one.planes[..., 0] > 0, tmp_path / WEIGHTS.name).score for one in samples]
    assert scores[0] + 0.5 < scores[1]
    assert exported == pytest.approx(scores, abs=0.2)
