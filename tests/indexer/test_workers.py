import os
import signal
import subprocess
import sys
import time
from contextlib import ExitStack, closing

import numpy as np
import pytest

import cbir
from indexer.errors import ImageError
from indexer.workers.pool import Pool, Workers
from tests.collection import ROOT, run


def fragile(number):
    if number == 13:
        os.kill(os.getpid(), signal.SIGKILL)
    if number == 20:
        raise ImageError("unreadable")
    return number


def check_only_the_guilty_are_refused(workers):
    with closing(Pool(workers)) as pool:
        outcomes = list(pool.map(fragile, range(40)))
    assert "memory" in str(outcomes.pop(13))
    assert str(outcomes.pop(19)) == "unreadable"
    assert outcomes == [number for number in range(40) if number not in (13, 20)]


def test_a_worker_that_dies_costs_only_its_image():
    check_only_the_guilty_are_refused(Workers(jobs=2))


@pytest.fixture
def cluster(tmp_path):
    """A real scheduler, started as the docs say, and a function that adds a worker process."""
    distributed = pytest.importorskip("distributed")
    options = {"cwd": ROOT, "stderr": subprocess.DEVNULL, "start_new_session": True}
    environment = os.environ | {"PYTHONPATH": str(ROOT), "DASK_DISTRIBUTED__SCHEDULER__ALLOWED_FAILURES": "1"}
    local = ["--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0"]
    with ExitStack() as stack:

        def dask(*arguments):
            command = [
                sys.executable,
                "-m",
                "dask",
                *arguments,
                *local,
                "--scheduler-file",
                tmp_path / "address",
            ]
            process = stack.enter_context(subprocess.Popen(command, env=environment, **options))
            stack.callback(lambda: process.poll() is None and os.killpg(process.pid, signal.SIGKILL))
            return process

        dask("scheduler", "--port", "0")
        client = stack.enter_context(distributed.Client(scheduler_file=tmp_path / "address", set_as_default=False))

        def worker(*arguments):
            count, process = len(client.nthreads()), dask("worker", "--nthreads", "1", *arguments)
            client.wait_for_workers(count + 1, timeout=60)
            return process

        yield client.scheduler.address, worker


def test_a_cluster_that_loses_a_worker_builds_the_same_index(cluster, collection, built, tmp_path):
    address, worker = cluster
    doomed, _ = worker("--no-nanny"), worker("--no-nanny")

    def kill_midway(stage, done, total):
        if stage == "Reading images" and done == 4:
            doomed.kill()
            time.sleep(0.2)

    options = {"path": tmp_path / "far.cbir", "scheduler": address, "progress": kill_midway}
    with cbir.Index.build(collection.films, collection.labels, **options) as far:
        assert doomed.poll() == -signal.SIGKILL
        far.export(tmp_path / "far.npz")
    built.export(tmp_path / "near.npz")
    with np.load(tmp_path / "far.npz") as one, np.load(tmp_path / "near.npz") as other:
        assert all(np.array_equal(one[name], other[name]) for name in other)


def test_a_job_whose_last_worker_dies_ends_and_resumes(cluster, collection, tmp_path, monkeypatch):
    monkeypatch.setattr("indexer.jobs.intake.COMMIT_SECONDS", 0)
    (address, worker), totals = cluster, []
    only = worker("--no-nanny")

    def kill_midway(stage, done, total):
        totals.append(total)
        if len(totals) == 4:
            only.kill()
            monkeypatch.setattr("indexer.workers.cluster.CONNECT_SECONDS", 0.5)

    options = {"path": tmp_path / "far.cbir", "progress": kill_midway}
    with pytest.raises(cbir.ClusterError, match="no workers"):
        cbir.Index.build(collection.films, scheduler=address, **options)
    failed_at = len(totals)
    with cbir.Index.build(collection.films, **options) as index:
        assert (index.info().cases, totals[failed_at]) == (36, 36 - failed_at)


def test_an_image_that_kills_cluster_workers_is_refused(cluster):
    address, worker = cluster
    worker()
    check_only_the_guilty_are_refused(Workers(scheduler=address))


def test_an_address_that_is_not_a_scheduler_is_a_one_line_error(collection, tmp_path):
    done = run("build", collection.films, "--index", tmp_path / "x", "--scheduler", "nonsense://")
    assert (done.returncode, done.stderr.count("\n")) == (1, 1)
    assert not list(tmp_path.iterdir())
