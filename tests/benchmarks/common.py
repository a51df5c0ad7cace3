"""What the benchmarks share: the data folder, timing and tables."""

import os
import statistics
import sys
import time
from pathlib import Path


def data_folder():
    if "CBIR_DATA" not in os.environ:
        sys.exit("Set CBIR_DATA to the folder of real mammograms (see data/README.md).")
    return Path(os.environ["CBIR_DATA"]).resolve()


def seconds(action):
    start = time.perf_counter()
    action()
    return time.perf_counter() - start


def median_seconds(action, repeats=5):
    return statistics.median(seconds(action) for _ in range(repeats))


def heading(*columns):
    """Start a Markdown table, as the docs hold it."""
    print()
    row(*columns)
    print("|" + "---|" * len(columns))


def row(*cells):
    print("| " + " | ".join(map(str, cells)) + " |", flush=True)
