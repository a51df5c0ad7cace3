"""A folder of images joined with its label table: what each image would be as a case."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass, field, replace
from functools import partial
from pathlib import Path
from typing import Self

from indexer.collection.folder import ImageFile, find_images, printable
from indexer.collection.labels import Columns, Label, Labelling, patient_from_name, read_labels
from indexer.collection.masks import match_masks
from indexer.density import BINARY, Scale, to_binary
from indexer.errors import CollectionError, ImageError, OptionError, TableError
from indexer.pipeline import Described, Input, Recipe, describe
from indexer.workers import Pool
from storage.records import Case

KIND_SAMPLE = 7  # images, spread over the folder, whose majority decides between ROIs and films


@dataclass(frozen=True)
class Refusal:
    """An image that could not be used, and why."""

    image: str
    reason: str


@dataclass(frozen=True)
class Summary:
    """What became of a folder and its table."""

    added: int = 0
    updated: int = 0
    unchanged: int = 0
    unlabelled: tuple[str, ...] = ()
    refused: tuple[Refusal, ...] = ()
    rows_without_file: tuple[str, ...] = ()
    files_without_row: tuple[str, ...] = ()
    files_without_mask: tuple[str, ...] = ()
    private_columns: tuple[str, ...] = ()
    """Columns that identify a person. They were not stored."""


@dataclass(frozen=True)
class Collection:
    folder: Path
    files: Sequence[ImageFile]
    masks: Sequence[Path | None]
    table: Path | None = None
    labels: Mapping[str, Label] = field(default_factory=dict)
    scale: Scale = ()
    source: str | None = None
    summary: Summary = field(default_factory=Summary)
    """What is known before any image is decoded."""

    @classmethod
    def gather(
        cls,
        folder: Path,
        table: Path | None,
        columns: Columns,
        masks: Path | None = None,
        source: str | None = None,
        scale: Scale = (),
    ) -> Self:
        """`scale` is one that the labels must fit: an existing index's, or BINARY."""
        if source is not None and (not source.strip() or "/" in source):
            raise OptionError(f"source is {source!r}; give a short name without a slash")
        files = find_images(folder)
        if masks and masks.resolve() != folder.resolve():
            files = [file for file in files if not file.path.is_relative_to(masks)]
        if not files:
            raise CollectionError(f"{folder}: holds no images; give a folder of mammograms")
        found = match_masks(masks, [file.id for file in files])
        unmasked = tuple(file.id for file, mask in zip(files, found, strict=True) if masks and not mask)
        collection = cls(folder, files, found, table, {}, scale, source, Summary(files_without_mask=unmasked))
        if table is None:
            return collection
        return collection._labelled(read_labels(table, files, columns, None if scale in ((), BINARY) else scale))

    def _labelled(self, labelling: Labelling) -> Self:
        if not labelling.labels:
            example = "".join(f", such as {name}" for name in labelling.rows_without_file[:1])
            raise TableError(
                f"{self.table}: labels none of the images in {self.folder}; "
                f"check that folder against the table's names{example}, or give --file-column"
            )
        labels, scale = labelling.labels, self.scale or labelling.scale or ()
        if scale == BINARY:
            labels = {
                name: replace(label, density=to_binary(label.density)) if label.density else label
                for name, label in labels.items()
            }
        elif labelling.scale not in (None, scale):
            raise TableError(
                f"{self.table}: its classes are not the index's ({' '.join(scale)}); "
                "relabel the cases, or build an index with --binary, which takes both"
            )
        summary = replace(
            self.summary,
            rows_without_file=labelling.rows_without_file,
            files_without_row=labelling.files_without_row,
            private_columns=labelling.private_columns,
        )
        return replace(self, labels=labels, scale=scale, summary=summary)

    def inputs(self) -> list[Input]:
        return [Input(file.path.absolute(), mask) for file, mask in zip(self.files, self.masks, strict=True)]

    def densities(self) -> list[str | None]:
        return [label.density if (label := self.labels.get(file.id)) else None for file in self.files]

    def prefixed(self, name: str) -> str:
        return f"{self.source}/{name}" if self.source else name

    def case(self, file: ImageFile, header: Mapping[str, str], digest: str, percent: float | None) -> Case:
        """The table speaks first, then the DICOM header, then the file's name."""
        label = self.labels.get(file.id) or Label(None, None, {})
        patient = label.patient or header.get("patient") or patient_from_name(file.id)
        metadata = {key: value for key, value in header.items() if key != "patient"} | dict(label.metadata)
        patient = patient and self.prefixed(patient)
        return Case(self.prefixed(file.id), patient, label.density, metadata, self.source, percent, digest)

    def decide_kind(self, recipe: Recipe, pool: Pool) -> Recipe:
        """The recipe with what the index will describe: whichever most of the images are."""
        if recipe.describes:
            return recipe
        if recipe.kind != "auto":
            return replace(recipe, describes=recipe.kind)
        inputs = self.inputs()
        for sample in (inputs[:: -(-len(inputs) // KIND_SAMPLE)], inputs):
            kinds = Counter(
                one.kind for one in pool.map(partial(describe, recipe), sample) if isinstance(one, Described)
            )
            if kinds:
                break
        return replace(recipe, describes="roi" if kinds["roi"] > kinds["film"] else "film")


def header_of(described: Described) -> dict[str, str]:
    return {key: value for key, value in asdict(described.header).items() if value}


def refusal(file: ImageFile, error: ImageError) -> Refusal:
    return Refusal(printable(str(file.path)), str(error))
