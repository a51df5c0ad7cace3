"""From samples to the files that ship: train a teacher of the maps, gather the targets, train a student, halve it."""

from collections.abc import Sequence
from pathlib import Path

import torch

from indexer.network.inference import WEIGHTS, WIDE_WEIGHTS
from indexer.training import export
from indexer.training.architecture import pretrained
from indexer.training.batches import Lesson, batches
from indexer.training.data import Group, Sample
from indexer.training.distillation import distil
from indexer.training.loop import log, train
from indexer.training.teaching import teach

MAPPER_STEPS, MAPPER_RATE = 600, 8e-4
MAPPER_MIX: dict[Group, int] = {"ddsm": 12, "cdd-cesm": 5, "drawn": 13, "phantom": 1, "subtraction": 1}
STUDENT_STEPS, STUDENT_RATE = 2200, 1.2e-3
STUDENT_MIX: dict[Group, int] = {"ddsm": 19, "cdd-cesm": 6, "drawn": 3, "phantom": 1, "subtraction": 2}
NARROW_STEPS, NARROW_RATE = 4400, 1e-3
IMPOSTORS = 1  # in each of the student's batches


def make_network(samples: Sequence[Sample], folder: Path, effort: float = 1) -> None:
    """`effort` scales the number of steps."""
    folder.mkdir(parents=True, exist_ok=True)
    torch.manual_seed(0)
    log.info("Training the teacher of the maps")
    stream = batches([Lesson(sample) for sample in samples], MAPPER_MIX, impostors=0, seed=0)
    mapper = train(pretrained(), stream, round(effort * MAPPER_STEPS), MAPPER_RATE)

    log.info("Gathering the student's targets")
    real = [sample for sample in samples if sample.is_mammogram]
    lessons, held_out = teach(mapper, real)
    lessons += [Lesson(sample) for sample in samples if not sample.is_mammogram]

    log.info("Training the student, from the weights of that teacher")
    stream = batches(lessons, STUDENT_MIX, IMPOSTORS, seed=1)
    student = train(mapper, stream, round(effort * STUDENT_STEPS), STUDENT_RATE)

    log.info("Distilling the student into a network of half its width")
    stream = batches(lessons, STUDENT_MIX, IMPOSTORS, seed=2)
    narrow = distil(student, stream, round(effort * NARROW_STEPS), NARROW_RATE)

    export.write_weights(student, real, folder / WIDE_WEIGHTS.name)
    export.write_weights(narrow, real, folder / WEIGHTS.name)
    export.write_calibration(real, held_out, folder)
    export.write_provenance(samples, folder)
    log.info("Wrote %s", folder)
