"""What can befall a job, with real processes."""

import os
import resource
import shutil
import signal
import sqlite3
import subprocess
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import pytest
from typer.testing import CliRunner

import cbir
from cbir.cli import app
from tests.collection import CBIR, everything_in, run, save
from tests.kills import Job, cases_in


@pytest.fixture(scope="module")
def others(tmp_path_factory):
    folder = tmp_path_factory.mktemp("others")
    for seed in range(12):
        save(folder / f"{seed}.png", seed)
    return folder


@pytest.mark.parametrize("name", ["build", "overwrite", "add", "remove", "rebuild"])
def test_a_job_that_is_stopped_leaves_a_sound_index_and_can_be_finished(name, built, collection, others, tmp_path):
    arguments = {
        "build": ["build", others],
        "overwrite": ["build", collection.new, "--overwrite"],
        "add": ["add", others],
        "remove": ["remove", "--patient", "p003"],
        "rebuild": ["rebuild", "--factors", "8"],
    }[name]
    job = Job(None if name == "build" else built.path, tmp_path / "x", *arguments)
    for share, sent in ((0.8, signal.SIGKILL), *[(0.5, signal.SIGINT)] * (name in ("build", "add"))):
        assert any(job.stop(share / hurry, sent) for hurry in (1, 2, 4))  # a run may be faster than the timed one
    assert b"Traceback" not in job.stderr


@pytest.mark.parametrize("name", ["build", "add", "rebuild"])
def test_a_full_disk_is_a_clear_error_and_costs_nothing(name, copy, collection, inline):
    def limit():
        resource.setrlimit(resource.RLIMIT_FSIZE, (200_000, 200_000))

    arguments = {
        "build": [collection.films, "--overwrite"],
        "add": [collection.new],
        "rebuild": [],
    }
    before = cases_in(copy.path)
    done = run(name, *arguments[name], "--index", copy.path, preexec_fn=limit)
    assert (done.returncode, done.stderr.count("\n")) == (1, 1)
    assert "free space" in done.stderr
    assert cases_in(copy.path) >= before
    assert CliRunner().invoke(app, [name, *map(str, arguments[name]), "--index", str(copy.path)]).exit_code == 0


def test_a_second_writer_waits_or_is_told(copy, collection, others):
    with copy.store.locked():
        told = run("remove", "phantom000L", "--index", copy.path, "--wait", "0")
    assert (told.returncode, "another job" in told.stderr) == (1, True)
    with ThreadPoolExecutor() as pool:
        jobs = pool.map(lambda folder: run("add", folder, "--index", copy.path, "--wait", 99), (collection.new, others))
    assert [job.returncode for job in jobs] == [0, 0]
    assert len(cases_in(copy.path)) == 54


def test_another_programs_lock_is_waited_for_no_longer_than_asked(copy):
    with closing(sqlite3.connect(copy.path / "index.sqlite")) as other, ThreadPoolExecutor(1) as pool:
        other.execute("BEGIN IMMEDIATE")
        told = pool.submit(copy.remove, "phantom000L", wait=0.1).exception(timeout=20)  # SQLite's own wait is 30
    assert isinstance(told, cbir.IndexBusyError)
    assert copy.remove("phantom000L") == 1


@pytest.mark.parametrize("error", [MemoryError(), RuntimeError("(-4:Insufficient memory) Failed to allocate 9 bytes")])
@pytest.mark.parametrize("name", ["a.png", "a.dcm"])
def test_lack_of_memory_is_not_called_damage(error, name, built, tmp_path, monkeypatch):
    def fail(*_):
        raise error

    monkeypatch.setattr("indexer.reading.content.of_values", fail)
    (result,) = built.query_many(save(tmp_path / name, 0))
    assert "not enough memory" in result.reason


def test_threads_that_query_during_a_rebuild_get_the_old_answer_or_the_new(copy, collection):
    old = copy.query(collection.film)
    with subprocess.Popen([*CBIR, "rebuild", "--index", copy.path, "--factors", "5"], stdout=subprocess.DEVNULL) as job:

        def ask(_):
            answers = []
            while job.poll() is None:
                answers.append(copy.query(collection.film).to_dict())
            return answers

        with ThreadPoolExecutor(3) as pool:
            answers = [answer for some in pool.map(ask, range(3)) for answer in some]
    new = copy.query(collection.film)
    assert job.returncode == 0
    assert new != old
    assert answers
    assert all(answer in (old.to_dict(), new.to_dict()) for answer in answers)


@pytest.mark.parametrize("fault", ["missing", "empty", "truncated", "flipped", "stale"])
def test_a_bad_faiss_file_is_remade_even_under_an_open_reader(fault, copy, collection, inline):
    (path,) = copy.path.glob("*.faiss")
    stale = path.read_bytes()
    copy.add(collection.new)
    copy.rebuild()
    expected, (path,) = copy.query(collection.film), copy.path.glob("*.faiss")
    good = path.read_bytes()
    if fault == "missing":
        path.unlink()
    else:
        bad = {
            "empty": b"",
            "truncated": good[:900],
            "flipped": good[:900] + b"flip" + good[904:],
            "stale": stale,
        }
        path.write_bytes(bad[fault])
    assert copy.query(collection.film) == expected
    assert path.read_bytes() == good


@pytest.mark.parametrize("fault", ["garbage", "empty", "truncated", "newer"])
def test_a_damaged_or_newer_index_is_a_clear_error_and_is_left_alone(fault, copy, collection, inline):
    copy.close()
    path = copy.path / "index.sqlite"
    if fault == "newer":
        with closing(sqlite3.connect(path)) as database:
            database.execute("PRAGMA user_version = 3")
    else:
        path.write_bytes({"garbage": b"x" * 9000, "empty": b"", "truncated": path.read_bytes()[:300_000]}[fault])
    before = everything_in(copy.path)
    for arguments in (["query", collection.film], ["add", collection.new], ["rebuild"], ["verify"]):
        done = run(*arguments, "--index", copy.path)
        assert (done.returncode, done.stderr.count("\n")) == (1, 1)
        assert ("upgrade" if fault == "newer" else "damaged") in done.stderr
    assert everything_in(copy.path) == before
    with cbir.Index.build(collection.new, path=copy.path, overwrite=True) as index:
        assert index.verify().sound


@pytest.mark.parametrize("with_faiss", [True, False])
def test_a_read_only_folder_answers_queries_and_refuses_jobs(with_faiss, copy, built, collection):
    command = CBIR
    if os.geteuid() == 0:  # root ignores permissions unless it gives that right up
        if not shutil.which("setpriv"):
            pytest.skip("root needs setpriv to be bound by permissions")
        command = ("setpriv", "--bounding-set=-dac_override", *CBIR)
    copy.close()
    if not with_faiss:
        next(copy.path.glob("*.faiss")).unlink()
    for path in (*copy.path.iterdir(), copy.path):
        path.chmod(path.stat().st_mode & ~0o222)
    before = everything_in(copy.path)
    try:
        answer = run("query", collection.film, "--index", copy.path, "--json", command=command)
        refusal = run("remove", "phantom000L", "--index", copy.path, command=command)
        assert run("verify", "--index", copy.path, command=command).returncode == 0
    finally:
        copy.path.chmod(0o755)
    assert answer.stdout == run("query", collection.film, "--index", built.path, "--json").stdout != ""
    assert (refusal.returncode, "permissions" in refusal.stderr) == (1, True)
    assert everything_in(copy.path) == before
