"""A folder of images joined with its label table: what each image would be as a case."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path
from typing import Self

from indexer.collection import published
from indexer.collection.folder import ImageFile, find_images
from indexer.collection.labels import (
    PATIENT_WORDS,
    Categories,
    Columns,
    Label,
    Labelling,
    read_labels,
)
from indexer.collection.masks import match_masks
from indexer.collection.pacs import Pacs
from indexer.collection.patients import Policy
from indexer.collection.summary import Summary
from indexer.collection.tables.columns import squeeze
from indexer.density import BINARY, Scale, to_binary
from indexer.errors import CollectionError, OptionError, TableError
from indexer.pipeline import Input, Recipe, kind_of
from indexer.workers.pool import Pool
from indexer.workers.progress import Progress, no_progress
from storage.names import Name

KIND_SAMPLE = 7  # images, spread over the folder, whose majority decides between ROIs and films


@dataclass(frozen=True)
class Collection:
    folder: Path | Pacs
    files: Sequence[ImageFile]
    masks: Sequence[Path | None]
    table: Path | None = None
    labels: Mapping[str, Label] = field(default_factory=dict)
    scale: Scale = ()
    source: str | None = None
    summary: Summary = field(default_factory=Summary)
    """What is known before any image is decoded."""
    policy: Policy = "judge"
    keys: frozenset[str] = frozenset()
    other_columns: Mapping[int, str] = field(default_factory=dict)
    """These three are as in `Labelling`."""

    @classmethod
    def gather(
        cls,
        folder: Path | Pacs,
        table: Path | None,
        columns: Columns,
        masks: Path | None = None,
        source: str | None = None,
        scale: Scale = (),
        *,
        keep: Sequence[str] = (),
        categories: Categories = lambda key: (),
        progress: Progress = no_progress,
    ) -> Self:
        """`scale` is one that the labels must fit: an existing index's, or BINARY."""
        if source is not None and (not source.strip() or "/" in source):
            raise OptionError(f"source is {source!r}; give a short name without a slash")
        files = folder.find_images(progress) if isinstance(folder, Pacs) else find_images(folder)
        if masks and isinstance(folder, Path) and masks.resolve() != folder.resolve():
            files = [file for file in files if not file.path.is_relative_to(masks)]
        if not files:
            raise CollectionError(f"{folder}: holds no images; give a folder of mammograms")
        if table is None and not PATIENT_WORDS.issuperset(map(squeeze, keep)):
            raise OptionError("--keep-column names a column of the table; give that with --labels")
        labelling = None
        if table:
            labelling = read_labels(table, files, columns, scale or None, keep=keep, categories=categories)
        spare = _spare(files, labelling)
        files = [file for file in files if file.id not in spare]
        found = match_masks(masks, [file.id for file in files])
        unmasked = tuple(file.id for file, mask in zip(files, found, strict=True) if masks and not mask)
        summary = Summary(files_without_mask=unmasked, passed_over=tuple(sorted(spare)))
        collection = cls(folder, files, found, table, {}, scale, source, summary, "keep" if keep else "judge")
        return collection._labelled(labelling, spare) if labelling else collection

    def _labelled(self, labelling: Labelling, spare: set[str]) -> Self:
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
            files_without_row=tuple(name for name in labelling.files_without_row if name not in spare),
            private_columns=labelling.private_columns,
        )
        return replace(
            self,
            labels=labels,
            scale=scale,
            summary=summary,
            policy=labelling.policy,
            keys=labelling.keys,
            other_columns=labelling.other_columns,
        )

    def inputs(self) -> list[Input]:
        return [Input(file.source, mask) for file, mask in zip(self.files, self.masks, strict=True)]

    def densities(self) -> list[str | None]:
        return [label.density if (label := self.labels.get(file.id)) else None for file in self.files]

    def prefixed(self, name: str) -> str:
        return str(Name(self.source, name))

    def decide_kind(self, recipe: Recipe, pool: Pool) -> Recipe:
        """The recipe with what the index will describe: whichever most of the images are."""
        if recipe.describes:
            return recipe
        if recipe.kind != "auto":
            return replace(recipe, describes=recipe.kind)
        inputs = self.inputs()
        for sample in (inputs[:: -(-len(inputs) // KIND_SAMPLE)], inputs):
            kinds = Counter(one for one in pool.map(partial(kind_of, recipe), sample) if isinstance(one, str))
            if kinds:
                break
        return replace(recipe, describes="roi" if kinds["roi"] > kinds["film"] else "film")


def _spare(files: Sequence[ImageFile], labelling: Labelling | None) -> set[str]:
    """The ids of a public set's crops, masks and subtractions, unless they have rows or are all that was given."""
    unlisted = labelling.files_without_row if labelling else [file.id for file in files]
    spare = {
        name
        for name in unlisted
        if published.is_spare(name) or (labelling and labelling.quirks.is_spare_unlisted(name))
    }
    return spare if len(spare) < len(files) else set()
