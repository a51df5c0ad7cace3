"""Are two pictures the same exposure, saved or cropped differently?"""

import hashlib

import cv2
import numpy as np
from numpy.typing import NDArray

from indexer.anatomy.picture import Picture

SIDE = 128  # pixels of a fingerprint: enough for ducts and vessels, which no two exposures share
SIGMAS = (1.0, 3.0)  # pixels; the band between noise and the breast's overall shape
SLACK = 12  # pixels by which a copy may be shifted
RIM = 9  # pixels; the skin line is left out, since all breasts share it
STEPS = 30  # of a stored byte, for each standard deviation of the detail
SAME_EXPOSURE = 0.6  # likeness; distinct MIAS and DDSM neighbours stay under it, and most re-saved copies are over
SIMHASH_BITS = 1024
SIMHASH_DISTANCE = 0.3  # share of the bits; distinct images differ in over 0.38, and most re-saved copies in under 0.2

Fingerprint = NDArray[np.int8]


def fingerprint(picture: Picture) -> Fingerprint:
    """The picture's detail, at even contrast."""
    pixels, weight = (
        cv2.resize(layer.astype(np.float32), (SIDE, SIDE), interpolation=cv2.INTER_AREA)
        for layer in (picture.pixels, picture.breast)
    )
    fine, coarse = (cv2.GaussianBlur(pixels, (0, 0), sigma) for sigma in SIGMAS)
    detail = fine - coarse
    contrast = np.sqrt(cv2.GaussianBlur(detail * detail, (0, 0), SIGMAS[1])) + 0.1
    even = STEPS * detail / contrast * cv2.erode(weight, np.ones((RIM, RIM), np.uint8))
    return np.rint(even.clip(-127, 127)).astype(np.int8)


def likeness(one: Fingerprint, other: Fingerprint) -> float:
    """The correlation of two fingerprints at their best shift: 1 for copies."""
    whole, middle = one.astype(np.float32), other[SLACK:-SLACK, SLACK:-SLACK].astype(np.float32)
    return float(cv2.matchTemplate(whole, middle, cv2.TM_CCOEFF_NORMED).max()) if middle.any() else 0.0


def alike(one: Fingerprint | None, other: Fingerprint | None) -> bool:
    return one is not None and other is not None and likeness(one, other) >= SAME_EXPOSURE


def simhash(one: Fingerprint, secret: str) -> bytes:
    """The signs of keyed random projections. Copies share most of them, and no picture can be made from them."""
    random = np.frombuffer(hashlib.shake_128(secret.encode()).digest(2 * one.size), "<u2")
    sums = np.bincount((random >> 1) % SIMHASH_BITS, np.where(random & 1, 1.0, -1.0) * one.ravel(), SIMHASH_BITS)
    return np.packbits(sums > 0).tobytes()


def near_simhashes(one: bytes, others: NDArray[np.uint8]) -> list[bytes]:
    """`others` has a row for each."""
    distances = np.bitwise_count(others ^ np.frombuffer(one, np.uint8)).sum(axis=1)
    return [other.tobytes() for other in others[distances < SIMHASH_DISTANCE * SIMHASH_BITS]]
