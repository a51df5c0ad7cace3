"""A sample of the real films; `tests.benchmarks.anatomy` measures them all."""

import numpy as np
import pytest

from indexer.anatomy.segment import segment
from tests.benchmarks.anatomy import score
from tests.benchmarks.films import films


def scores(data, group, every=1):
    return [score(film, draw=False) for film in films(data, group, every)]


@pytest.mark.parametrize(("group", "every"), [("MIAS", 6), ("ddsm-tissue", 2)])
def test_masks_are_matched(data, group, every):
    found = scores(data, group, every)
    assert np.mean([one.tissue_dice for one in found]) > 0.945
    assert min(one.tissue_dice for one in found) > 0.8
    assert np.median([one.muscle_dice for one in found]) > 0.9


@pytest.mark.parametrize(("group", "every"), [("DDSM CC", 13), ("MIAS cleaned", 1)])
def test_no_muscle_is_found_where_there_is_none(data, group, every):
    found = scores(data, group, every)
    assert not any(one.refused for one in found)
    assert np.mean([one.muscle_share > 0.05 for one in found]) <= 0.02


@pytest.mark.parametrize("group", ["digital", "DICOM"])
def test_other_units_give_an_outline(data, group):
    assert not any(one.refused for one in scores(data, group))


def test_nearly_black_fat_is_inside_the_breast(data):
    film = next(film for film in films(data, "digital") if film.name == "L-MLO")
    rows, columns = segment(film.mammogram).mask.shape
    assert columns / rows > 0.5


def test_every_published_roi_has_no_outline(data):
    assert [one.name for one in scores(data, "MIAS ROIs") if not one.refused] == []
