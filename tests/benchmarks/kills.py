"""Kill jobs on MIAS at random moments, and check what is left: `python -m tests.benchmarks.kills [COUNT]`."""

import random
import signal
import sys
import tempfile
from collections import Counter
from itertools import cycle
from pathlib import Path

import cbir
from tests.benchmarks.common import data_folder, heading, row
from tests.kills import Job

if __name__ == "__main__":
    mias, wanted = data_folder() / "mias", int(sys.argv[1]) if len(sys.argv) > 1 else 100
    labelled = [mias / "roi", "--labels", mias / "Info.txt"]
    with tempfile.TemporaryDirectory() as scratch:
        start, path, chance = Path(scratch, "start"), Path(scratch, "index"), random.Random(0)
        cbir.Index.build(mias / "roi", mias / "Info.txt", path=start).close()
        jobs = {
            "build": Job(None, path, "build", *labelled),
            "build --overwrite": Job(start, path, "build", *labelled, "--overwrite", "--source", "new"),
            "add": Job(start, path, "add", *labelled, "--source", "new"),
            "remove": Job(start, path, "remove", *(f"mdb{number:03}" for number in range(1, 200))),
            "rebuild": Job(start, path, "rebuild", "--factors", "20"),
        }
        kills, turns = Counter(), cycle(jobs.items())
        while kills.total() < wanted:
            name, job = next(turns)
            # The first quarter of a job is imports. A job that ended before the signal does not count.
            kills[name] += job.stop(chance.uniform(0.25, 1), signal.SIGKILL)
    heading("job", "kills that left a sound index, with every committed case, and a job that could be finished")
    for name, count in [*kills.items(), ("all", kills.total())]:
        row(name, count)
