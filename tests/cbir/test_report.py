import html
import json
import re
import shlex
import shutil
import subprocess
import weakref
from dataclasses import replace
from datetime import date

import numpy as np
import pytest
from typer.testing import CliRunner

import cbir
from cbir.cli import app
from cbir.report import batch, factors
from cbir.report.evaluations import worst_mistakes
from cbir.report.explanation import PICTURED, explain
from cbir.samples import demonstration
from storage.reader import Reader
from tests.cbir.web.phantoms import CASES, MARKUP
from tests.collection import CBIR


@pytest.fixture(scope="module")
def result(index, phantoms):
    return index.query(phantoms.new[0])


@pytest.fixture
def report(tmp_path):
    def written(results):
        cbir.write_report(results, tmp_path / "report.html")
        return (tmp_path / "report.html").read_text("utf-8")

    return written


def text(page):
    return " ".join(html.unescape(re.sub(r"(?s)<style>.*?</style>|<[^>]+>", " ", page)).split())


def test_a_report_shows_the_answer_the_cases_and_why(report, result):
    page = report(result)
    wanted = [
        f"{result.probabilities[result.density]:.0%}",
        f"{result.percent_density:.0f}%",
        "Why these cases",
    ]
    for one in result.neighbours:
        wanted += [one.id, one.patient, f"{one.distance:.3f}"]
    assert [words for words in wanted if words not in text(page)] == []
    assert all(address.startswith(("data:", "#")) for address in re.findall(r'(?:src|href)="([^"]*)', page))


def test_names_and_metadata_stay_text(report, result):
    page = report([replace(result, image=f"{MARKUP}\udce9"), cbir.Result(MARKUP, "refused", MARKUP)])
    assert "<img src=x" not in page and MARKUP in text(page)


def test_each_picture_is_embedded_once(report, result):
    page = report([result] * 3)
    embedded = re.findall(r'<symbol id="([^"]+)"', page)
    assert sorted(embedded) == sorted(set(re.findall(r'<use href="#([^"]+)"', page)))


def test_a_batch_starts_with_what_needs_a_look(report, result):
    results = [
        replace(result, image="sure.png", probabilities={"F": 0.05, "G": 0.9, "D": 0.05}, uncertain=False),
        replace(result, image="torn.png", probabilities={"F": 0.4, "G": 0.5, "D": 0.1}, uncertain=True),
        replace(
            result, image="odd.png", status="unfamiliar", reason="far", density=None, probabilities=None, uncertain=None
        ),
        cbir.Result("bad.png", "refused", "not an image"),
    ]
    shown = text(report(results))
    assert re.findall(r"\w+(?=\.png)", shown) == ["bad", "odd", "torn", "sure", "odd", "torn", "sure"]
    assert "Label withheld" in shown and "Not an image" in shown


def test_the_least_sure_are_pictured_and_an_exams_refused_images_are_counted(report, result, monkeypatch):
    monkeypatch.setattr(batch, "DETAILED", 1)
    sure, less = (
        replace(result, image=f"{p}.png", probabilities={"F": 1 - p, "G": p}, density="G") for p in (0.9, 0.7)
    )
    assert "Query 2 of 2" in text(report([sure, less]))
    exam = replace(result, views=(result, cbir.Result("bad.png", "refused", "empty")))
    assert "exams refused 0" in (shown := text(report([exam] * 2))) and "images refused 2" in shown


def test_a_report_states_what_was_asked_but_no_name(report, index, phantoms):
    shown = text(report(index.query(phantoms.new[0], where="density!=F", exclude_patients=["p001", "Doe, Jane"])))
    wanted = str(index.path), "density!=F", "without patient p001, (hidden)", date.today().isoformat()
    assert [words for words in wanted if words not in shown] == []


def test_the_report_is_written_though_nobody_reads_the_output(index, phantoms, tmp_path):
    command = [*CBIR, "query", *phantoms.new, "--index", index.path, "--json", "--html", tmp_path / "report.html"]
    with subprocess.Popen(command, stdout=subprocess.PIPE) as process:
        process.stdout.close()
    assert process.returncode == 0 and phantoms.new[1].name in (tmp_path / "report.html").read_text("utf-8")


def test_a_long_batch_is_consumed_whole_and_kept_within_limits(report, result, monkeypatch):
    monkeypatch.setattr(batch, "DETAILED", 2)
    monkeypatch.setattr(batch, "LISTED", 20)
    alive = weakref.WeakValueDictionary()

    def results():
        for number in range(1000):
            alive[number] = evidence = replace(result.evidence)
            assert len(alive) <= 4
            yield replace(result, evidence=evidence)
        yield cbir.Result("last.png", "refused", "empty")

    shown = text(report(results()))
    assert shown.count("Why these cases") == 2
    assert all(words in shown for words in ("1,001", "last.png", "The 2 most doubtful", "stops at 20"))


def test_a_wrong_path_fails_before_any_query(tmp_path):
    with pytest.raises(cbir.OutputError):
        cbir.write_report((pytest.fail("it was asked for a result") for _ in "x"), tmp_path)


def test_an_exam_shows_its_views(report, index, phantoms):
    shown = text(report(index.query_many([*phantoms.new, b"words"], exam=True, pictures=True)))
    assert shown.count("Nearest reference cases") == 3
    assert "density of the exam" in shown and "Not an image" in shown


