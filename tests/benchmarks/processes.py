"""Time whole processes, and find the peak memory of a process with its workers."""

import compileall
import statistics
import subprocess
import sys
import time
from contextlib import suppress
from pathlib import Path

import psutil

from tests.collection import ROOT

CBIR = (Path(sys.executable).with_name("cbir"),)


def compile_bytecode():
    for package in ("cbir", "indexer", "storage"):
        compileall.compile_dir(ROOT / package, quiet=1)


def timed(command, prepare=None):
    if prepare:
        prepare()
    start = time.perf_counter()
    done = subprocess.run(list(map(str, command)), stdout=subprocess.DEVNULL, stderr=subprocess.PIPE, text=True)
    if done.returncode:
        raise RuntimeError(f"{command[:3]} failed: {done.stderr[-500:]}")
    return time.perf_counter() - start


def medians(commands, repeats, prepare=None):
    """The commands take turns, so that a slow minute slows them all."""
    rounds = [[timed(command, prepare) for command in commands] for _ in range(repeats)]
    return [statistics.median(times) for times in zip(*rounds, strict=True)]


def peak_megabytes(command, prepare=None):
    """Proportional set sizes, summed over the process tree; a run of its own, since watching costs time."""
    if prepare:
        prepare()
    peak = 0
    with psutil.Popen(list(map(str, command)), stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL) as process:
        while process.poll() is None:
            with suppress(psutil.Error):
                tree = (process, *process.children(recursive=True))
                peak = max(peak, sum(one.memory_full_info().pss for one in tree))
            time.sleep(0.02)
    return round(peak / 1e6)
