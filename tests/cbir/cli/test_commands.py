import csv
import json
import shutil

import cv2
import numpy as np
import pytest

import cbir
from tests.collection import everything_in, run

FIELDS = ["image", "status", "reason", "density", "probabilities", "score", "percent_density"]
FIELDS += ["birads", "uncertain", "neighbours"]


def test_query_prints_a_line_for_each_image_and_exits_3_on_a_refusal(built, collection, tmp_path):
    (bad := tmp_path / "bad.png").write_bytes(collection.film.read_bytes()[:900])
    done = run("query", bad, collection.film, "--index", built.path, "--json", "-k", 3)
    refused, answered = map(json.loads, done.stdout.splitlines())
    assert (done.returncode, list(refused), refused["status"], refused["neighbours"]) == (
        3,
        FIELDS,
        "refused",
        [],
    )
    assert answered == built.query(collection.film, 3).to_dict()
    assert "bad.png" in done.stderr


def test_users_text_stays_text_and_names_are_not_kept(copy, collection, tmp_path):
    (folder := tmp_path / "odd").mkdir()
    shutil.copy(collection.film, folder / "=cmd[red]\x1b[2J.png")
    shutil.copy(collection.new / "phantom019R.png", folder / "plain.png")
    (table := tmp_path / "odd.csv").write_text(
        "file,density,note,rank,Patient Name,patient\nplain,G,@SUM(A1),-3,Secret,p\nlost,F,,,,q\n"
    )
    added = run("add", folder, "--labels", table, "--index", copy.path, "--keep-column", "note")
    assert "identify a person (1): Patient Name" in added.stdout
    assert "Rows without a file (1)" in added.stdout
    text, sheet = (run("query", collection.film, "--index", copy.path, *form).stdout for form in ([], ["--csv"]))
    assert "=cmd[red]\\x1b[2J" in text
    assert "\x1b" not in text + sheet
    assert "Secret" not in text + sheet
    rows = list(csv.DictReader(sheet.splitlines()))
    (plain,) = (row for row in rows if row["neighbour_id"] == "plain")
    assert (len(rows), rows[0]["neighbour_id"][:5], plain["note"], plain["metadata_rank"]) == (
        10,
        "'=cmd",
        "'@SUM(A1)",
        "-3",
    )


@pytest.mark.parametrize(
    ("call", "status", "named"),
    [
        ("query {film} --index {tmp}/none", 1, "none: no index here"),
        ("query {film} --index {film}", 1, "no index here"),
        ("query {film} --index {index} -k 99", 2, "holds 36 cases"),
        ("query {film} --index {index} --where view", 2, "KEY=VALUE"),
        ("query {film} --index {index} --json --csv", 2, "choose one"),
        ("query {film} --index {index} --pixel-size 200", 2, "millimetres"),
        ("query {tmp} --index {index}", 1, "holds no images"),
        ("build {tmp}/none --index {tmp}/x", 1, "none"),
        ("build {films} --labels {tmp}/none.csv --index {tmp}/x", 1, "none.csv"),
        ("build {films} --labels {film} --index {tmp}/x", 1, "phantom019L.png"),
        ("build {films} --labels {new_labels} --index {tmp}/x", 1, "new.csv: labels none"),
        ("build {new} --labels {new_labels} --index {tmp}/x", 1, "new.csv: class F has only 2"),
        ("build {films} --index {film}/x", 1, "cannot write"),
        ("build {films} --index {tmp}/x --factors 0", 2, "factors is 0"),
        ("evaluate {films} --labels {labels} --folds 1", 2, "folds is 2 or more"),
        ("evaluate {films} --labels {labels} --html {tmp}", 1, "is a folder"),
        ("export --index {index} --out {tmp}/out.xlsx", 2, ".npz or .csv"),
        ("query {film} --index {index} --html {index}/index.sqlite", 1, "inside the index"),
        ("add {new} --labels {new_labels} --index {index} --keep-column typo", 1, 'no "typo" column'),
        ("remove --index {index}", 2, "give ids"),
        ("demo --mias {tmp}", 1, "cbir fetch"),
    ],
)
def test_bad_input_is_one_line_that_names_it(call, status, named, built, collection, tmp_path):
    paths = vars(collection) | {"film": collection.film, "index": built.path, "tmp": tmp_path}
    done = run(*(word.format(**paths) for word in call.split()))
    assert (done.returncode, done.stdout, done.stderr.count("\n")) == (status, "", 1)
    assert named in done.stderr
    assert not list(tmp_path.iterdir())


