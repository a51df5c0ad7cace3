"""An evaluation as a self-contained page."""

import shlex
from collections import Counter
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from cbir.evaluation.evaluation import Evaluation
from cbir.evaluation.metrics import figures
from cbir.evaluation.predictions import Prediction
from cbir.query.inputs import PathLike
from cbir.query.output import output_file
from cbir.report.rendering import write_page
from indexer.anatomy.picture import Picture
from indexer.errors import ImageError
from indexer.pipeline import describe_to_show
from indexer.workers.pool import attempt

MISTAKES = 12  # images, each of which is decoded again: two rows of a gallery


@dataclass(frozen=True)
class Mistake:
    prediction: Prediction
    """The image's worst, over the repeats."""
    wrong: int
    tested: int
    picture: Picture | None


def write_evaluation_report(evaluation: Evaluation, path: PathLike) -> None:
    """Write one page: the figures, confusion matrix, precision by rank, reliability and worst mistakes."""
    with output_file(Path(path), filter(None, [evaluation.table])) as file:
        write_page(file, "evaluation.html", **shown(evaluation))


def shown(evaluation: Evaluation) -> dict[str, object]:
    """What its template needs."""
    return {"evaluation": evaluation, "mistakes": worst_mistakes(evaluation), "figures": figures, "command": _command}


def _command(evaluation: Evaluation) -> str:
    options = dict(evaluation.options)
    words = ["cbir", "evaluate", str(options.pop("images"))]
    for name, value in options.items():
        words += ["-k" if name == "k" else f"--{name.replace('_', '-')}", *([] if value is True else [str(value)])]
    return shlex.join(words)


def worst_mistakes(evaluation: Evaluation) -> list[Mistake]:
    """The labels farthest from the truth, and of those the most confident. An image comes once."""

    def badness(one: Prediction) -> tuple[int, float]:
        rank = evaluation.classes.index
        return abs(rank(one.density or one.truth) - rank(one.truth)), max((one.probabilities or {}).values())

    wrong = [one for one in evaluation.predictions if one.density not in (None, one.truth)]
    worst = {one.id: one for one in sorted(wrong, key=badness)}
    misses, tests = Counter(one.id for one in wrong), Counter(one.id for one in evaluation.predictions)
    return [
        Mistake(one, misses[one.id], tests[one.id], _picture(evaluation, one.id))
        for one in sorted(worst.values(), key=badness, reverse=True)[:MISTAKES]
    ]


def _picture(evaluation: Evaluation, image_id: str) -> Picture | None:
    """None if the file has gone since."""
    if image_id not in evaluation.inputs:
        return None
    described = attempt(partial(describe_to_show, evaluation.recipe), evaluation.inputs[image_id])
    return None if isinstance(described, ImageError) or not described.pictures else described.pictures.picture
