import pytest

from indexer.collection.labels import read_labels
from tests.indexer.collection.test_labels import files_named


@pytest.fixture
def read(tmp_path):
    def read(table, *names, files=None, **options):
        path = tmp_path / "labels.csv"
        path.write_bytes(table.encode() if isinstance(table, str) else table)
        return read_labels(path, files or files_named(names or ["x.png", "y.png"]), **options)

    return read
