"""A woman is one identity, her name is stored nowhere, and her erasure lasts."""

import shutil

import cv2
import pytest

import cbir
from tests.collection import counts, everything_in, film, run, save, table

pytestmark = pytest.mark.usefixtures("inline")


def ids(cases):
    return sorted(case.id for case in cases)


@pytest.mark.parametrize("header", [None, "file,density,MRN", "file,density,Patient"])
def test_a_record_number_is_nowhere_in_clear_and_still_names_her(header, copy, tmp_path):
    for seed, name in enumerate(("a", "0040471108/b")):
        save(tmp_path / f"in/{name}.dcm", seed, PatientID="0040471108")
    copy.add(tmp_path / "in", header and table(tmp_path / "t.csv", header, "a,G,40471108"))
    assert b"40471108" not in everything_in(copy.path)
    (patient,) = {case.patient for case in copy.cases(offset=36)}
    for name in ("40471108", "0040471108", "4047-1108", patient):
        assert ids(copy.cases({"patient": name})) == ["a", f"{patient}/b"]
        assert patient not in {one.patient for one in copy.query(film(0), exclude_patients=name).neighbours}
    assert copy.remove(patients="40471108") == 2


def test_a_name_is_a_hash_that_differs_between_indexes(copy, collection, tmp_path):
    save(tmp_path / "in/Doe_Jane-LCC.png", 0)
    save(tmp_path / "in/b.dcm", 1, PatientID="DOE^JANE")
    labels = table(tmp_path / "t.csv", "file,Patient,density", 'Doe_Jane-LCC,"Doe, Jane",G')
    with cbir.Index.build(collection.new, path=tmp_path / "other") as other:
        for index in (copy, other):
            index.add(tmp_path / "in", labels)
            assert not any(word in everything_in(index.path) for word in (b"Doe_", b"Jane", b"JANE", b"jane"))
        here, there = (index.cases({"patient": "jane doe"}) for index in (copy, other))
    assert len(here) == len(there) == 2
    assert here[0].patient != there[0].patient


def test_keep_column_stores_a_column_or_the_patient_as_it_is(copy, tmp_path):
    labels = table(tmp_path / "t.csv", "file,patient,density,Acc #,Vorname", "a,12345678,G,99887766,Grete")
    summary = copy.add(save(tmp_path / "a.png", 0), labels, keep_columns=["acc #", "Patient"])
    (case,) = copy.cases(offset=36)
    assert (case.patient, case.metadata, summary.private_columns) == ("12345678", {"acc": "99887766"}, ("Vorname",))
    copy.add(tmp_path / "a.png", labels, clear_blanks=True)
    assert b"99887766" not in everything_in(copy.path)


@pytest.mark.parametrize("first", ["listed", "unlisted"])
def test_a_header_joins_the_patient_that_a_table_gave_it(first, copy, tmp_path):
    labels = table(tmp_path / "t.csv", "file,patient,density", "listed,w1,G")
    for name in sorted(("listed", "unlisted"), key=lambda name: name != first):
        path = save(tmp_path / f"{name}.dcm", len(name), PatientID="H77")
        copy.add(path, labels if name == "listed" else None)
    assert ids(copy.cases({"patient": "w1"})) == ["listed", "unlisted"]
    assert copy.remove(patients="H77") == 2
    assert copy.add(save(tmp_path / "later.dcm", 1, PatientID="H77")).erased == 1


def test_an_anonymisers_constants_erase_and_keep_out_no_stranger(copy, tmp_path):
    labels = table(tmp_path / "t.csv", "file,patient,density", *(f"{seed},w{seed},G" for seed in range(4)))
    paths = [save(tmp_path / f"{seed}.dcm", seed, PatientID="X1", SOPInstanceUID="2.25.1") for seed in range(4)]
    for path in paths[:3]:
        copy.add(path, labels)
    with pytest.raises(cbir.CollectionError, match="headers of 3 patients"):
        copy.remove(patients="X1")
    assert (copy.remove(patients="w0"), copy.add(paths[3], labels).added) == (1, 1)


def test_an_erased_woman_stays_out_until_she_is_restored(copy, collection, tmp_path, inline):
    assert (copy.remove(patients="P003"), copy.remove(patients="p003"), copy.rebuild_due) == (2, 0, True)
    copy.rebuild()
    nightly = copy.add(collection.films, collection.labels)
    assert (counts(nightly), nightly.erased, inline.decoded, copy.rebuild_due) == ((0, 0, 34), 2, 0, False)

    save(tmp_path / "in/next year.png", 0)
    shutil.copy(collection.films / "phantom003L.png", tmp_path / "in/renamed.png")
    assert copy.add(tmp_path / "in", table(tmp_path / "t.csv", "file,patient,density", "next year,p003,F")).erased == 2
    assert not any(word in everything_in(copy.path) for word in (b"p003", b"phantom003"))

    with cbir.Index.build(collection.films, collection.labels, path=copy.path, overwrite=True) as again:
        assert again.summary.erased == 2
    assert counts(copy.add(collection.films, collection.labels, restore=True)) == (2, 0, 34)
    assert (copy.add(collection.films).erased, len(copy.cases({"patient": "p003"}))) == (0, 2)


def test_a_re_saved_copy_stays_out_and_a_stranger_in_her_files_place_does_not(copy, tmp_path):
    copy.add(save(tmp_path / "in/scan.png", 0).parent, table(tmp_path / "t.csv", "file,patient,density", "scan,w1,G"))
    copy.remove(patients="w1")
    save(tmp_path / "in/scan.png", 1)
    save(tmp_path / "in/again.jpg", 0)
    assert (copy.add(tmp_path / "in").erased, ids(copy.cases(offset=36))) == (1, ["scan"])
    assert copy.add(tmp_path / "in", restore=True).added == 1


def test_her_copies_are_erased_with_her(copy, collection, tmp_path):
    (tmp_path / "in").mkdir()
    hers = cv2.imread(str(collection.films / "phantom003L.png"), cv2.IMREAD_GRAYSCALE)
    small = cv2.resize(hers, None, fx=0.3, fy=0.3, interpolation=cv2.INTER_AREA)
    for name, pixels in {"exact.png": hers, "twin.png": hers, "lossy.jpg": hers[:, ::-1], "small.png": small}.items():
        cv2.imwrite(str(tmp_path / "in" / name), pixels)
    save(tmp_path / "in/stranger.png", 0)
    copy.add(tmp_path / "in", table(tmp_path / "t.csv", "file,patient,density", "twin,w9,F", "stranger,w9,F"))
    done = run("remove", "--patient", "p003", "--index", copy.path)
    assert ("lossy, small, twin" in done.stdout, "Run cbir rebuild" in done.stderr) == (True, True)
    assert (copy.add(tmp_path / "in").erased, ids(copy.cases(offset=34))) == (4, ["stranger"])


@pytest.mark.parametrize("left", [{"F": 12, "G": 12, "D": 2}, {"F": 12, "G": 1}, {"F": 6}, {"F": 2, "D": 1}])
def test_an_erasure_can_be_finished_however_few_are_left(left, copy, collection):
    kept = [case for name, count in left.items() for case in copy.cases({"density": name}, limit=count)]
    gone = [case.id for case in copy.cases() if case not in kept]
    copy.remove(gone)
    assert (copy.rebuild().cases, copy.rebuild_due, copy.verify().sound) == (len(kept), False, True)
    assert copy.query(collection.films / f"{kept[0].id}.png").neighbours[0].same_image
    assert not any(name.encode() in everything_in(copy.path) for name in gone)
