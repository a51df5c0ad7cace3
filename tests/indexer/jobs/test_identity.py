"""A case is its content: what `add` makes of copies, namesakes, re-exports and silence."""

import shutil

import cv2
import pytest

import cbir
from tests.collection import counts, film, save, table
from tests.dicom_files import write_dicom

pytestmark = pytest.mark.usefixtures("inline")


def added(index):
    return {case.id: (case.patient, case.density) for case in index.cases(offset=36)}


def test_two_years_of_one_woman_are_both_kept(copy, tmp_path):
    labels = table(tmp_path / "t.csv", "file,patient,density", "w1/LMLO.png,w1,G")
    for seed, year in enumerate(("2023", "2024")):
        summary = copy.add(save(tmp_path / year / "w1/LMLO.png", seed).parents[1], labels)
    assert summary.namesakes == (cbir.Pair("w1/LMLO", "w1/LMLO~2"),)
    table(labels, "file,patient,density", "w1/LMLO.png,w1,F")
    assert counts(copy.add(tmp_path / "2024", labels)) == (0, 1, 0)
    assert added(copy) == {"w1/LMLO": ("w1", "G"), "w1/LMLO~2": ("w1", "F")}


def test_another_film_in_a_files_place_inherits_nothing(copy, tmp_path):
    inbox = save(tmp_path / "inbox/scan.png", 0).parent
    copy.add(inbox, table(tmp_path / "t.csv", "file,patient,density,site", "scan,w1,D,north"))
    save(inbox / "scan.png", 1)
    assert (counts(copy.add(inbox)), counts(copy.add(inbox))) == ((1, 0, 0), (0, 0, 1))
    assert added(copy) == {"scan": ("w1", "D"), "scan~2": (None, None)}
    assert copy.cases(offset=37)[0].metadata == {}


RE_EXPORTS = {
    "another compression": lambda path: cv2.imwrite(str(path), film(0), [cv2.IMWRITE_PNG_COMPRESSION, 9]),
    "16 bits": lambda path: cv2.imwrite(str(path), film(0).astype("u2") * 257),
    "half the size": lambda path: cv2.imwrite(str(path), film(0)[::2, ::2]),
    "JPEG": lambda path: (path.unlink(), save(path.with_suffix(".jpg"), 0)),
    "DICOM": lambda path: (path.unlink(), save(path.with_suffix(".dcm"), 0, PatientID="anon7")),
}


@pytest.mark.parametrize("name", RE_EXPORTS)
def test_a_re_export_keeps_its_labels(name, copy, tmp_path):
    path = save(tmp_path / "inbox/scan.png", 0)
    copy.add(path.parent, table(tmp_path / "t.csv", "file,patient,density", "scan,w1,D"))
    RE_EXPORTS[name](path)
    assert copy.add(path.parent).added == 0
    assert (added(copy), copy.verify().sound) == ({"scan": ("w1", "D")}, True)


def test_a_sop_instance_uid_finds_a_re_export_and_merges_no_strangers(copy, tmp_path):
    copy.add(save(tmp_path / "a.dcm", 0))
    lossy = write_dicom(tmp_path / "b.dcm", film(0).astype("u2") * 16, "jpeg-12-bit", SOPInstanceUID="2.25.100")
    assert copy.add(lossy).copies == (cbir.Pair("b", "a"),)
    assert copy.add(save(tmp_path / "c.dcm", 1, SOPInstanceUID="2.25.100")).added == 1


@pytest.mark.parametrize("row", ["north/1.png", "north\\1", "{root}/north/1.png"])
def test_a_row_that_leads_to_another_file_labels_nothing(row, copy, tmp_path):
    for seed, name in enumerate(("north/1.png", "south/1.png", "south/2.png")):
        save(tmp_path / name, seed)
    labels = table(tmp_path / "t.csv", "file,density", f"{row.format(root=tmp_path)},D", "elsewhere/2.png,F")
    copy.add(tmp_path / "south", labels)
    assert added(copy) == {"1": (None, None), "2": (None, "F")}


