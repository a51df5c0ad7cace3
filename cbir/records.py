"""The records of the lower layers that are part of the public API."""

from indexer.collection.collection import Refusal, Summary
from indexer.collection.labels import Columns
from indexer.jobs.rebuild import Rebuilt
from indexer.jobs.verify import Verdict
from storage.records import Case

__all__ = ["Case", "Columns", "Rebuilt", "Refusal", "Summary", "Verdict"]
