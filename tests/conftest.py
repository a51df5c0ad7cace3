import os
from pathlib import Path

import pytest
from hypothesis import settings

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=40, database=None)
settings.load_profile("seeded")


@pytest.fixture(scope="session")
def data():
    """The folder of real mammograms; tests that need it skip without it."""
    folder = Path(os.environ.get("CBIR_DATA", "")).resolve()
    if not (folder / "mias" / "raw").is_dir():
        pytest.skip("needs real mammograms: set CBIR_DATA (see data/README.md)")
    return folder
