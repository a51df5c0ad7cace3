"""Add and remove cases under the current model."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import closing, contextmanager
from dataclasses import replace

from indexer.collection.collection import Collection, Summary
from indexer.density import Scale
from indexer.errors import CollectionError
from indexer.jobs.current import load_fit
from indexer.jobs.intake import Intake
from indexer.jobs.refit import check_size
from indexer.pipeline import Recipe
from indexer.workers import Pool, Progress, Workers
from storage.errors import IndexBusyError
from storage.staging import discard_partial
from storage.store import Store


@contextmanager
def job(store: Store, wait: float, *, erases: bool = False) -> Iterator[None]:
    """Hold the index's lock, and leave its files tidy, with nothing of a removed case in them."""
    with store.reading():  # a wrong path or a newer format must not even get a lock file
        pass
    with store.locked(wait):
        yield
        if not store.settle() and erases:
            raise IndexBusyError(
                f"{store.folder}: a slow reader keeps removed cases in the log; run cbir verify when it ends"
            )


def add(
    store: Store,
    gather: Callable[[Scale], Collection],
    recipe: Recipe,
    *,
    workers: Workers,
    wait: float,
    progress: Progress,
) -> Summary:
    """`gather` reads the collection's labels on the index's scale."""
    with job(store, wait):
        with store.reading() as reader:
            fit = load_fit(store, reader)
        settings = fit.settings
        collection = gather(settings.scale)
        with store.reading() as reader:
            seen = reader.rows_of("id", (collection.prefixed(file.id) for file in collection.files))
            check_size(reader.state.cases + len(collection.files) - len(seen), settings, store.folder)
        if collection.scale != settings.scale:  # the first labels of an index that only retrieved
            with store.writing() as writer:
                writer.set_state(settings=replace(settings, scale=collection.scale).to_json())
        recipe = recipe.for_index(settings)
        with closing(Pool(workers)) as pool:
            return Intake(store, collection, recipe, fit.model).run(pool, progress)


def remove(store: Store, ids: Sequence[str], patients: Sequence[str], *, wait: float) -> int:
    """Erase cases from every file, and return how many. If one name is unknown, none is removed."""
    with job(store, wait, erases=True):
        with store.writing() as writer:
            by_id, by_patient = writer.rows_of("id", ids), writer.rows_of("patient", patients)
            unknown = [f"case {name}" for name in sorted(set(ids) - set(by_id.values()))]
            unknown += [f"patient {name}" for name in sorted(set(patients) - set(by_patient.values()))]
            rows = {} if unknown else by_id | by_patient
            writer.remove(rows)
        if rows:
            discard_partial(store)  # an interrupted overwrite may hold the same people
    if unknown:
        raise CollectionError(
            f"{store.folder}: has no {', '.join(unknown[:5])}, so nothing was removed; cbir export lists the ids"
        )
    return len(rows)
