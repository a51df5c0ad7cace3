"""Make an index from a collection."""

import importlib
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from dataclasses import replace
from pathlib import Path

from indexer.collection.collection import Collection, Summary
from indexer.errors import CollectionError
from indexer.jobs.intake import Intake
from indexer.jobs.refit import check_size, refit
from indexer.model.examples import check_classes
from indexer.pipeline import Recipe
from indexer.settings import Settings
from indexer.workers import Pool, Progress, Workers
from storage.staging import resumable, staging


def build(
    path: Path,
    collection: Collection,
    settings: Settings,
    recipe: Recipe,
    *,
    overwrite: bool,
    workers: Workers,
    wait: float,
    progress: Progress,
) -> Summary:
    where = collection.table or collection.folder
    check_size(len(collection.files), settings, collection.folder)
    check_classes(collection.densities(), where)
    with staging(path, overwrite=overwrite, wait=wait) as store:
        with closing(Pool(workers, len(collection.files))) as pool, ThreadPoolExecutor(1) as background:
            # scikit-learn takes a second to import, which the workers need not wait for.
            background.submit(importlib.import_module, "indexer.model.fitting")
            recipe = collection.decide_kind(recipe, pool)
            settings = replace(settings, kind=recipe.describes or "film", scale=collection.scale)
            if not _describes_alike(resumable(store), settings):
                store.database.create(settings.to_json())
            intake = Intake(store, collection, recipe, model=None)
            summary = intake.run(pool, progress)
        try:
            with store.writing() as writer:
                writer.remove(row for row, name in writer.column("id").items() if name not in intake.accepted)
                writer.set_state(settings=settings.to_json())
                spare_space = refit(writer, settings, where, progress)
        except CollectionError as error:
            store.database.delete()
            raise _with_refusals(error, summary) from None
        if spare_space:
            store.database.compact()
    return summary


def _describes_alike(interrupted: str | None, settings: Settings) -> bool:
    if interrupted is None:
        return False
    old = Settings.from_json(interrupted)
    return (old.method, old.kind, old.pipeline) == (settings.method, settings.kind, settings.pipeline)


def _with_refusals(error: CollectionError, summary: Summary) -> CollectionError:
    if not summary.refused:
        return error
    first = summary.refused[0]
    return CollectionError(f"{error} ({len(summary.refused)} were refused, such as {first.image}: {first.reason})")
