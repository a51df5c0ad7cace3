import csv
import shutil
from datetime import datetime

import openpyxl
import pandas as pd
import pytest

import cbir
from cbir.measuring import journal
from indexer.collection.published import laterality_in
from tests.collection import everything_in, film, run
from tests.studies import write_exam

FORMULA = '=HYPERLINK("x",1)'


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    """w1's exams are not in the order of their dates. Another woman's ID is her name, and a third's a formula."""
    folder = tmp_path_factory.mktemp("study")
    write_exam(folder, 1, "w1", "20240301", (0.4, 0.25), ("CC", "MLO"))
    write_exam(folder, 2, "w1", "20220301", (0.6, 0.6))
    write_exam(folder, 3, "DOE^JANE", "20210101", (0.1,))
    write_exam(folder, 4, "Jane Doe", "20230101", (0.3,))
    write_exam(folder, 5, "=1+1", "20230101", (0.3,), ImagerPixelSpacing=None)
    write_exam(folder, 2, "w1", "20220301", (0.6,), ("CC",), PresentationIntentType="FOR PROCESSING")
    shutil.copy(folder / "1-LCC.dcm", folder / "copy.dcm")
    return folder


@pytest.fixture(scope="module")
def images(folder):
    return list(cbir.measure(folder, jobs=1))


def rows_of(path):
    with path.open(encoding="utf-8", newline="") as file:
        return list(csv.DictReader(file))


def test_an_exam_has_each_side_and_the_change_since_her_last(folder, images):
    later, earlier, named, renamed, other = cbir.measure(folder, by="exam", jobs=1)
    lcc, lmlo, rcc, rmlo = (one.percent_density for one in images[:4])
    assert (later.images, earlier.images, earlier.images_refused) == (4, 2, 1)
    assert (later.percent_density_left, later.percent_density_right) == pytest.approx(
        ((lcc + lmlo) / 2, (rcc + rmlo) / 2), abs=0.06
    )
    assert later.asymmetry == pytest.approx(15, abs=6)
    assert later.percent_density_change == pytest.approx(later.percent_density - earlier.percent_density)
    assert [one.previous_study_date for one in (later, earlier, other)] == ["2022-03-01", None, None]
    assert (renamed.patient, renamed.previous_study_date, named.asymmetry) == (None, "2021-01-01", None)
    assert (other.breast_area_cm2, images[4].study, images[4].status) == (None, "2.25.1002", "refused")


@pytest.mark.parametrize(
    ("names", "sizes"),
    [
        ("w1_LCC w1_R_MLO w2_CC_L w2_RCC w3_LCC", [2, 2, 1]),
        ("IMG1_LCC IMG2_RCC IMG3_LMLO", [3]),
        ("cc_left cc_right mlo_left mlo_right", [4]),
    ],
)
def test_names_tell_the_exams_of_a_flat_folder_apart(names, sizes):
    images = {f"{name}.png": film(seed)[::4, ::4] for seed, name in enumerate(names.split())}
    assert [one.images for one in cbir.measure(images, by="exam")] == sizes


@pytest.mark.parametrize("by", ["image", "exam"])
def test_an_index_gives_the_label_that_query_gives(by, built, folder):
    files = sorted(folder.glob("2-*"))
    measured, queried = cbir.measure(files, by=by, index=built), built.query_many(files, exam=by == "exam")
    for one, result in zip(measured, queried, strict=True):
        row = one.to_dict()
        assert (row["index_status"], row["index_density"], row["density"]) == (
            result.status,
            result.density,
            result.birads,
        )
        assert row["index_probabilities"] == result.probabilities


def test_the_spreadsheets_hold_the_rows_and_text_stays_text(folder, built, tmp_path):
    (tmp_path / FORMULA).write_bytes(b"no image")
    given = [FORMULA, folder / "5-LMLO.dcm", "--index", built.path]
    printed = run("measure", *given, "--csv", cwd=tmp_path).stdout
    done = run("measure", *given, "--out", "study.xlsx", "--html", "check.html", cwd=tmp_path)
    assert (done.returncode, done.stdout) == (3, "")
    header, refused, measured = openpyxl.load_workbook(tmp_path / "study.xlsx").active.rows
    cells = {name.value: cell for name, cell in zip(header, measured, strict=True)}
    assert ",".join(cells) == printed.splitlines()[0] and "index_probability_G" in cells
    assert [(cell.value, cell.data_type) for cell in (refused[0], cells["patient"])] == [(FORMULA, "s"), ("=1+1", "s")]
    assert (cells["study_date"].value, cells["percent_density"].data_type) == (datetime(2023, 1, 1), "n")
    assert ",'=1+1," in printed
    assert sorted(path.name for path in tmp_path.iterdir()) == [FORMULA, "check.html", "study.xlsx"]