def test_silence_changes_nothing_and_clearing_is_asked_for(copy, tmp_path):
    folder, labels = save(tmp_path / "in/a.png", 0).parent, tmp_path / "t.csv"
    copy.add(folder, table(labels, "file,patient,density,site,age", "a,w1,G,north,50"))
    before = copy.cases(offset=36)
    assert counts(copy.add(folder, table(labels, "file,patient,density,age", "a,,,"))) == (0, 0, 1)
    assert copy.cases(offset=36) == before
    copy.add(folder, labels, clear_blanks=True)
    assert (added(copy), copy.cases(offset=36)[0].metadata) == ({"a": ("w1", None)}, {"site": "north"})


def test_a_subfolder_and_a_renamed_folder_add_nothing_twice(copy, tmp_path, inline):
    root = save(tmp_path / "root/may/a.png", 0).parents[1]
    copy.add(root, table(tmp_path / "t.csv", "file,patient,density", "a,w1,G"))
    assert counts(copy.add(root / "may")) == (0, 0, 1)
    (root / "may").rename(root / "june")
    assert copy.add(root, tmp_path / "t.csv").copies == (cbir.Pair("june/a", "may/a"),)
    inline.decoded = 0
    assert counts(copy.add(root, table(tmp_path / "t.csv", "file,patient,density", "june/a,w1,F"))) == (0, 1, 0)
    assert (added(copy), inline.decoded) == ({"may/a": ("w1", "F")}, 0)


@pytest.mark.parametrize("row", ["b,w2,G", "b,w1,D"])
def test_the_same_pixels_under_two_patients_or_labels_are_reported(row, copy, tmp_path):
    for name in ("a.png", "b.tif", "c.pgm"):
        save(tmp_path / "in" / name, 0)
    labels = table(tmp_path / "t.csv", "file,patient,density", "a,w1,G", row, "c,W1,")
    summary = copy.add(tmp_path / "in", labels)
    assert (summary.conflicts, summary.copies) == ((cbir.Pair("b", "a"),), (cbir.Pair("c", "a"),))
    assert counts(copy.add(tmp_path / "in", labels)) == (0, 0, 3)
    assert added(copy) == {"a": ("w1", "G"), "b": tuple(row.split(",")[1:])}
    copy.remove("b")
    assert (copy.add(tmp_path / "in", labels).erased, added(copy)) == (1, {"a": ("w1", "G")})


def test_a_row_moves_no_case_to_another_patient(copy, collection, tmp_path):
    before = copy.cases()
    summary = copy.add(collection.films, table(tmp_path / "t.csv", "file,patient,density", "phantom000L,p001,G"))
    assert "another patient" in summary.refused[0].reason
    assert copy.cases() == before


@pytest.mark.parametrize("moved", [False, True])
def test_a_plain_add_keeps_the_masks_pixel_size_and_source(moved, tmp_path):
    films = tmp_path / "films"
    for seed in range(5):
        save(films / f"{seed}.png", seed)
        cv2.imwrite(str(films / f"{seed}.mask.png"), ((film(seed) > 30) * 192).astype("u1"))
    options = {"masks": films, "pixel_size": 0.3, "source": "north", "cut_roi": True}
    with cbir.Index.build(films, path=tmp_path / "x", **options) as index:
        before = index.cases()
        assert [case.percent_density for case in before] == [100] * 5
        if moved:
            films = shutil.copytree(films, tmp_path / "elsewhere")
        assert (counts(index.add(films)), index.cases()) == ((0, 0, 5), before)
        index.add(save(films / "late.png", 5).parent)
        assert index.query(films / "late.png", pixel_size=0.3).neighbours[0].distance == 0
        assert index.cases()[-1].id == "north/late"
        assert counts(index.add(films, masks=films, pixel_size=0.4)) == (0, 6, 0)


def test_what_segment_writes_is_no_case(copy, tmp_path):
    films = save(tmp_path / "films/a.png", 0).parent
    assert len(list(cbir.segment_files(films, films / "anatomy"))) == 1
    summary = copy.add(films)
    assert (list(added(copy)), summary.refused) == (["a"], ())
