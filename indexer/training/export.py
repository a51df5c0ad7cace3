"""Write what ships: the weights, their calibration, and the marks of the images that made them."""

import io
import json
import warnings
from collections.abc import Sequence
from pathlib import Path

import numpy as np
import onnx
import torch
from onnxruntime.quantization import CalibrationDataReader, QuantType, quantize_static
from scipy.optimize import minimize_scalar
from torch import Tensor, nn

from indexer.network import grades, inference, provenance
from indexer.network.canvas import PLANES, SHAPE
from indexer.network.grades import Grading
from indexer.training.architecture import Network
from indexer.training.augment import augmented
from indexer.training.data import Sample
from storage.arrays import Doubles, Floats

OPSET = 17
RANGE_IMAGES = 200  # on which the range of each layer's values is measured, for quantisation


class Shipped(nn.Module):
    """The outputs that `inference.OUTPUTS` names."""

    def __init__(self, network: Network) -> None:
        super().__init__()
        self.network = network

    def forward(self, canvas: Tensor) -> tuple[Tensor, ...]:
        score, maps, view, content, features = self.network(canvas)
        return score, maps, view.softmax(1), content.softmax(1), features


def calibrate(samples: Sequence[Sample], held_out: Doubles, scores: Doubles) -> Grading:
    """Cut points and slope for the student's `scores` of the graded samples.

    The cut points make each grade as common as the readers do. The student has seen every label, so its own
    scores would make it too sure: the slope is fitted on `held_out`, each sample's score by teachers that lacked
    its patient, brought to the student's mean and spread.
    """
    ranks = np.array([sample.grade for sample in samples])
    cuts = np.quantile(scores, np.bincount(ranks).cumsum()[:-1] / len(ranks))
    held_out = scores.mean() + (held_out - held_out.mean()) * scores.std() / held_out.std()

    def cost(slope: float) -> float:
        return float(-np.log(Grading(cuts, slope).probabilities(held_out)[np.arange(len(ranks)), ranks] + 1e-3).sum())

    return Grading(cuts, float(minimize_scalar(cost, bounds=(0.1, 20)).x))


class Canvases(CalibrationDataReader):
    def __init__(self, samples: Sequence[Sample]) -> None:
        random = np.random.default_rng(0)
        chosen = (samples[place] for place in random.integers(len(samples), size=RANGE_IMAGES))
        self._inputs = ({"canvas": augmented(sample, random).canvas[None]} for sample in chosen)

    def get_next(self) -> dict[str, Floats] | None:
        return next(self._inputs, None)


def write_weights(network: Network, samples: Sequence[Sample], path: Path) -> None:
    """The residual stages are quantised to eight bits, for a third of the time and a quarter of the size."""
    exported = io.BytesIO()
    # The older exporter needs no further package, and leaves no path of this machine in the file.
    with warnings.catch_warnings(action="ignore", category=DeprecationWarning):
        torch.onnx.export(
            Shipped(network).eval(),
            (torch.ones(1, PLANES, *SHAPE),),
            exported,
            input_names=["canvas"],
            output_names=list(inference.OUTPUTS),
            opset_version=OPSET,
            dynamo=False,
        )
    model = onnx.load_from_string(exported.getvalue())
    quantize_static(
        model,
        path,
        Canvases(samples),
        nodes_to_quantize=[node.name for node in model.graph.node if "/stem/" in node.name or "/layer" in node.name],
        activation_type=QuantType.QUInt8,
        per_channel=True,
        reduce_range=True,  # with full-range weights, processors without VNNI overflow
        extra_options={"CalibMovingAverage": True},
    )


def write_calibration(samples: Sequence[Sample], held_out: Doubles, folder: Path) -> None:
    """`held_out` has each sample's score as the teachers predicted it without its patient."""
    graded = [place for place, sample in enumerate(samples) if sample.group != "drawn"]
    samples, weights = [samples[place] for place in graded], folder / inference.WEIGHTS.name
    scores = [inference.assess(sample.gray, sample.planes[..., 0] > 0, weights).score for sample in samples]
    grading = calibrate(samples, held_out[graded], np.array(scores))
    calibration = {"cuts": grading.cuts.round(3).tolist(), "slope": round(grading.slope, 3)}
    (folder / grades.CALIBRATION.name).write_text(json.dumps(calibration) + "\n", encoding="utf-8")


def write_provenance(samples: Sequence[Sample], folder: Path) -> None:
    marks = {mark for sample in samples if sample.file for mark in provenance.marks(sample.file)}
    (folder / provenance.TRAINED_ON.name).write_text("\n".join(sorted(marks)) + "\n", encoding="ascii")
