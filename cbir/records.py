"""The records of the lower layers that are part of the public API."""

from indexer.collection.labels import Columns
from indexer.collection.summary import Pair, Refusal, Summary
from indexer.jobs.erasure import Removed
from indexer.jobs.rebuild import Rebuilt
from indexer.jobs.verify import Verdict
from storage.records import Case

__all__ = ["Case", "Columns", "Pair", "Rebuilt", "Refusal", "Removed", "Summary", "Verdict"]
