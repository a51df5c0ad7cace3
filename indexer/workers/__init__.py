"""Where images are decoded and described: in local processes, or on a cluster."""

from indexer.workers.pool import Pool, Progress, Workers, attempt, no_progress, run_each

__all__ = ["Pool", "Progress", "Workers", "attempt", "no_progress", "run_each"]
