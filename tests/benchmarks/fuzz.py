"""Damaged files and degenerate images must give an answer or a named error, quickly, silently and in capped memory.

python -m tests.benchmarks.fuzz [CASES] [SEED]
"""

import random
import resource
import sys
import tempfile
import time
import warnings
from functools import partial
from pathlib import Path

from tests.benchmarks.common import heading, row
from tests.indexer.reading import damage

MEMORY = 2 * 2**30  # bytes of address space


def main(cases=20_000, seed=0):
    chance = random.Random(seed)
    resource.setrlimit(resource.RLIMIT_AS, (MEMORY, MEMORY))
    warnings.simplefilter("error")
    heading("kind", "answered", "refused", "slowest, ms", "peak so far, MB")
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)

        def read_damaged(samples):
            name = chance.choice(list(samples))
            return damage.is_read(name, damage.damaged(samples[name], chance), folder)

        kinds = {
            "damaged images": (partial(read_damaged, damage.image_samples(folder)), 0.5),
            "damaged tables": (partial(read_damaged, damage.table_samples()), 0.1),
            "damaged zips": (partial(read_damaged, damage.zip_samples(folder)), 0.15),
            "flat, two-valued and near-empty images": (
                lambda: damage.is_described(damage.degenerate(chance), chance.choice(["film", "roi"])),
                0.25,
            ),
        }
        for kind, (attempt, share) in kinds.items():
            answered, slowest = 0, 0.0
            for _ in range(count := round(share * cases)):
                start = time.perf_counter()
                answered += attempt()
                slowest = max(slowest, time.perf_counter() - start)
            peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / (2**20 if sys.platform == "darwin" else 2**10)
            row(kind, answered, count - answered, round(1000 * slowest), round(peak))


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
