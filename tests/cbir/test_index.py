import pickle
import shutil
import sys
from dataclasses import replace

import cv2
import numpy as np
import pytest

import cbir
from tests.collection import everything_in, film, run, save
from tests.dicom_files import write_dicom
from tests.not_mammograms import not_mammograms
from tests.resavings import RESAVINGS


def pixels(path):
    return cv2.imread(str(path), cv2.IMREAD_GRAYSCALE)


def test_new_patients_get_their_class_and_neighbours_of_it(built, collection, capfd):
    for result, truth in zip(built.query_many(collection.new), collection.truths.values(), strict=True):
        assert result.density == truth == max(result.probabilities, key=result.probabilities.get)
        assert sum(result.probabilities.values()) == pytest.approx(1)
        assert result.neighbours[0].density == truth
        assert [one.distance for one in result.neighbours] == sorted(one.distance for one in result.neighbours)
    assert capfd.readouterr() == ("", "")


def test_a_path_an_array_bytes_and_a_batch_in_workers_agree(built, collection):
    path = collection.films / "phantom007R.png"
    batch = {result.image: result for result in built.query_many(collection.films, jobs=2)}
    forms = [built.query(image) for image in (path, str(path), pixels(path), path.read_bytes())]
    for result in (*forms, replace(built.query_case("phantom007R"), case=None)):
        assert result.to_dict() | {"image": str(path)} == batch[str(path)].to_dict()
    first = forms[0].neighbours[0]
    assert (first.id, first.distance, first.same_image) == ("phantom007R", 0, True)
    assert pickle.loads(pickle.dumps(forms[0])) == forms[0]


@pytest.mark.parametrize("name", RESAVINGS)
def test_a_re_saved_film_keeps_its_label_and_finds_its_original(name, built, collection, tmp_path):
    result = built.query(RESAVINGS[name](pixels(collection.films / "phantom002L.png"), tmp_path))
    assert (result.density, result.neighbours[0].id) == ("D", "phantom002L")


def test_distances_are_those_of_the_exported_vectors(built, collection, tmp_path):
    built.export(tmp_path / "out.npz")
    with np.load(tmp_path / "out.npz") as arrays:
        distances = dict(
            zip(arrays["ids"], np.linalg.norm(arrays["vectors"] - arrays["vectors"][0], axis=1), strict=True)
        )
        assert (arrays["encodings"] >= 0).all()
    for neighbour in built.query(collection.films / "phantom000L.png", 36).neighbours:
        assert neighbour.distance == pytest.approx(distances[neighbour.id], abs=1e-4)


def test_filters_apply_inside_the_search(built, collection):
    found = built.query(
        collection.film, 5, where={"Laterality": "r", "density": "D"}, exclude_patients="p002"
    ).neighbours
    assert sorted(one.id for one in found) == [f"phantom{number:03}R" for number in (5, 8, 11, 14, 17)]
    with pytest.raises(cbir.OptionError, match="filter on density, patient, source, laterality"):
        built.query(collection.film, where={"colour": "red"})


def test_a_filter_takes_a_column_as_the_table_spells_it(copy, collection, tmp_path):
    (table := tmp_path / "sites.csv").write_text("file,density,ScannerModel\nphantom018L,F,north\n")
    copy.add(collection.new, table)
    assert [case.id for case in copy.cases({"ScannerModel": "north"})] == ["phantom018L"]


def test_one_bad_image_raises_alone_and_is_refused_in_a_batch(built, collection, tmp_path):
    with pytest.raises(cbir.ImageError, match=r"gone\.png: cannot be opened"):
        built.query(tmp_path / "gone.png")
    assert [one.status for one in built.query_many([tmp_path / "gone.png", collection.film])] == [
        "refused",
        "ok",
    ]
    for k in (0, 37):
        with pytest.raises(cbir.OptionError, match="holds 36 cases"):
            built.query_many([collection.film], k)


@pytest.mark.parametrize("method", ["texture", "pixels"])
def test_an_index_of_rois_cuts_films_and_labels_no_photograph(method, built, collection, tmp_path):
    options = {"path": tmp_path / "x", "method": method, "cut_roi": True, "binary": True}
    with cbir.Index.build(collection.films, collection.labels, **options) as index:
        assert (index.info().kind, index.info().classes) == ("roi", {"non-dense": 24, "dense": 12})
        assert [index.query(collection.new / f"phantom0{n}L.png").density for n in (18, 20)] == [
            "non-dense",
            "dense",
        ]
        results = [*index.query_many(not_mammograms(), jobs=1), *built.query_many(not_mammograms(), jobs=1)]
    assert {result.status for result in results} == {"unfamiliar", "refused"}
    assert all(bool(result.neighbours) == (result.status == "unfamiliar") for result in results)
    assert {(result.density, result.probabilities) for result in results} == {(None, None)}


def test_dicom_is_pooled_by_study_and_no_name_is_stored(copy, collection, tmp_path):
    (folder := tmp_path / "pacs").mkdir()
    for number, path in enumerate(collection.truths):
        tags = {"PatientID": f"id{number // 2}", "StudyInstanceUID": f"2.25.{number // 2 + 1}"}
        write_dicom(
            folder / f"{number % 2}-{number}",
            pixels(path),
            PatientName="Secret^Name",
            PatientBirthDate="19510203",
            **tags,
        )
    exams = list(copy.query_many(folder, exam=True))
    assert [(exam.image, exam.density, len(exam.views)) for exam in exams] == [
        (f"study 2.25.{number}", density, 2) for number, density in enumerate("FGD", 1)
    ]
    assert len({one.id for one in exams[0].neighbours}) == 10
    copy.add(folder)
    assert len(copy.cases({"patient": "id1"})) == 2
    assert not any(secret in everything_in(copy.path) for secret in (b"Secret", b"19510203"))