def test_evaluate_prints_figures_and_writes_predictions(collection, tmp_path):
    arguments = ["evaluate", collection.films, "--labels", collection.labels, "--repeats", 1]
    figures = json.loads(run(*arguments, "--json", "--predictions", tmp_path / "each.csv").stdout)
    rows = list(csv.DictReader((tmp_path / "each.csv").read_text().splitlines()))
    assert figures["accuracy"] == pytest.approx(sum(row["truth"] == row["density"] for row in rows) / 36)
    assert figures["accuracy_interval"][0] <= figures["accuracy"]


def test_segment_keeps_subfolders_and_never_overwrites_another_inputs_files(collection, tmp_path):
    (tmp_path / "in/sub").mkdir(parents=True)
    other = collection.new / "phantom020R.png"
    for source, name in ((collection.film, "in/sub/a.png"), (collection.film, "in/a.png"), (other, "a.png")):
        shutil.copy(source, tmp_path / name)
    cv2.imwrite(str(tmp_path / "in/roi.png"), cv2.imread(str(collection.film))[420:640, 110:300])
    done = run("segment", tmp_path / "in", tmp_path / "a.png", "--out", tmp_path / "out", "--json")
    lines = list(map(json.loads, done.stdout.splitlines()))
    assert (done.returncode, [line["status"] for line in lines]) == (3, ["ok", "refused", "ok", "ok"])
    masks = sorted(path.relative_to(tmp_path / "out").as_posix() for path in tmp_path.glob("out/**/*.mask.png"))
    assert masks == ["a-2.mask.png", "a.mask.png", "sub/a.mask.png"]
    assert (cv2.imread(lines[3]["mask"], cv2.IMREAD_UNCHANGED) == cbir.segment(other).mask).all()


def test_masks_from_segment_can_be_given_back(built, collection, tmp_path):
    list(cbir.segment_files(collection.new, tmp_path))
    mask = cv2.imread(str(tmp_path / "phantom019L.mask.png"), cv2.IMREAD_UNCHANGED)
    mask[mask == 128] = 192
    cv2.imwrite(str(tmp_path / "phantom019L.mask.png"), mask)
    done = run("query", collection.film, "--index", built.path, "--masks", tmp_path, "--json")
    assert json.loads(done.stdout)["percent_density"] == 100


@pytest.mark.parametrize(
    "call",
    [
        "query in/a.png --index {index} --html in/a.png",
        "query in --index {index} --html in/../in/a.png",
        "query in --index {index} --html link",
        "evaluate in --labels t.csv --predictions t.csv",
        "evaluate in --labels t.csv --html t.csv",
        "evaluate in --labels t.csv --predictions in/a.png",
        "segment in/a.png in/a.mask.png --out in",
    ],
)
def test_no_output_replaces_an_input(call, built, collection, tmp_path):
    (tmp_path / "in").mkdir()
    for source, name in (
        (collection.film, "in/a.png"),
        (collection.film, "in/a.mask.png"),
        (collection.labels, "t.csv"),
    ):
        shutil.copy(source, tmp_path / name)
    (tmp_path / "link").symlink_to("in/a.png")
    before = everything_in(tmp_path)
    done = run(*call.format(index=built.path).split(), cwd=tmp_path)
    assert (done.returncode, "would be destroyed" in done.stderr, everything_in(tmp_path)) == (1, True, before)


def test_export_writes_a_table_or_arrays_and_says_what_holds_the_labels(built, tmp_path):
    assert run("export", "--index", built.path, "--out", tmp_path / "f.csv").returncode == 0
    assert "hold the cases' labels" in run("export", "--index", built.path, "--out", tmp_path / "f.npz").stderr
    rows = list(csv.DictReader((tmp_path / "f.csv").read_text().splitlines()))
    with np.load(tmp_path / "f.npz") as arrays:
        assert [(row["id"], row["density"]) for row in rows] == list(
            zip(arrays["ids"], arrays["densities"], strict=True)
        )
        assert [np.float32(row["encoding_2"]) for row in rows] == arrays["encodings"][:, 1].tolist()
    assert rows[0]["laterality"] == "L"
