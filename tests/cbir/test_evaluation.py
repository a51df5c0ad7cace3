import cv2
import numpy as np
import pytest
from sklearn.metrics import cohen_kappa_score

import cbir
from cbir.evaluation import trial
from cbir.evaluation.evaluation import score
from indexer.density import BIRADS, MIAS
from tests.collection import sql
from tests.dicom_files import write_dicom


def with_column(collection, tmp_path, value_of):
    head, *rows = collection.labels.read_text().splitlines()
    (table := tmp_path / "split.csv").write_text(
        "\n".join([f"{head},My Split", *(f"{row},{value_of(place)}" for place, row in enumerate(rows))])
    )
    return table


def test_cross_validation_never_fits_on_a_test_patient(collection, monkeypatch):
    seen, fit = [], trial.fit_as_build
    monkeypatch.setattr(trial, "fit_as_build", lambda train, settings: seen.append(train) or fit(train, settings))
    found = cbir.evaluate(collection.films, collection.labels, repeats=2, folds=3, k=5, jobs=1)
    for number, train in enumerate(seen):
        tested = {int(one.patient[1:]) for one in found.predictions if (one.repeat, one.fold) == divmod(number, 3)}
        assert sorted([*tested, *set(train.patients // 2)]) == list(range(18))
    assert (len(seen), found.images, found.patients, np.sum(found.confusion)) == (6, 36, 18, 72)
    assert 0.7 < found.accuracy.value <= found.accuracy.high


def test_an_own_split_answers_as_an_index_built_from_it_does(collection, copy, tmp_path):
    table = with_column(collection, tmp_path, lambda place: "Train" if place < 24 else "test")
    found = cbir.evaluate(collection.films, table, split_column="my split")
    copy.remove(one.id for one in found.predictions)
    copy.rebuild()
    for one in found.predictions:
        result = copy.query(collection.films / f"{one.id}.png")
        assert one.probabilities == result.probabilities
        assert one.hits == tuple(near.density == one.truth for near in result.neighbours)
    again = cbir.evaluate(collection.films, table, index=copy)
    assert (again.confusion, len(again.left_out)) == (found.confusion, 24)


def test_leaks_are_refused(collection, built, tmp_path):
    with pytest.raises(cbir.TableError, match=r"patient p000.* in both train and test"):
        table = with_column(collection, tmp_path, lambda place: ("train", "test")[place % 2])
        cbir.evaluate(collection.films, table, split_column="My Split")
    with pytest.raises(cbir.CollectionError, match="has not seen"):
        cbir.evaluate(collection.films, collection.labels, index=built, source="renamed")
    table.write_text(collection.labels.read_text().replace("patient", "note"))
    with pytest.raises(cbir.CollectionError, match=r'"note" looks like the patient.* inflates'):
        cbir.evaluate(collection.films, table)


def test_a_column_that_looks_like_the_patient_is_named(collection, tmp_path, inline):
    rows = ["file,Frau,density,side"]
    for line in collection.labels.read_text().splitlines()[1:]:
        name, patient, density, side = line.split(",")
        pixels = cv2.imread(str(collection.films / name), cv2.IMREAD_GRAYSCALE)
        write_dicom(tmp_path / f"{name}.dcm", pixels, PatientID=f"anon{len(rows)}")
        rows.append(f"{name},{patient},{density},{side}")
    (table := tmp_path / "t.csv").write_text("\n".join(rows))
    with pytest.raises(cbir.CollectionError, match='column "Frau" looks like the patient'):
        cbir.evaluate(tmp_path, table)
    assert cbir.evaluate(tmp_path, table, columns=cbir.Columns(patient="Frau"), repeats=1, folds=2).patients == 18


@pytest.mark.parametrize("suffix", ["png", "jpg"])
def test_an_index_knows_its_images_under_any_name_and_another_opencv(suffix, collection, copy, tmp_path, inline):
    sql(copy, "UPDATE cases SET digest = 'other' || row")
    for number, path in enumerate([*sorted(collection.films.iterdir())[:3], collection.film]):
        cv2.imwrite(str(tmp_path / f"{number}.{suffix}"), cv2.imread(str(path), cv2.IMREAD_GRAYSCALE))
    (table := tmp_path / "t.csv").write_text("file,patient,density\n0,a,F\n1,b,F\n2,c,G\n3,d,G")
    found = cbir.evaluate(tmp_path, table, index=copy)
    assert (found.left_out, found.images) == (("0", "1", "2"), 1)


def test_the_papers_protocol_is_labelled_as_such(collection):
    options = {"method": "pixels", "decomposition": "pca", "factors": 5, "test_share": 0.3, "repeats": 2}
    found = cbir.evaluate(collection.films, collection.labels, split_by="image", **options)
    assert "both sides" in found.protocol
    assert len(found.predictions) == 2 * 11


def test_kappa_is_scikit_learns_and_its_interval_holds_it():
    random = np.random.default_rng(0)
    truths = random.integers(4, size=200)
    answers = np.clip(truths + random.integers(-1, 2, size=200), 0, 3)
    pairs = enumerate(zip(truths, answers, strict=True))
    predictions = [cbir.Prediction(str(n), str(n // 2), BIRADS[t], "ok", BIRADS[a]) for n, (t, a) in pairs]
    kappa = score(predictions, BIRADS, 1, "").kappa
    assert kappa.value == pytest.approx(cohen_kappa_score(truths, answers, weights="linear"))
    assert kappa.value - 0.15 < kappa.low < kappa.value < kappa.high < kappa.value + 0.15


def test_figures_by_hand():
    sure = {"F": 0.9, "G": 0.1, "D": 0.0}
    predictions = [
        cbir.Prediction("1", "a", "F", "ok", "F", sure, hits=(True, False), average_precision=1),
        cbir.Prediction("2", "b", "G", "ok", "F", sure, hits=(False, False)),
        cbir.Prediction("3", "c", "D", "unfamiliar", hits=(True, True), average_precision=0.5),
    ]
    found = score(predictions, MIAS, 2, "")
    assert found.confusion == ((1, 0, 0, 0), (1, 0, 0, 0), (0, 0, 0, 1))
    assert (found.accuracy.value, found.unfamiliar, found.kappa.value) == pytest.approx((1 / 3, 1 / 3, 0))
    assert (
        found.precision_at_k.value,
        found.mean_average_precision.value,
        found.calibration_error,
    ) == pytest.approx((0.5, 0.5, 0.4))


def test_mias_stays_accurate(data):
    found = cbir.evaluate(data / "mias/roi", data / "mias/Info.txt", repeats=1)
    assert found.accuracy.value > 0.72
    assert found.precision_at_k.value > 0.68


@pytest.fixture
def with_features(collection, tmp_path):
    def evaluate(ids, features, **options):
        np.savez(tmp_path / "own.npz", ids=ids, features=features)
        options = {"folds": 3, "repeats": 1, "k": 3, "jobs": 1} | options
        return cbir.evaluate(collection.films, collection.labels, features=tmp_path / "own.npz", **options)

    return evaluate


NAMES = [f"phantom{patient:03}{side}" for patient in range(18) for side in "LR"]


def test_own_features_are_scored_on_the_same_folds_and_compared(with_features):
    noise, classes = np.random.default_rng(0).normal(size=(36, 8)), np.arange(36)[:, None] // 2 % 3
    paths = [f"C:\\films\\{name}.png" for name in NAMES]
    chance, perfect = with_features(NAMES, noise), with_features(paths[:0:-1], 1e-6 * (classes + noise / 10)[:0:-1])
    assert chance.accuracy.value < 0.55 and perfect.accuracy.value == 1
    ours, gap = chance.comparison.built_in, chance.comparison.difference["accuracy"]
    assert [(one.id, one.fold) for one in ours.predictions] == [(one.id, one.fold) for one in chance.predictions]
    assert (
        gap.value == pytest.approx(chance.accuracy.value - ours.accuracy.value) and gap.low < gap.value < gap.high < 0
    )
    assert chance.to_dict()["difference"]["accuracy_interval"] == [gap.low, gap.high]
    assert (perfect.images, perfect.comparison.built_in.images, perfect.comparison.left_out) == (35, 35, (NAMES[0],))
    patients = chance.patient_predictions
    assert (
        len(patients) == 18 and np.mean([one.truth == one.density for one in patients]) == chance.patient_accuracy.value
    )


@pytest.mark.parametrize(
    ("ids", "features", "words"),
    [
        (NAMES, np.ones((35, 2)), "36 ids"),
        (np.array(NAMES, object), np.ones((36, 2)), "plain arrays"),
        (["nobody"], np.ones((1, 2)), "no id"),
        (NAMES[:1] * 2, np.ones((2, 2)), "rows 1 and 2"),
        (NAMES, np.full((36, 2), np.nan), "NaN"),
    ],
)
def test_unusable_features_are_named(with_features, ids, features, words):
    with pytest.raises(cbir.TableError, match=words):
        with_features(ids, features)
