"""What other systems and other builds of SQLite are documented to do, simulated here."""

import sqlite3
import subprocess
import sys
from contextlib import closing
from pathlib import Path, PurePosixPath, PureWindowsPath

import psutil
import pytest
import sqlalchemy as sa

import cbir
from storage.database import Database, file_uri
from tests.collection import ROOT


@pytest.mark.parametrize(
    ("path", "uri"),
    [
        (PureWindowsPath(r"\\server\share\a b.cbir"), "file:////server/share/a%20b.cbir"),
        (PureWindowsPath(r"C:\data\é?.cbir"), "file:///C:/data/%C3%A9%3F.cbir"),
        (PurePosixPath("/data/#1%.cbir"), "file:///data/%231%25.cbir"),
    ],
)
def test_a_path_becomes_a_uri_without_a_host(path, uri):
    assert file_uri(path) == uri


def test_a_path_that_begins_as_a_unc_path_does_opens(built):
    with cbir.Index.open(f"/{built.path}") as index:
        assert index.info().cases == 36


def test_an_older_sqlite_with_few_variables_is_enough(copy, collection, monkeypatch, inline):
    connect, statements = Database._connect, []

    def limited(self, mode):
        connection = connect(self, mode)
        connection.setlimit(sqlite3.SQLITE_LIMIT_VARIABLE_NUMBER, 20)
        connection.set_trace_callback(statements.append)
        return connection

    monkeypatch.setattr(Database, "_connect", limited)
    many = [f"p{number:03}" for number in range(3, 50)]
    with cbir.Index.open(copy.path) as index:
        index.add(collection.new, collection.new_labels)
        where = {"laterality": ["L", *many], "density": ["F", *many], "patient": ["p000", *many]}
        assert [one.id for one in index.query(collection.film, where=where, exclude_patients=many).neighbours] == [
            "phantom000L"
        ]
        assert index.remove(patients=many[:18]) == 36
    assert statements
    assert not any("RETURNING" in statement for statement in statements)  # new in 3.35


@pytest.mark.parametrize("statement", ["SELECT json_no_such()", "SELECT FROM", "SELECT zeroblob(2e9)"])
def test_an_error_of_sqlites_own_is_not_called_damage(statement, built):
    with pytest.raises(cbir.CbirError, match="SQLite") as error, built.store.reading() as reader:
        reader.connection.execute(sa.text(statement))
    assert not isinstance(error.value, cbir.IndexDamagedError)


def test_no_faiss_file_is_held_open_which_windows_could_not_delete(copy, collection):
    copy.query(collection.film)
    held = [*psutil.Process().memory_maps(), *psutil.Process().open_files()]
    assert not [one for one in held if Path(one.path).parent == copy.path and ".faiss" in one.path]


def python(script, *arguments, **options):
    return subprocess.Popen([sys.executable, "-c", script, *map(str, arguments)], cwd=ROOT, text=True, **options)


def test_a_worker_ends_with_its_job_without_asking_for_its_parent():
    """On Windows the parent's id stays the same after its death."""
    script = """
import os, time
from indexer.workers.pool import Pool, Workers
def frozen(_):
    os.getppid = lambda parent=os.getppid(): parent
    return os.getpid()
pool = Pool(Workers(1))
print(*pool.map(frozen, [0]), flush=True)
time.sleep(60)
"""
    with python(script, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL) as job, closing(job.stdout):
        worker = psutil.Process(int(job.stdout.readline()))
        job.kill()
        job.communicate(timeout=30)  # the pipe ends only when the worker has
    assert not worker.is_running() or worker.status() == psutil.STATUS_ZOMBIE


def test_on_macos_no_process_loads_both_faiss_and_scikit_learn(collection, built, tmp_path):
    script = """
import sys, loky, cbir, indexer.model.apart as apart
apart.RUNTIMES_CLASH = True
films, labels, path, film = sys.argv[1:]
with cbir.Index.build(films, labels, path=path) as index:
    index.rebuild()
    print(index.query(film).score)
loaded = lambda: sorted({"faiss", "sklearn"} & set(sys.modules))
worker = loky.get_reusable_executor(1)
worker.submit(exec, "import cbir.evaluation.trial, indexer.model.fitting").result()
print(loaded(), worker.submit(loaded).result())
"""
    with python(
        script, collection.films, collection.labels, tmp_path / "x", collection.film, stdout=subprocess.PIPE
    ) as job:
        assert job.communicate(timeout=120)[0] == f"{built.query(collection.film).score}\n['faiss'] ['sklearn']\n"
