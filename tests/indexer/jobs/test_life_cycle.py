import shutil

import numpy as np
import pytest

import cbir
from tests.collection import counts, everything_in, sql
from tests.collection import table as write_table


def test_add_is_idempotent_and_takes_new_images_and_corrected_labels(copy, collection, tmp_path):
    new, table = shutil.copytree(collection.new, tmp_path / "new"), tmp_path / "new.csv"
    assert counts(copy.add(new, collection.new_labels)) == (6, 0, 0)
    assert copy.query(collection.film).neighbours[0].same_image
    before, decoded = copy.info(), []
    assert counts(copy.add(new, collection.new_labels, progress=lambda *step: decoded.append(step))) == (
        0,
        0,
        6,
    )
    assert counts(copy.add(new)) == (0, 0, 6)  # no table takes no label away
    assert (copy.info(), decoded) == (before, [])

    table.write_text(collection.new_labels.read_text().replace("p018,F", "p018,G"))
    assert counts(copy.add(new, table)) == (0, 2, 4)
    after = copy.info()
    assert (after.cases, after.classes["G"], after.added_since_fit) == (42, before.classes["G"] + 2, 6)
    assert after.generation > before.generation
    assert copy.verify().sound


def test_sources_keep_two_sites_apart(copy, collection, tmp_path):
    (folder := tmp_path / "north").mkdir()
    shutil.copy(collection.film, folder / "phantom000L.png")
    copy.add(folder, collection.labels, source="north")
    assert copy.info().sources == {"": 36, "north": 1}
    assert [(one.id, one.patient) for one in copy.cases({"source": "north"})] == [("north/phantom000L", "north/p000")]


def test_labels_of_another_scale_are_refused(copy, collection, tmp_path):
    (table := tmp_path / "birads.csv").write_text("file,density\nphantom018L,a\nphantom019L,c\n")
    with pytest.raises(cbir.TableError, match=r"birads\.csv"):
        copy.add(collection.new, table)


