"""An index of every released format must open, whole. Never make these fixtures again: add one for a new format."""

import tarfile
from dataclasses import replace
from pathlib import Path

import pytest

import cbir
from indexer.drawing.phantom import phantom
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
    # Percent density is measured, not given, so a new pipeline measures it again.
    assert {one.id: replace(one, percent_density=cases[one.id].percent_density) for one in format_1.cases()} == cases


def test_a_rebuild_brings_an_old_pipeline_to_the_answers_of_a_new_index(format_1):
    film = phantom(0.7, 40).pixels
    with pytest.raises(cbir.IndexVersionError, match="run cbir rebuild"):
        format_1.query(film)
    assert format_1.rebuild().described_again
    result = format_1.query(film)
    assert (result.density, result.neighbours[0].density) == ("D", "D")
    stored, fresh = format_1.query_case("phantom002L"), next(cbir.measure(phantom(0.52 + 0.23 * 0.236, 2).pixels))
    assert stored.birads == fresh.density
    assert stored.percent_density == pytest.approx(fresh.percent_density, abs=3)
