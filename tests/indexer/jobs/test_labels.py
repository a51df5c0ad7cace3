import csv
import json

import numpy as np
import pytest

import cbir
from tests.collection import counts, run, table

pytestmark = pytest.mark.usefixtures("inline")


def densities(index, patient):
    return [case.density for case in index.cases({"patient": patient})]


def test_a_correction_outlasts_tables_is_exported_and_can_be_undone(copy, collection, tmp_path):
    done = run("label", "phantom000L", "--patient", "p001", "--density", "dense", "--index", copy.path, "--json")
    assert json.loads(done.stdout) == {"labelled": 3}
    assert counts(copy.add(collection.films, collection.labels, clear_blanks=True)) == (0, 0, 36)
    copy.add(collection.films, table(tmp_path / "new.csv", "file,density", "phantom000L,G"))
    assert (densities(copy, "p000"), densities(copy, "p001")) == (["D", "F"], ["D", "D"])
    assert copy.info().relabelled_since_fit == 3 and copy.verify().sound
    for name in ("cases.csv", "cases.npz"):
        copy.export(tmp_path / name)
    with (tmp_path / "cases.csv").open() as file, np.load(tmp_path / "cases.npz") as arrays:
        rows = [(row["density"], row["table_density"], row["corrected"]) for row in csv.DictReader(file)]
        assert rows[:2] == [("D", "G", "True"), ("F", "F", "False")]
        assert (arrays["table_densities"][0], arrays["corrected"].sum()) == ("G", 3)
    copy.label("phantom000L", patients="p001", undo=True)
    assert (densities(copy, "p000"), densities(copy, "p001")) == (["G", "F"], ["G", "G"])


def test_corrections_outlast_an_overwrite(copy, collection):
    copy.label(patients="p000", density="D")
    cbir.Index.build(collection.films, collection.labels, path=copy.path, overwrite=True, binary=True).close()
    assert densities(copy, "p000") == ["dense"] * 2
    copy.label(patients="p000", undo=True)
    assert densities(copy, "p000") == ["non-dense"] * 2


@pytest.mark.parametrize(
    ("ids", "options", "error"),
    [
        (["phantom000L", "nobody"], {"density": "D"}, cbir.CollectionError),
        ("phantom000L", {"density": "b"}, cbir.OptionError),
        ("phantom000L", {"density": ""}, cbir.OptionError),
        ("phantom000L", {"density": "D", "undo": True}, cbir.OptionError),
        ("phantom000L", {}, cbir.OptionError),
    ],
)
def test_a_wrong_call_changes_nothing(copy, ids, options, error):
    before = copy.revision
    with pytest.raises(error):
        copy.label(ids, **options)
    assert copy.revision == before


def test_an_unlabelled_index_learns_from_a_readers_labels(collection, tmp_path):
    with cbir.Index.build(collection.new, path=tmp_path / "new.cbir") as index:
        index.label("phantom018L", "D")
        assert (index.classes, index.count()["d"]) == (("a", "b", "c", "d"), 1)
        index.label("phantom018L", undo=True)
        assert index.classes == ()
        while question := index.review().question:
            index.label(question.undecided, question.proposal)
        index.rebuild()
        assert index.query(collection.film).density == index.cases(search="019L")[0].density


@pytest.mark.parametrize(
    ("where", "found"),
    [("laterality!=l", 18), (["density != F", "density!=G"], 12), (["Density=F", "density==G"], 24), ("source!=a", 36)],
)
def test_conditions(built, where, found):
    assert len(built.cases(where)) == sum(built.count(where).values()) == found
    assert len(built.query_case("phantom000L", 36, where=where).neighbours) == found


@pytest.mark.parametrize("where", ["age>=50", "age<50", "=a", "view", {"density!": "F"}])
def test_what_is_no_condition_is_not_read_as_one(built, where):
    with pytest.raises(cbir.OptionError, match="!="):
        built.cases(where)
