"""Random batches, with a fixed number of examples from each group of images."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor

from indexer.network.canvas import CONTENTS, FEATURES
from indexer.training.augment import Example, augmented, impostor
from indexer.training.data import Group, Sample
from storage.arrays import Floats

UNKNOWN = -1


@dataclass(frozen=True)
class Lesson:
    """A sample, and what the teachers made of it, once they have been trained."""

    sample: Sample
    score: float = np.nan
    features: Floats | None = None


@dataclass(frozen=True)
class Batch:
    canvas: Tensor
    maps: Tensor
    has_maps: Tensor
    grade: Tensor
    view: Tensor
    content: Tensor
    score: Tensor
    features: Tensor


def batches(lessons: Sequence[Lesson], mix: Mapping[Group, int], impostors: int, seed: int) -> Iterator[Batch]:
    random = np.random.default_rng(seed)
    groups = {group: [one for one in lessons if one.sample.group == group] for group in mix}
    streams = {group: _shuffled(members, random) for group, members in groups.items() if members}
    while True:
        chosen = [next(stream) for group, stream in streams.items() for _ in range(mix[group])]
        rows = [_row(one, augmented(one.sample, random)) for one in chosen]
        rows += [_row(None, impostor(one.sample, random)) for one in random.choice(np.array(chosen), impostors)]
        yield Batch(*(torch.from_numpy(np.stack(column)) for column in zip(*rows, strict=True)))


def _shuffled(lessons: Sequence[Lesson], random: np.random.Generator) -> Iterator[Lesson]:
    while True:
        yield from (lessons[place] for place in random.permutation(len(lessons)))


def _row(lesson: Lesson | None, example: Example) -> tuple[np.typing.ArrayLike, ...]:
    """The fields of a `Batch`. An impostor has no lesson."""
    sample = lesson and lesson.sample
    content = "other" if not sample else "subtraction" if sample.group == "subtraction" else "mammogram"
    features = np.full(FEATURES, np.nan, np.float32) if not lesson or lesson.features is None else lesson.features
    return (
        example.canvas,
        example.maps,
        bool(sample and sample.has_maps),
        UNKNOWN if not sample or sample.grade is None else sample.grade,
        example.view if sample else UNKNOWN,
        CONTENTS.index(content),
        np.float32(lesson.score if lesson else np.nan),
        features,
    )
