import cv2
import pytest

from indexer.drawing.phantom import phantom


@pytest.fixture(scope="package")
def film():
    """Small, and odd in both directions, so that no reduction divides it."""
    small = cv2.resize(phantom(0.4, seed=1).pixels, (193, 257), interpolation=cv2.INTER_AREA)
    return cv2.subtract(small, 5)  # so that the background is 0
