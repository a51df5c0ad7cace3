"""The training images: DDSM, its drawn masks and CDD-CESM, less the patients set aside; and phantoms."""

import csv
import zlib
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

import cv2
import numpy as np
from numpy.typing import NDArray

from indexer.anatomy.breast import CUTOUT_SHAPE, Breast, find_breast
from indexer.anatomy.geometry import Patch, leans_right, stretch, warp
from indexer.anatomy.outline import exposed_part, sketch_of
from indexer.anatomy.picture import DENSE, MUSCLE
from indexer.density import BIRADS
from indexer.drawing.phantom import phantom
from indexer.errors import ImageError
from indexer.reading.image import read_image
from storage.arrays import Floats

Group = Literal["ddsm", "cdd-cesm", "drawn", "subtraction", "phantom"]

PHANTOMS = 120
FIRST_PHANTOM = 10_000  # seeds from here on are used by no test or demo
PHANTOM_GRADES = (0.12, 0.33, 0.6)  # dense shares at which a phantom's grade goes up


@dataclass(frozen=True)
class Sample:
    """One breast, cut out as for inference, with what is known of it."""

    group: Group
    patient: str
    file: Path | None
    gray: Floats
    planes: NDArray[np.uint8]
    """Rows × columns × (breast, dense tissue, muscle), each from 0 to 255."""
    has_maps: bool
    grade: int | None
    view: int
    """A place in `canvas.VIEWS`."""
    tallness: float
    """The height of the breast's bounding box over its width, which the cut-out no longer shows."""

    @property
    def is_mammogram(self) -> bool:
        """Whether it is a real one."""
        return self.group not in ("phantom", "subtraction")


def is_set_aside(patient: str) -> bool:
    """A quarter of the patients, by their names in the label tables. Nothing is trained or chosen on them."""
    return zlib.crc32(patient.encode()) % 4 == 0


def training_samples(data: Path) -> list[Sample]:
    return [sample for sample in real_samples(data) if not is_set_aside(sample.patient)] + list(phantom_samples())


def real_samples(data: Path) -> Iterator[Sample]:
    """Images without an outline are left out."""
    grades: dict[str, int] = {}
    groups: tuple[Group, ...] = ("ddsm", "cdd-cesm")
    for group in groups:
        with (data / group / "labels.csv").open(encoding="utf-8", newline="") as table:
            for row in csv.DictReader(table):
                grade = grades[row["patient"]] = BIRADS.index(row["density"])
                yield from cut_out(group, row["patient"], data / group / "images" / row["file"], grade, row["view"])
    for file in sorted((data / "ddsm-tissue" / "images").iterdir()):
        patient, mask = file.name[:6], _gray(file.parents[1] / "masks" / file.name)
        yield from cut_out("drawn", patient, file, grades.get(patient), "MLO", mask)
        # Most of these films are among the previews too, in another processing and at times mirrored.
        if (preview := data / "ddsm" / "images" / f"{file.stem}.jpg").exists():
            mirrored = leans_right(_gray(file)) != leans_right(_gray(preview))
            yield from cut_out(
                "drawn", patient, preview, grades.get(patient), "MLO", mask[:, :: 1 - 2 * mirrored].copy()
            )
    for file in sorted((data / "cdd-cesm" / "subtracted").iterdir()):
        patient, *_, view = file.stem.removeprefix("P").split("_")
        yield from cut_out("subtraction", patient, file, None, view)


def phantom_samples() -> Iterator[Sample]:
    for number, share in enumerate(np.linspace(0.02, 0.85, PHANTOMS).tolist()):
        view: Literal["CC", "MLO"] = "MLO" if number % 3 else "CC"
        made, grade = phantom(share, FIRST_PHANTOM + number, view=view), int(np.searchsorted(PHANTOM_GRADES, share))
        yield from cut_out("phantom", f"phantom {number}", made.pixels, grade, view, made.mask)


def cut_out(
    group: Group,
    patient: str,
    image: Path | NDArray[np.uint8],
    grade: int | None,
    view: str,
    mask: NDArray[np.uint8] | None = None,
) -> Iterator[Sample]:
    with suppress(ImageError):
        mammogram = read_image(image)
        film = exposed_part(Patch.of(mammogram))
        breast = Breast.on(*find_breast(film, sketch_of(film)))
        labels = np.zeros(CUTOUT_SHAPE, np.uint8)
        if mask is not None:
            to_mask = stretch(mammogram.stored_shape, mask.shape) @ breast.to_stored(CUTOUT_SHAPE)
            labels = warp(mask, to_mask, CUTOUT_SHAPE, cv2.INTER_NEAREST)
        planes = np.dstack([breast.region(), labels == DENSE, labels == MUSCLE]) * np.uint8(255)
        file = image if isinstance(image, Path) else None
        tallness = float(np.divide(*breast.outline.breast.shape))
        yield Sample(group, patient, file, breast.gray(), planes, mask is not None, grade, int(view == "MLO"), tallness)


def _gray(file: Path) -> NDArray[np.uint8]:
    return np.asarray(cv2.imread(str(file), cv2.IMREAD_GRAYSCALE), np.uint8)
