"""Kill jobs on MIAS at random moments, and check what is left: `python -m tests.benchmarks.kills [COUNT]`.

It needs a clone, whose history has the release that writes the index to be migrated.
"""

import random
import shutil
import signal
import subprocess
import sys
import tempfile
from collections import Counter
from itertools import cycle
from pathlib import Path

import cbir
from tests.benchmarks.common import data_folder, heading, row
from tests.collection import ROOT, run
from tests.kills import Job

FORMAT_1 = "9dfc38f"


def build_with_release(commit, folder, *arguments):
    subprocess.run(["git", "archive", commit, "-o", folder.with_suffix(".tar")], cwd=ROOT, check=True)
    shutil.unpack_archive(folder.with_suffix(".tar"), folder)
    assert run("build", *arguments, cwd=folder).returncode == 0


if __name__ == "__main__":
    mias, wanted = data_folder() / "mias", int(sys.argv[1]) if len(sys.argv) > 1 else 100
    labels = ["--labels", mias / "Info.txt"]
    with tempfile.TemporaryDirectory() as scratch:
        start, old, path, chance = (
            Path(scratch, "start"),
            Path(scratch, "old"),
            Path(scratch, "index"),
            random.Random(0),
        )
        half = shutil.copytree(mias / "roi", Path(scratch, "half"), ignore=shutil.ignore_patterns("mdb[23]*"))
        cbir.Index.build(half, mias / "Info.txt", path=start).close()
        build_with_release(FORMAT_1, Path(scratch, "release"), mias / "roi", *labels, "--index", old)
        # Each with the share of its time that passes before it first writes.
        jobs = {
            "build": (Job(None, path, "build", half, *labels), 0.25),
            "build --overwrite": (Job(start, path, "build", half, *labels, "--overwrite", "--source", "new"), 0.25),
            "add": (Job(start, path, "add", mias / "roi", *labels), 0.25),
            "remove": (Job(start, path, "remove", *(f"--patient={number}" for number in range(1, 50))), 0.25),
            "rebuild": (Job(start, path, "rebuild", "--factors", "20"), 0.25),
            "remove, which migrates format 1": (Job(old, path, "remove", "mdb001"), 0.6),
            "rebuild, which migrates format 1": (Job(old, path, "rebuild"), 0.1),
        }
        kills, turns = Counter(), cycle(jobs.items())
        while kills.total() < wanted:
            name, (job, first) = next(turns)
            kills[name] += job.stop(chance.uniform(first, 1), signal.SIGKILL)  # one that had ended does not count
    heading("job", "kills that left a sound index, with every committed case, and a job that could be finished")
    for name, count in [*kills.items(), ("all", kills.total())]:
        row(name, count)
