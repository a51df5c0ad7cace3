"""Keep scikit-learn out of a process that may load FAISS, where their two OpenMP runtimes can crash it."""

import multiprocessing
import sys

from indexer.model.examples import Examples
from indexer.model.model import Model
from indexer.settings import Settings

RUNTIMES_CLASH = sys.platform == "darwin"


def fit(examples: Examples, settings: Settings) -> Model:
    """Workers never search, so they fit for themselves."""
    if RUNTIMES_CLASH and multiprocessing.current_process().name == "MainProcess":
        import loky

        return loky.get_reusable_executor(1).submit(_fit_here, examples, settings).result()
    return _fit_here(examples, settings)


def prepare() -> None:
    """Import scikit-learn, which takes a second, ahead of a fit in this process."""
    if not RUNTIMES_CLASH:
        import indexer.model.fitting  # noqa: F401


def _fit_here(examples: Examples, settings: Settings) -> Model:
    from indexer.model import fitting

    return fitting.fit(examples, settings)
