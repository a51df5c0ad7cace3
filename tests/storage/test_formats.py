"""An index of every released format must open, whole. Never make these fixtures again: add one for a new format."""

import tarfile
from pathlib import Path

import numpy as np
import pytest

import cbir
from indexer.anatomy.picture import Picture
from indexer.pipeline import descriptor_of
from indexer.settings import PIPELINE


@pytest.fixture
def format_1(tmp_path):
    """Nine phantoms that were fitted, less one that was removed, and one that was added from source `late`."""
    with tarfile.open(Path(__file__).with_name("format-1.tar.xz")) as archive:
        archive.extractall(tmp_path, filter="data")
    with cbir.Index.open(tmp_path / "format-1.cbir") as index:
        yield index


def test_format_1_opens_whole(format_1):
    info, cases = format_1.info(), {case.id: case for case in format_1.cases()}
    assert (info.classes, info.added_since_fit, info.removed_since_fit) == ({"F": 3, "G": 3, "D": 3}, 1, 1)
    late = cases["late/phantom009L"]
    assert (late.patient, late.density, late.metadata) == ("late/p009", "F", {"laterality": "L"})
    if info.pipeline != PIPELINE:
        format_1.rebuild()
    assert format_1.verify().sound
    assert {one.id for one in format_1.query_case(late.id).neighbours} == set(cases)
    format_1.rebuild()
    assert {case.id: case for case in format_1.cases()} == cases


def test_descriptors_change_only_with_the_pipeline_version(format_1):
    with format_1.store.reading() as reader:
        stored = reader.array("descriptor", reader.column("id"))
        pictures = [Picture.from_png(reader.picture(row), "film") for row in reader.column("id")]
    again = np.array([descriptor_of("texture", picture) for picture in pictures])
    assert (np.abs(again - stored).mean() < 1e-3) == (format_1.info().pipeline == PIPELINE)
