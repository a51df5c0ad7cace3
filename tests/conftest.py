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
