"""The collection on which pages are tested."""

import shutil

import pytest

import cbir
from tests.cbir.web.phantoms import Phantoms


@pytest.fixture(scope="session")
def phantoms(tmp_path_factory):
    return Phantoms.write(tmp_path_factory.mktemp("phantoms"))


@pytest.fixture(scope="session")
def index(phantoms, tmp_path_factory):
    with phantoms.index(tmp_path_factory.mktemp("index") / "films.cbir") as built:
        yield built


@pytest.fixture
def own_index(index, tmp_path):
    """A copy that a test may change."""
    with cbir.Index.open(shutil.copytree(index.path, tmp_path / "own.cbir")) as opened:
        yield opened
