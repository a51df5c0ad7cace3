"""Queries against an index, each answered wholly by one generation."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from functools import partial
from typing import TYPE_CHECKING

from cbir.query.answering import label_result, neighbours, pooled
from cbir.query.exams import group_views
from cbir.query.inputs import Named
from cbir.query.results import Evidence, Result
from indexer.anatomy.picture import Picture
from indexer.errors import CollectionError, ImageError, OptionError
from indexer.jobs.current import Fit, load_fit
from indexer.pipeline import Described, Pictures, Recipe, describe, describe_to_show
from indexer.reading.mammogram import Header
from indexer.workers import Progress, Workers, attempt, no_progress, run_each
from storage.reader import Reader
from storage.records import Filter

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

        def results() -> Iterator[Result]:
            function = partial(describe_to_show if pictures else describe, recipe)
            outcomes = run_each(function, [image.input for image in images], workers)
            for done, (image, outcome) in enumerate(zip(images, outcomes, strict=True), 1):
                result = self._answer(image, recipe, outcome, k, only)
                progress("Querying", done, len(images))
                yield Result(image.name, "refused", str(result)) if isinstance(result, ImageError) else result

        return results()

    def exams(
        self, images: Sequence[Named], results: Iterable[Result], recipe: Recipe, k: int | None, only: Filter
    ) -> Iterator[Result]:
        """Pool the images' results into one for each exam."""
        answered = list(results)
        headers = [result.evidence.described.header if result.evidence else None for result in answered]
        for name, places in group_views(images, headers).items():
            views = [answered[place] for place in places]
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
            if not (known := reader.known([case_id])):
                raise CollectionError(f"{self._store.folder}: has no case {case_id}; cbir export lists the ids")
            (row, case, _), kind = known[case_id], self.fit(reader).settings.kind
            png = reader.picture(row)
            picture = Picture.from_png(png, kind) if png else None
            pictures = Pictures(picture, picture if kind == "film" else None) if picture else None
            (descriptor,) = reader.array("descriptor", [row])
            described = Described(kind, descriptor, case.digest, Header(), case.percent_density, pictures)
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
            neighbours=neighbours(hits, described.digest, probe.offset),
            evidence=Evidence(self._index, fit, described, opinion),
        )