def test_an_interrupted_run_resumes_and_keeps_no_name(folder, tmp_path):
    films, out = shutil.copytree(folder, tmp_path / "films"), tmp_path / "out/study.csv"

    def interrupt(stage, done, total):
        if done == 8:
            raise KeyboardInterrupt

    def interrupted():
        with pytest.raises(KeyboardInterrupt):
            cbir.measure_study(films, out, jobs=1, progress=interrupt)

    interrupted()
    assert not out.exists() and b"doe" not in everything_in(out.parent).lower()
    with (out.parent / ".study.csv.partial").open("ab") as file:
        file.write(b'17 {"measurement": {"ima')
    write_exam(films, 1, "w1", "20240301", (0.8,))
    assert cbir.measure_study(films, out, by="exam", jobs=1).resumed == 6  # less a changed file and a refused one
    cbir.measure_study(films, tmp_path / "whole.csv", by="exam", jobs=1)
    assert rows_of(out) == rows_of(tmp_path / "whole.csv") and list(out.parent.iterdir()) == [out]
    interrupted()
    assert cbir.measure_study(films, out, pixel_size=0.1, jobs=1).resumed == 0


def test_two_runs_cannot_write_one_file(folder, tmp_path):
    with journal.open_journal(tmp_path / "a.csv", ""), pytest.raises(cbir.OutputError, match="another run"):
        cbir.measure_study(folder, tmp_path / "a.csv")


@pytest.mark.parametrize(
    ("options", "words"),
    [({"out": "a.txt"}, ".xlsx"), ({"out": "a.csv", "html": "a.csv"}, "one file"), ({"store": True}, "--dicom-out")],
)
def test_a_wrong_call_fails_before_any_work(options, words, folder, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    with pytest.raises(cbir.OptionError, match=words):
        cbir.measure_study(folder, **options, progress=lambda *_: pytest.fail("it measured"))


def test_the_quality_check_puts_the_odd_view_first(tmp_path):
    write_exam(tmp_path, 1, "<b>w1", "20240301", (0.2, 0.2), ("CC", "MLO"))
    write_exam(tmp_path, 1, "<b>w1", "20240301", (0.8,), ("CC",))
    write_exam(tmp_path, 2, "w2", "20240301", (0.5, 0.5))
    cbir.measure_study(tmp_path, html=tmp_path / "check.html")
    page = (tmp_path / "check.html").read_text("utf-8")
    assert "1-LCC.dcm" in page.split('class="card"')[1] and page.count("well overlay") == 6
    assert "3 pairs" in page and "2 pairs" in page and "<b>w1" not in page and "Müller" not in page


def test_results_become_a_data_frame(images, built, collection):
    frame = pd.DataFrame(cbir.to_rows(images))
    assert frame.probability_c.dtype == float and frame.probability_c[0] == images[0].probabilities["c"]
    results = list(built.query_many([b"nothing", collection.film], 3))
    frame = pd.DataFrame(cbir.to_rows(results))
    assert frame.probability_G[1] == results[1].probabilities["G"] and len(frame.neighbours[1]) == 3


@pytest.mark.parametrize(
    ("name", "side"),
    [
        *(("A_0002_1.LEFT_CC", "L"), ("P102_R_DM_CC", "R"), ("w1/rmlo", "R"), ("w1 L-CC", "L"), ("mdb002", "R")),
        *(("w1_cc_l", "L"), ("Mass-Test_P_00016_RIGHT_CC/1-1", "R"), ("phantom019L", "L"), ("left/w1_RCC", "R")),
        *(("bright", None), ("left_right", None), ("R01_scan", None), ("control", None), ("NORMAL", None)),
    ],
)
def test_a_name_gives_the_side_only_if_it_states_one(name, side):
    assert laterality_in(name) == side
