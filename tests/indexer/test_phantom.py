import numpy as np
import pytest

from indexer.anatomy.masks import percent_density
from indexer.anatomy.picture import BACKGROUND, DENSE, FAT, MUSCLE
from indexer.drawing.phantom import phantom
from tests.benchmarks.films import dice


@pytest.mark.parametrize("density", [0, 0.1, 0.5, 0.9, 1])
def test_the_dense_share_is_the_one_asked_for(density):
    assert percent_density(phantom(density, 1).mask) == pytest.approx(100 * density, abs=1.5)


def test_a_seed_gives_one_film():
    assert np.array_equal(phantom(0.3, 1).pixels, phantom(0.3, 1).pixels)
    assert not np.array_equal(phantom(0.3, 1).pixels, phantom(0.3, 2).pixels)


def test_gland_is_brighter_than_fat_and_fat_than_air():
    made = phantom(0.4, 1)
    air, fat, gland = (np.median(made.pixels[made.mask == label]) for label in (BACKGROUND, FAT, DENSE))
    assert air + 50 < fat < gland - 30


def test_only_an_oblique_view_has_a_muscle():
    assert MUSCLE in phantom(0.3, 1).mask
    assert MUSCLE not in phantom(0.3, 1, view="CC").mask


def test_the_other_breast_is_a_near_mirror_image():
    left, right = phantom(0.4, 1).mask, phantom(0.4, 1, laterality="R").mask[:, ::-1]
    assert dice(left > 0, right > 0) > 0.95
    assert 0.6 < dice(left == DENSE, right == DENSE) < 0.98
