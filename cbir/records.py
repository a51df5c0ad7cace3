"""The records of the lower layers that are part of the public API."""

from indexer.collection import Refusal, Summary
from indexer.jobs.rebuild import Rebuilt
from indexer.jobs.verify import Verdict
from indexer.reading.labels import Columns
from storage.records import Case

__all__ = ["Case", "Columns", "Rebuilt", "Refusal", "Summary", "Verdict"]
