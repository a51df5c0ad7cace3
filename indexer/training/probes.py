"""Grades from fixed features, by kernel ridge regression. They cannot memorise a patient as a network does."""

from collections.abc import Sequence
from functools import cache
from typing import Any

import cv2
import numpy as np
import torch
from sklearn.kernel_ridge import KernelRidge
from sklearn.preprocessing import scale
from torch.nn import functional

from indexer.anatomy.picture import DENSE, FAT, MUSCLE, Picture
from indexer.anatomy.segment import picture_shape, scaled_gray
from indexer.descriptors import texture
from indexer.model.examples import Ints
from indexer.training.augment import Example
from indexer.training.data import Sample
from indexer.training.loop import mixed_precision
from storage.arrays import Doubles, Floats

FOUNDATION = "facebook/dinov2-small"
LAYERS = (4, 6)  # of its twelve; later ones describe objects, and carry less well across scanners
PATCH = 14  # pixels to a side of its tokens
GAMMA = 0.25  # kernel width, for points whose mean square is 1
FOLDS = 8


@torch.no_grad()
def foundation_features(examples: Sequence[Example]) -> Floats:
    """DINOv2's tokens, averaged over the breast. Its weights are downloaded from Hugging Face."""
    features = []
    for canvases in torch.from_numpy(np.stack([example.canvas for example in examples])).split(16):
        gray, detail, inside = canvases.split(1, 1)
        image = (0.7 * gray + 0.25 * detail).expand(-1, 3, -1, -1)
        with mixed_precision():
            states = _foundation()(image, output_hidden_states=True).hidden_states
        cover = functional.avg_pool2d(inside, PATCH).flatten(1)[..., None]
        tokens = [functional.layer_norm(states[layer][:, 1:].float(), states[0].shape[-1:]) for layer in LAYERS]
        features.append((torch.cat(tokens, 2) * cover).sum(1) / cover.sum(1))
    return torch.cat(features).numpy()


@cache
def _foundation() -> Any:
    from transformers import AutoModel

    model = AutoModel.from_pretrained(FOUNDATION)
    del model.encoder.layer[max(LAYERS) + 1 :]
    return model


def texture_features(sample: Sample) -> Floats:
    """The texture of an index's descriptor, for a sample that has its maps."""
    breast, dense, muscle = np.moveaxis(sample.planes > 127, 2, 0)
    labels = (breast * np.where(muscle, MUSCLE, np.where(dense, DENSE, FAT))).astype(np.uint8)
    columns = round(len(labels) / sample.tallness)
    size = picture_shape(cv2.resize((breast & ~muscle).view(np.uint8), (columns, len(labels))))[::-1]
    labels = np.asarray(cv2.resize(labels, size, interpolation=cv2.INTER_NEAREST_EXACT), np.uint8)
    gray = np.asarray(cv2.resize(sample.gray, size, interpolation=cv2.INTER_CUBIC), np.float32)
    return texture.describe(Picture(scaled_gray(gray, labels), labels))


def held_out_scores(copies: Sequence[Floats], grades: Doubles, patients: Ints) -> Doubles:
    """Each image's grade as predicted without its patient. The first of `copies` is of the plain images.

    Where the grade is NaN, the image is only predicted.
    """
    points, folds, scores = scale(np.vstack(copies).astype(float)), patients % FOLDS, np.zeros(len(grades))
    middle = np.nanmean(grades)
    for fold in np.unique(folds):
        train = np.tile((folds != fold) & ~np.isnan(grades), len(copies))
        ridge = KernelRidge(alpha=len(copies) / 2, kernel="rbf", gamma=GAMMA / points.shape[1])
        ridge.fit(points[train], np.tile(grades - middle, len(copies))[train])
        scores[folds == fold] = middle + ridge.predict(points[: len(grades)][folds == fold])
    return scores
