import os
import shutil
from pathlib import Path

import pytest
from hypothesis import settings

import cbir
from tests.collection import Phantoms

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=40, database=None)
settings.load_profile("seeded")


@pytest.fixture(scope="session")
def data():
    """The folder of real mammograms; tests that need it skip without it."""
    folder = Path(os.environ.get("CBIR_DATA", "")).resolve()
    if not (folder / "mias" / "raw").is_dir():
        pytest.skip("needs real mammograms: set CBIR_DATA (see data/README.md)")
    return folder


@pytest.fixture(scope="session")
def collection(tmp_path_factory):
    return Phantoms.write(tmp_path_factory.mktemp("collection"))


@pytest.fixture(scope="session")
def built(collection):
    """An index of the phantoms that no test changes."""
    with cbir.Index.build(collection.films, collection.labels, path=collection.root / "films.cbir") as index:
        yield index


@pytest.fixture
def copy(built, tmp_path):
    """The same index, for a test to change."""
    with cbir.Index.open(shutil.copytree(built.path, tmp_path / "copy.cbir")) as index:
        yield index


class Inline:
    """Stands in for the worker processes, each start of which costs more than a small `add`."""

    deaths = ()

    def __init__(self):
        self.decoded = 0

    def start(self, items):
        return 1

    def submit(self, task):
        return task

    def result(self, task):
        outcomes = task()
        self.decoded += len(outcomes)
        return outcomes

    def close(self):
        pass


@pytest.fixture
def inline(monkeypatch):
    """Jobs decode in this process, and `decoded` counts the files."""
    workers = Inline()
    monkeypatch.setattr("indexer.workers.pool.Processes", lambda jobs: workers)
    return workers
