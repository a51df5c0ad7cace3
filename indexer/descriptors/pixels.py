"""The paper's descriptor: the pixels themselves, denoised and enhanced."""

import cv2
import numpy as np

from indexer.anatomy.picture import MUSCLE, Picture
from storage.arrays import Floats

SHAPE = {"roi": (50, 50), "film": (64, 40)}  # rows, columns; a pixel is then 1.2 mm of an ROI
MEDIAN = 3  # pixels; the smallest filter that removes dust and scratches
EDGE_SIGMA, EDGE_GAIN = 1.5, 3.0  # edges are brightened, which gains a point or two on MIAS
MAX_CASES = 10_000  # the method is for a few thousand images: each has a 10 kB descriptor


def describe(picture: Picture) -> Floats:
    pixels = picture.pixels if picture.mask is None else np.where(picture.mask == MUSCLE, 0, picture.pixels)
    denoised = cv2.medianBlur(pixels, MEDIAN).astype(np.float32) / 255
    small = cv2.resize(denoised, SHAPE[picture.kind][::-1], interpolation=cv2.INTER_AREA)
    enhanced = small + EDGE_GAIN * np.abs(small - cv2.GaussianBlur(small, (0, 0), EDGE_SIGMA))
    return np.asarray(enhanced, np.float32).clip(0, 1).ravel()