def test_results_with_nothing_to_show(report, index, phantoms):
    assert "no images" in report([])
    assert "Not an image" in report(index.query_many([b"words"] * 2, exam=True))
    assert "No case passes" in report(index.query(phantoms.new[0], where={"patient": "nobody"}))
    assert report(index.query_many(phantoms.new[0])).count("No picture") == 1


def test_far_neighbours_are_listed_without_pictures(report, index, phantoms):
    result = index.query(phantoms.new[0], CASES)
    page = report(result)
    assert page.count('class="card"') == PICTURED and result.neighbours[-1].id in text(page)


def test_cases_without_pictures(report, result, monkeypatch):
    monkeypatch.setattr(Reader, "picture", lambda *_: None)
    page = report(result)
    assert "<use" not in page and "No picture" in page and "Why these cases" in page


def test_an_unlabelled_pixels_index_of_rois(report, phantoms, tmp_path):
    with phantoms.index(tmp_path / "roi.cbir", labelled=False, method="pixels", cut_roi=True) as index:
        page = report([index.query(phantoms.new[0]), index.query_case("phantom001L")])
    assert all(words in page for words in ("No label", "Basis image of factor", "The ROI that was searched for"))


def test_exemplars_are_the_strongest_cases_and_are_found_once(index, result, tmp_path, monkeypatch):
    index.export(tmp_path / "arrays.npz")
    explain(result)
    monkeypatch.setattr(factors, "_survey", lambda *_: pytest.fail("it surveyed again"))
    with np.load(tmp_path / "arrays.npz") as arrays:
        for factor in explain(result).factors:
            assert factor.exemplars[0].case.id == arrays["ids"][arrays["encodings"][:, factor.number - 1].argmax()]


def test_weights_come_from_the_model_of_the_result_after_a_rebuild(own_index, phantoms):
    result = own_index.query(phantoms.new[0])
    before = explain(result)
    own_index.rebuild(factors=5)
    assert explain(result) == before
    own_index.rebuild(method="pixels")
    after = explain(result)
    assert after.portraits == before.portraits and not after.factors


def test_a_removed_case_is_not_pictured(own_index, phantoms):
    result = own_index.query(phantoms.new[0])
    gone = {result.neighbours[0].id, explain(result).factors[0].exemplars[0].case.id}
    own_index.remove(gone)
    shown = explain(result)
    assert not gone & {
        *shown.portraits,
        *(one.case.id for factor in shown.factors for one in factor.exemplars),
    }
    assert len(shown.weights) == len(shown.portraits) + 1


def test_a_result_displays_itself_even_when_its_index_is_gone(own_index, phantoms):
    result = own_index.query(phantoms.new[0])
    assert "data:image/jpeg" in result._repr_html_() and "<html" not in result._repr_html_()
    own_index.close()
    shutil.rmtree(own_index.path)
    assert result.neighbours[0].id in text(result._repr_html_())


def test_an_evaluation_shows_its_charts_and_worst_mistakes(phantoms, tmp_path):
    evaluation = cbir.evaluate(phantoms.images, phantoms.labels, folds=2, repeats=1, k=5, jobs=1)

    def called(name, density, chance):
        return cbir.Prediction(name, None, "F", "ok", density, {"F": 1 - chance, density: chance})

    wrong = [called("phantom003L", "G", 0.9), called("gone", "D", 0.6), called("phantom003L", "G", 0.7)]
    evaluation = replace(evaluation, predictions=(*wrong, called("phantom003L", "F", 0.9)))
    found = [(one.prediction, one.wrong, one.tested, bool(one.picture)) for one in worst_mistakes(evaluation)]
    assert found == [(wrong[1], 1, 1, False), (wrong[0], 2, 3, True)]
    cbir.write_evaluation_report(evaluation, tmp_path / "evaluation.html")
    page = (tmp_path / "evaluation.html").read_text("utf-8")
    assert page.count('<svg class="chart') == 3 and f"{evaluation.accuracy.value:.1%}" in page
    gaps = [abs(point.confidence - point.accuracy) for point in evaluation.reliability]
    weights = [point.count for point in evaluation.reliability]
    assert evaluation.calibration_error == pytest.approx(np.average(gaps, weights=weights))
    command = shlex.split(html.unescape(re.search("<pre>cbir (.*)</pre>", page)[1]))
    again = json.loads(CliRunner().invoke(app, [*command, "--json", "--jobs", "1"]).stdout)
    assert (again["options"], again["calibration_error"]) == (evaluation.options, evaluation.calibration_error)


def test_the_demo_ends_with_its_report(tmp_path, monkeypatch):
    monkeypatch.setattr(demonstration, "_find_mias", lambda _: None)
    monkeypatch.setattr(demonstration, "PHANTOM_PATIENTS", 15)
    run = CliRunner().invoke(app, ["demo", "--out", str(tmp_path)], catch_exceptions=False)
    assert run.stdout.splitlines()[-1] == f"Report: {tmp_path / 'report.html'}"
    assert all(words in run.stdout for words in ("generated phantoms", "cbir fetch mias", "density F"))
    assert "generated phantoms" in (tmp_path / "report.html").read_text("utf-8")
