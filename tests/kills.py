"""Stop a real job at a chosen moment, and check what it leaves. The tests and a benchmark share this."""

import os
import shutil
import signal
import subprocess
import time
from contextlib import suppress

import cbir
from tests.collection import CBIR, run


def cases_in(path):
    with cbir.Index.open(path) as index:
        assert index.verify().problems == ()
        return {(case.id, case.density, str(case.metadata)) for case in index.cases()}


def heed_ctrl_c():
    """A shell's background job ignores SIGINT, and so would the programs that it starts."""
    signal.signal(signal.SIGINT, signal.SIG_DFL)


class Job:
    """One command on a fresh copy of an index; `start` is None for a first build."""

    def __init__(self, start, path, *arguments):
        self.start, self.path, self.arguments = start, path, [*map(str, arguments), "--index", str(path)]
        self.before = cases_in(start) if start else None
        self._reset()
        began = time.perf_counter()
        assert run(*self.arguments).returncode == 0
        self.seconds, self.after = time.perf_counter() - began, cases_in(path)

    def _reset(self):
        shutil.rmtree(self.path, ignore_errors=True)
        if self.start:
            shutil.copytree(self.start, self.path)

    def stop(self, share, sent):
        """Signal it after this share of its usual time. True if it was still running."""
        self._reset()
        options = {"stdout": subprocess.DEVNULL, "stderr": subprocess.PIPE, "start_new_session": True}
        with subprocess.Popen([*CBIR, *self.arguments], preexec_fn=heed_ctrl_c, **options) as job:
            time.sleep(share * self.seconds)
            with suppress(ProcessLookupError):
                (os.killpg if sent == signal.SIGINT else os.kill)(job.pid, sent)
            _, self.stderr = job.communicate(timeout=60)  # it ends only when the workers have gone too
        held = cases_in(self.path) if (self.path / "index.sqlite").exists() else None
        assert held in (self.before, self.after) or (self.arguments[0] == "add" and self.before < held < self.after)
        if held != self.after or {"--overwrite", "rebuild"} & set(self.arguments):
            assert run(*self.arguments).returncode == 0
            assert cases_in(self.path) == self.after
        assert not list(self.path.parent.glob(".*.partial")) or held == self.after
        return job.returncode != 0