def test_remove_erases_a_patient_from_every_file_while_a_reader_is_open(copy, collection):
    join = "SELECT picture, descriptor, encoding, vector FROM cases NATURAL JOIN pictures NATURAL JOIN descriptors"
    blobs = [blob for case in sql(copy, f"{join} NATURAL JOIN encodings WHERE patient = 'p004'") for blob in case]
    secrets = [blob[len(blob) // 3 :][:32] for blob in blobs]  # past the start, which all PNG files share
    secrets = [secret for secret in secrets if len(set(secret)) > 12]
    assert len(secrets) >= 6 and all(secret in everything_in(copy.path) for secret in secrets)
    with cbir.Index.open(copy.path) as reader:
        assert reader.query(collection.films / "phantom004L.png").neighbours[0].patient == "p004"
        assert copy.remove(patients="p004") == 2
        assert not any(secret in everything_in(copy.path) for secret in secrets)
        assert "p004" not in {one.patient for one in reader.query(collection.film, 34).neighbours}
    copy.rebuild()
    assert b"p004" not in everything_in(copy.path)
    assert copy.verify().sound


def test_an_unknown_id_removes_nothing(copy):
    with pytest.raises(cbir.CollectionError, match="no case typo"):
        copy.remove(["phantom000L", "typo"])
    assert copy.info().cases == 36


def test_an_emptied_index_can_be_filled_again(copy, collection):
    copy.remove(case.id for case in copy.cases())
    assert copy.query(collection.film).neighbours == ()
    assert copy.rebuild().cases == 0
    copy.add(collection.new)
    assert len(copy.query(collection.film).neighbours) == 6
    assert copy.verify().sound


def test_rebuild_needs_no_images_and_shows_what_wrong_labels_cost(copy, collection, tmp_path):
    films, table = shutil.copytree(collection.films, tmp_path / "films"), tmp_path / "wrong.csv"
    rows = collection.labels.read_text().splitlines()
    table.write_text("\n".join([rows[0], *(row.replace(",F,", ",D,") for row in rows[1:20]), *rows[20:]]))
    copy.add(films, table)
    shutil.rmtree(films)
    assert copy.info().relabelled_since_fit == 7
    rebuilt = copy.rebuild()
    assert rebuilt.accuracy_before > rebuilt.accuracy_after
    assert (copy.info().relabelled_since_fit, rebuilt.described_again) == (0, False)


def test_another_pipelines_encodings_are_never_used_and_rebuild_describes_the_pictures(copy, built, collection):
    sql(copy, "UPDATE state SET settings = json_set(settings, '$.pipeline', 0)")
    with copy.store.writing() as writer:
        for row in writer.column("id"):
            writer.redescribe(row, writer.array("descriptor", [1])[0])
    for use in (lambda: copy.query(collection.film), lambda: copy.add(collection.new)):
        with pytest.raises(cbir.IndexVersionError, match="cbir rebuild"):
            use()
    assert copy.rebuild().described_again
    upgraded, fresh = copy.query(collection.film), built.query(collection.film)
    assert upgraded.probabilities == pytest.approx(fresh.probabilities, abs=0.03)
    assert upgraded.neighbours[0].id == fresh.neighbours[0].id


def test_a_batch_follows_a_change_of_method(copy, collection):
    results = copy.query_many(collection.new)
    next(results)
    copy.rebuild(method="pixels", factors=3)
    assert list(results) == list(copy.query_many(collection.new))[1:]


def test_an_index_that_only_retrieves_can_learn_labels(collection, tmp_path):
    with cbir.Index.build(collection.films, path=tmp_path / "plain") as index:
        result = index.query(collection.film)
        assert (result.status, result.density, len(result.neighbours)) == ("ok", None, 10)
        index.add(collection.films, collection.labels)
        assert index.rebuild().accuracy_before is None
        assert index.query(collection.film).density == "G"


@pytest.mark.parametrize(
    ("damage", "problem"),
    [
        ("UPDATE encodings SET vector = zeroblob(length(vector)) WHERE row = 3", "not what the model makes"),
        ("DELETE FROM encodings WHERE row = 3", "missing from the table of encodings"),
        ("UPDATE model SET arrays = substr(arrays, 1, 5000)", "model is unreadable"),
        ("UPDATE tags SET value = 'x' WHERE row = 3", "filters"),
    ],
)
def test_verify_finds_what_does_not_agree(copy, damage, problem):
    sql(copy, damage)
    assert problem in " ".join(copy.verify().problems)


@pytest.mark.parametrize(
    ("damage", "problem"),
    [
        ("UPDATE cases SET density = 'D' WHERE row = 3", "label, patient or metadata of phantom001L"),
        ("UPDATE cases SET density = 'x' WHERE row = 3", "of phantom001L"),
        ("UPDATE cases SET patient = 'p009' WHERE row = 3", "of phantom001L"),
        ("UPDATE cases SET metadata = '{}' WHERE row = 3", "of phantom001L"),
        ("UPDATE pictures SET picture = zeroblob(100) WHERE row = 3", "picture of phantom001L"),
        ("DELETE FROM pictures WHERE row = 3", "picture of phantom001L"),
        ("UPDATE descriptors SET descriptor = zeroblob(length(descriptor)) WHERE row = 3", "descriptor of phantom001L"),
        ("DELETE FROM cases WHERE row = 3", "should hold 36"),
    ],
)
def test_verify_and_rebuild_both_report_a_damaged_case(copy, damage, problem):
    sql(copy, damage)
    with pytest.raises(cbir.IndexDamagedError, match=problem):
        copy.rebuild()
    assert problem in " ".join(copy.verify().problems)


def test_a_damaged_case_is_mended_only_by_its_true_values_or_by_removal(copy, collection, tmp_path):
    sql(copy, "UPDATE cases SET density = 'D' WHERE row = 3")
    sql(copy, "UPDATE pictures SET picture = zeroblob(100) WHERE row = 4")
    copy.add(
        collection.films, write_table(tmp_path / "t.csv", "file,density,site", "phantom001L,,north", "phantom000L,F,")
    )
    assert "metadata of phantom001L" in copy.verify().problems[0]
    copy.remove(patients="p001")
    copy.add(collection.films, collection.labels, restore=True)
    assert (copy.verify().sound, copy.rebuild().cases) == (True, 36)


def test_an_interrupted_build_leaves_no_index_and_resumes(collection, built, tmp_path, monkeypatch):
    monkeypatch.setattr("indexer.jobs.intake.COMMIT_SECONDS", 0)
    totals = []

    def interrupt(stage, done, total):
        if stage == "Reading images":
            totals.append(total)
            if len(totals) == 20:
                raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        cbir.Index.build(collection.films, collection.labels, path=tmp_path / "x", progress=interrupt)
    assert not (tmp_path / "x").exists()
    with cbir.Index.build(collection.films, collection.labels, path=tmp_path / "x", progress=interrupt) as index:
        assert totals[-1] == 16
        assert index.summary.added == 36
        assert index.query(collection.film) == built.query(collection.film)
    assert [path.name for path in tmp_path.iterdir()] == ["x"]


def test_build_overwrites_only_an_index_and_only_when_told(copy, collection, tmp_path):
    before = copy.info()
    with pytest.raises(cbir.IndexExistsError, match="--overwrite"):
        cbir.Index.build(collection.new, path=copy.path)
    with pytest.raises(cbir.IndexExistsError, match="not an index"):
        cbir.Index.build(collection.new, path=collection.films, overwrite=True)
    with pytest.raises(cbir.CollectionError, match="only 2"):
        cbir.Index.build(collection.new, collection.new_labels, path=copy.path, overwrite=True)
    assert copy.info() == before
    copy.query(collection.film)
    cbir.Index.build(collection.new, path=copy.path, overwrite=True).close()
    assert (len(copy.query(collection.film).neighbours), copy.info().generation > before.generation) == (
        6,
        True,
    )
    assert len(list(copy.path.glob("*.faiss"))) == 1
    assert copy.verify().sound


def test_a_build_that_fails_after_reading_leaves_nothing(tmp_path):
    (images := tmp_path / "images").mkdir()
    for number in range(6):
        (images / f"{number}.png").write_bytes(np.random.default_rng(number).bytes(99))
    with pytest.raises(cbir.CollectionError, match=r"6 were refused, such as .*0\.png"):
        cbir.Index.build(images, path=tmp_path / "x")
    assert list(tmp_path.iterdir()) == [images]
