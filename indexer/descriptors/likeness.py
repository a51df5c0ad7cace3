"""Are two pictures the same exposure, saved or cropped differently?"""

import cv2
import numpy as np

from indexer.anatomy.picture import Picture
from storage.records import Floats

SIDE = 128  # pixels of a fingerprint: enough for ducts and vessels, which no two exposures share
SIGMAS = (1.0, 3.0)  # pixels; the band between noise and the breast's overall shape
SLACK = 12  # pixels by which a copy may be shifted
RIM = 9  # pixels; the skin line is left out, since all breasts share it


def fingerprint(picture: Picture) -> Floats:
    """The picture's detail, at even contrast."""
    pixels, weight = (
        cv2.resize(layer.astype(np.float32), (SIDE, SIDE), interpolation=cv2.INTER_AREA)
        for layer in (picture.pixels, picture.breast)
    )
    fine, coarse = (cv2.GaussianBlur(pixels, (0, 0), sigma) for sigma in SIGMAS)
    detail = fine - coarse
    contrast = np.sqrt(cv2.GaussianBlur(detail * detail, (0, 0), SIGMAS[1])) + 0.1
    return np.asarray(detail / contrast * cv2.erode(weight, np.ones((RIM, RIM), np.uint8)), np.float32)


def likeness(one: Floats, other: Floats) -> float:
    """The correlation of two fingerprints at their best shift: 1 for copies."""
    return float(cv2.matchTemplate(one, other[SLACK:-SLACK, SLACK:-SLACK], cv2.TM_CCOEFF_NORMED).max())
