import numpy as np
import pytest

from indexer.anatomy.segment import segment
from indexer.drawing.phantom import phantom
from indexer.reading.mammogram import Mammogram


def mammogram(gray, **fields):
    """Gray values from 0 to 255 as a decoded image."""
    return Mammogram(np.asarray(gray, np.float32) / 255, **{"stored_shape": gray.shape} | fields)


@pytest.fixture(scope="session")
def film():
    return phantom(0.35, 4)


@pytest.fixture(scope="session")
def anatomy(film):
    return segment(mammogram(film.pixels))
