"""Queries against an index, each answered wholly by one generation."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from functools import partial
from typing import TYPE_CHECKING, cast

from cbir.query.answering import label_result, neighbours, pooled
from cbir.query.exams import group_views
from cbir.query.inputs import Named
from cbir.query.results import Evidence, Result
from indexer.anatomy.picture import Picture
from indexer.errors import CollectionError, ImageError, OptionError
from indexer.jobs.arrivals import exposure_marks
from indexer.jobs.copies import showing
from indexer.jobs.current import Fit, load_fit
from indexer.pipeline import Described, Pictures, Recipe, describe, describe_to_show
from indexer.reading.mammogram import Header
from indexer.workers.pool import Workers, attempt, run_each
from indexer.workers.progress import Progress, no_progress
from storage.reader import Reader
from storage.records import Filter, Hit

if TYPE_CHECKING:
    from cbir.index import Index

DEFAULT_K = 10


class Querier:
    def __init__(self, index: "Index") -> None:
        self._index, self._store = index, index.store
        self._fit: Fit | None = None

    def fit(self, reader: Reader) -> Fit:
        """The model of the reader's generation, loaded once."""
        fit = self._fit
        if fit is None or fit.name != reader.state.fit:
            fit = self._fit = load_fit(self._store, reader)
        return fit

    def one(self, image: Named, recipe: Recipe, k: int | None, only: Filter) -> Result:
        recipe = self._prepare(recipe, k, only)
        result = self._answer(image, recipe, attempt(partial(describe_to_show, recipe), image.input), k, only)
        if isinstance(result, ImageError):
            raise type(result)(f"{image.name}: {result}")
        return result

    def many(
        self,
        images: Sequence[Named],
        recipe: Recipe,
        k: int | None,
        only: Filter,
        workers: Workers,
        progress: Progress,
        *,
        pictures: bool,
    ) -> Iterator[Result]:
        recipe = self._prepare(recipe, k, only)  # a wrong call fails now, not at the first result
        outcomes = self._outcomes(images, recipe, k, only, workers, progress, pictures)
        return (_as_result(image, outcome) for outcome, image in zip(outcomes, images, strict=True))

    def exams(
        self,
        images: Sequence[Named],
        recipe: Recipe,
        k: int | None,
        only: Filter,
        workers: Workers,
        progress: Progress,
        *,
        pictures: bool,
    ) -> Iterator[Result]:
        """Pool the images' results into one for each exam."""
        recipe = self._prepare(replace(recipe, fingerprint=True), k, only)
        return self._pooled(
            images, self._outcomes(images, recipe, k, only, workers, progress, pictures), recipe, k, only
        )

    def _outcomes(
        self,
        images: Sequence[Named],
        recipe: Recipe,
        k: int | None,
        only: Filter,
        workers: Workers,
        progress: Progress,
        pictures: bool,
    ) -> Iterator[Result | ImageError]:
        function = partial(describe_to_show if pictures else describe, recipe)
        outcomes = run_each(function, [image.input for image in images], workers)
        for done, (image, outcome) in enumerate(zip(images, outcomes, strict=True), 1):
            answer = self._answer(image, recipe, outcome, k, only)
            progress("Querying", done, len(images))
            yield answer

    def _pooled(
        self,
        images: Sequence[Named],
        outcomes: Iterable[Result | ImageError],
        recipe: Recipe,
        k: int | None,
        only: Filter,
    ) -> Iterator[Result]:
        answers = list(outcomes)
        described = [one if isinstance(one, ImageError) else cast(Evidence, one.evidence).described for one in answers]
        for name, places in group_views(images, described).items():
            views = [_as_result(images[place], answers[place]) for place in places]
            while len(fits := {view.evidence.fit.name: view.evidence.fit for view in views if view.evidence}) > 1:
                # A rebuild fell between two views, and scores of two models cannot be averaged.
                again = [images[place] for place in places]
                views = list(self.many(again, recipe, k, only, Workers(1), no_progress, pictures=True))
            if not fits:
                yield Result(name, "refused", f"every view was refused: {views[0].reason}", views=tuple(views))
                continue
            (fit,) = fits.values()
            opinions = [view.evidence.opinion for view in views if view.evidence]
            yield pooled(label_result(name, fit.model, fit.settings.scale, opinions), views)

    def from_case(self, case_id: str, k: int | None, only: Filter) -> Result:
        self._prepare(Recipe(), k, only)
        with self._store.reading() as reader:
            if not (known := reader.cases(reader.rows_of("id", [case_id]))):
                raise CollectionError(f"{self._store.folder}: has no case {case_id}; cbir export lists the ids")
            (row, case), kind = known.popitem(), self.fit(reader).settings.kind
            png = reader.picture(row)
            picture = Picture.from_png(png, kind) if png else None
            pictures = Pictures(picture, picture if kind == "film" else None) if picture else None
            (descriptor,) = reader.array("descriptor", [row])
            described = Described(kind, descriptor, case.digest, "", Header(), case.percent_density, pictures)
            return self._search(reader, case_id, described, k, only)

    def check_filter(self, reader: Reader, only: Filter) -> None:
        for key in only.where:
            if not reader.has_key(key):
                raise OptionError(f"{self._store.folder}: no case has {key!r}; filter on {', '.join(reader.keys())}")

    def _prepare(self, recipe: Recipe, k: int | None, only: Filter) -> Recipe:
        """Check the call, and complete the recipe with what the index is made of."""
        with self._store.reading() as reader:
            if k is not None and not 1 <= k <= reader.state.cases:
                cases = reader.state.cases
                raise OptionError(f"{self._store.folder}: holds {cases} cases and k is {k}; ask for 1 to {cases}")
            self.check_filter(reader, only)
            recipe = replace(recipe, fingerprint=recipe.fingerprint or reader.state.migrated)
            return recipe.for_index(self.fit(reader).settings)

    def _answer(
        self, image: Named, recipe: Recipe, outcome: Described | ImageError, k: int | None, only: Filter
    ) -> Result | ImageError:
        if isinstance(outcome, ImageError):
            return outcome
        with self._store.reading() as reader:
            current = recipe.for_index(self.fit(reader).settings)
            if current == recipe:
                return self._search(reader, image.name, outcome, k, only)
        # Meanwhile the index was rebuilt to describe images in another way.
        again = attempt(partial(describe_to_show if outcome.pictures else describe, current), image.input)
        return self._answer(image, current, again, k, only)

    def _search(self, reader: Reader, name: str, described: Described, k: int | None, only: Filter) -> Result:
        fit = self.fit(reader)
        encoded = fit.model.encode(described.descriptor[None])
        (opinion,) = fit.model.opinions(described.descriptor[None], encoded)
        probe = fit.model.probe(encoded.vectors[0], opinion)
        hits = self._store.nearest(reader, probe.vector, k or DEFAULT_K, only, exact=probe.offset > 0)
        return replace(
            label_result(name, fit.model, fit.settings.scale, [opinion]),
            percent_density=described.percent_density,
            neighbours=neighbours(hits, _same_image(reader, hits, described), probe.offset),
            evidence=Evidence(self._index, fit, described, opinion),
        )


def _as_result(image: Named, outcome: Result | ImageError) -> Result:
    return Result(image.name, "refused", str(outcome)) if isinstance(outcome, ImageError) else outcome


def _same_image(reader: Reader, hits: Sequence[Hit], described: Described) -> set[str]:
    """The ids of the cases with the query's content or picture. One from format 1 has neither, and must look alike."""
    rows = [row for some in reader.marked(exposure_marks(reader.key, described.content, None)).values() for row in some]
    if reader.state.migrated and not rows:
        nearest = reader.rows_of("id", [hit.case.id for hit in hits[:2]])
        rows = showing(reader, nearest, described.fingerprint, described.kind)
    by_content = {case.id for case in reader.cases(rows).values()} if rows else set()
    return by_content | {hit.case.id for hit in hits if hit.case.digest == described.digest}