def test_named_files_are_one_exam_and_a_heap_of_files_is_not(built, collection, tmp_path):
    (exam,) = built.query_many([collection.film, collection.new / "phantom019R.png", tmp_path / "gone"], exam=True)
    assert (exam.density, [view.status for view in exam.views]) == ("G", ["ok", "ok", "refused"])
    with pytest.raises(cbir.CollectionError, match="give each exam a folder"):
        list(built.query_many([film(seed)[::4, ::4] for seed in range(17)], exam=True, jobs=1))


@pytest.mark.parametrize(
    "files",
    [
        {
            "a.dcm": {"PatientID": "w1", "StudyInstanceUID": "2.25.5"},
            "b.dcm": {"PatientID": "w2", "StudyInstanceUID": "2.25.5"},
        },
        {"a.dcm": {"PatientID": "Doe^Jane"}, "b.dcm": {"PatientID": "12345678"}},
        {"mdb101.png": {}, "mdb132.png": {}},
    ],
)
def test_two_women_are_never_one_exam(files, built, tmp_path):
    paths = [save(tmp_path / name, seed, **tags) for seed, (name, tags) in enumerate(files.items())]
    for given in (paths, tmp_path, {path.name: path.read_bytes() for path in paths}):
        exams = list(built.query_many(given, exam=True))
        assert [len(exam.views) for exam in exams] == [1, 1]
        assert len({exam.image for exam in exams}) == 2
        assert not any(word in exam.image.lower() for exam in exams for word in ("doe", "12345678"))


def test_a_refused_file_stays_with_its_own_study(built, tmp_path):
    save(tmp_path / "a.dcm", 0, StudyInstanceUID="2.25.5")
    save(tmp_path / "b.dcm", 1, StudyInstanceUID="2.25.6", PresentationIntentType="FOR PROCESSING")
    write_dicom(tmp_path / "c.dcm", film(2)[420:640, 110:300], StudyInstanceUID="2.25.7")
    found = [(exam.image, exam.status, len(exam.views)) for exam in built.query_many(tmp_path, exam=True)]
    assert found == [("study 2.25.5", "ok", 1), ("study 2.25.6", "refused", 1), ("study 2.25.7", "refused", 1)]


@pytest.mark.parametrize("name", ["a copy.png", "a.jpg", "a.dcm"])
def test_a_copy_is_no_second_view(name, built, tmp_path):
    (alone,) = built.query_many([save(tmp_path / "a.png", 0)], exam=True)
    assert list(built.query_many([tmp_path / "a.png", save(tmp_path / name, 0)], exam=True)) == [alone]


def test_exported_descriptors_are_the_same_under_any_labels(built, collection, tmp_path):
    with cbir.Index.build(collection.films, path=tmp_path / "plain") as plain:
        plain.export(tmp_path / "plain.npz")
    built.export(tmp_path / "labelled.npz")
    with np.load(tmp_path / "plain.npz") as one, np.load(tmp_path / "labelled.npz") as other:
        assert np.array_equal(one["descriptors"], other["descriptors"])
        assert len(one["descriptors"]) == 36


def test_audit_finds_copies_and_a_wrong_label(copy, collection, tmp_path):
    (extra := tmp_path / "extra").mkdir()
    shutil.copy(collection.films / "phantom001L.png", extra / "twin.png")
    cv2.imwrite(str(extra / "lossy.jpg"), pixels(collection.films / "phantom005R.png")[9:, ::-1])
    shutil.copy(collection.new / "phantom018L.png", extra / "fatty.png")
    (extra / "labels.csv").write_text("file,patient,density\ntwin,x,G\nlossy,y,D\nfatty,z,D\n")
    copy.add(extra, extra / "labels.csv")
    audit = copy.audit()
    assert [(pair.first.id, pair.second.id, pair.identical) for pair in audit.duplicates] == [
        ("phantom001L", "twin", True),
        ("phantom005R", "lossy", False),
    ]
    assert (audit.disagreements[0].case.id, audit.disagreements[0].predicted) == ("fatty", "F")


def test_a_query_imports_nothing_heavy_and_help_not_even_numpy(built, collection):
    def imported(*arguments):
        done = run(*arguments, command=(sys.executable, "-X", "importtime", "-m", "cbir"))
        return {line.rpartition("|")[2].strip() for line in done.stderr.splitlines()}

    heavy = {"sklearn", "scipy", "skimage", "pydicom", "jinja2", "fastapi", "loky", "openpyxl", "faiss"}
    assert imported("query", collection.film, "--index", built.path) & heavy == {"faiss"}
    assert imported("--help") & {"numpy", "typer"} == {"typer"}


def test_the_workers_of_a_build_do_not_import_the_store(collection, tmp_path, monkeypatch):
    monkeypatch.setenv("PYTHONPROFILEIMPORTTIME", "1")
    done = run("build", collection.films, "--index", tmp_path / "index", "--jobs", "1")
    imported = [line.rpartition("|")[2].strip() for line in done.stderr.splitlines()]
    assert (imported.count("indexer.anatomy.segment"), imported.count("sqlalchemy")) == (2, 1)


def test_mias_end_to_end(data, tmp_path):
    with cbir.Index.build(data / "mias/roi", data / "mias/Info.txt", path=tmp_path / "mias.cbir") as index:
        info, result = index.info(), index.query(data / "mias/raw/mdb015.png")
    assert (info.kind, info.patients, info.classes) == ("roi", 161, {"F": 106, "G": 104, "D": 112})
    assert (result.density, "mdb015" in [one.id for one in result.neighbours]) == ("G", True)
