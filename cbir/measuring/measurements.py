"""The built-in density of mammograms, with no index and no labels."""

from collections.abc import Iterator, Mapping
from dataclasses import asdict, dataclass
from functools import partial
from typing import Any, Literal

from cbir.query.inputs import Images, Named, PathLike, expand
from cbir.query.labelling import Label
from indexer import pipeline
from indexer.collection.published import patient_of
from indexer.density import BIRADS
from indexer.errors import ImageError
from indexer.network.grades import built_in
from indexer.workers.pool import Workers, run_each
from indexer.workers.progress import Progress, no_progress
from storage.names import Name


@dataclass(frozen=True)
class Measurement:
    """One image's density. A refused image has only its name and the reason."""

    image: str
    status: Literal["ok", "refused"]
    reason: str | None = None
    density: str | None = None
    """The BI-RADS grade, a to d."""
    probabilities: Mapping[str, float] | None = None
    score: float | None = None
    """The expected grade, from 0 for a to 3 for d."""
    uncertain: bool | None = None
    """Whether no grade reaches 60%."""
    percent_density: float | None = None
    breast_area_cm2: float | None = None
    dense_area_cm2: float | None = None
    """Both leave out the muscle, and are None without a pixel size."""
    view: str | None = None
    """The header's, else the network's."""
    laterality: str | None = None
    patient: str | None = None
    study: str | None = None
    study_date: str | None = None

    def to_dict(self) -> dict[str, Any]:
        """What `cbir measure --json` prints."""
        return asdict(self)


def measure(
    images: Images,
    *,
    pixel_size: float | None = None,
    masks: PathLike | None = None,
    jobs: int | None = None,
    scheduler: str | None = None,
    progress: Progress = no_progress,
) -> Iterator[Measurement]:
    """Stream a measurement for each image, in order. A bad image is `refused`.

    for one in cbir.measure("mammograms"):
        print(one.image, one.density, one.percent_density)
    """
    named, workers = expand(images, masks), Workers(jobs, scheduler)  # a wrong call fails now, not at the first image
    function = partial(pipeline.measure, pipeline.Recipe(pixel_size=pixel_size))

    def measurements() -> Iterator[Measurement]:
        outcomes = run_each(function, [image.input for image in named], workers)
        for done, (image, outcome) in enumerate(zip(named, outcomes, strict=True), 1):
            progress("Measuring", done, len(named))
            yield _measurement(image, outcome)

    return measurements()


def _measurement(image: Named, measured: pipeline.Measured | ImageError) -> Measurement:
    if isinstance(measured, ImageError):
        return Measurement(image.name, "refused", str(measured))
    area, header = measured.area_cm2, measured.header
    patient = patient_of(header.patient, image.id)
    return Measurement(
        image.name,
        "ok",
        **vars(Label.of(built_in().probabilities(measured.score), BIRADS)),
        percent_density=measured.percent_density,
        breast_area_cm2=area and round(area, 1),
        dense_area_cm2=area and round(area * measured.percent_density / 100, 1),
        view=measured.view,
        laterality=header.laterality,
        patient=None if patient and Name(None, patient).is_spelled_out else patient,
        study=header.study,
        study_date=measured.study_date,
    )
