"""Damages sound files at random: any bytes must give an answer or a named error, quickly and silently.

python -m tests.benchmarks.fuzz [ROUNDS] [SEED]
"""

import random
import resource
import sys
import tempfile
import time
from pathlib import Path

from tests.benchmarks.common import heading, row
from tests.indexer.reading.damage import damaged, image_samples, is_read, table_samples


def main(rounds=500, seed=0):
    chance = random.Random(seed)
    heading("sample", "read", "refused", "slowest, ms", "peak so far, MB")
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        for name, data in (image_samples(folder) | table_samples()).items():
            read, slowest = 0, 0.0
            for _ in range(rounds):
                start = time.perf_counter()
                read += is_read(name, damaged(data, chance), folder)
                slowest = max(slowest, time.perf_counter() - start)
            peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / (2**20 if sys.platform == "darwin" else 2**10)
            row(name, read, rounds - read, round(1000 * slowest), round(peak))


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
