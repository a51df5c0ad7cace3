"""Workers on this machine."""

import atexit
import gc
import importlib
import multiprocessing
import os
import signal
import sys
import threading
from collections.abc import Callable, Iterator
from concurrent.futures import BrokenExecutor, Future
from contextlib import contextmanager, suppress
from functools import cache
from typing import Any

FEWEST_IMAGES = 4  # that are worth a process of their own
PRELOADED = ("indexer.pipeline", "onnxruntime")  # imported while a worker waits for its first task
ONE_THREAD = dict.fromkeys(
    ("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS", "OPENCV_FOR_THREADS_NUM"), "1"
)
KEPT_BYTES = 31 << 20  # just under the most that glibc lets its mmap threshold grow to


class Processes:
    """loky starts fresh interpreters: FAISS hangs after a fork, and a user's script needs no main guard."""

    deaths: tuple[type[BaseException], ...] = (BrokenExecutor,)

    def __init__(self, jobs: int | None) -> None:
        self._jobs = jobs
        self._count = 0
        self._executor: Any = None
        self._lifeline: Any = None

    def start(self, items: int) -> int:
        import loky

        if self._executor is None:
            self._count = self._count or min(self._jobs or loky.cpu_count(), -(-items // FEWEST_IMAGES))
            watched, self._lifeline = multiprocessing.Pipe(duplex=False)
            self._executor = loky.ProcessPoolExecutor(
                self._count, initializer=_serve, initargs=(watched,), env=ONE_THREAD
            )
            with _ctrl_c_held_back():
                self._executor.submit(int)  # the first task starts the workers
        return self._count

    def submit(self, task: Callable[[], Any]) -> Future[Any]:
        return self._executor.submit(task)

    def result(self, future: Future[Any]) -> Any:
        return future.result()

    def restart(self) -> None:
        self.close()
        self.start(self._count)

    def close(self) -> None:
        if self._executor is not None:
            self._executor.shutdown()
            self._lifeline.close()
            self._executor = None


@cache
def keep_freed_memory() -> None:
    """glibc would hand every image's arrays back to the system and fault them in again, for a fifth of the time.

    Once a large block has been freed, it keeps smaller ones for reuse (see M_MMAP_THRESHOLD in `man mallopt`).
    """
    bytes(KEPT_BYTES)


@contextmanager
def _ctrl_c_held_back() -> Iterator[None]:
    """Processes that start in this block inherit its mask, so not even an early Ctrl-C reaches them."""
    if sys.platform == "win32":
        yield
        return
    from multiprocessing import resource_tracker

    resource_tracker.ensure_running()  # else it starts inside the block, and lifts the mask
    before = signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGINT])
    try:
        yield
    finally:
        signal.pthread_sigmask(signal.SIG_SETMASK, before)


def _serve(lifeline: Any) -> None:
    """A worker leaves Ctrl-C to the job, and does not outlive it."""

    def watch() -> None:
        """The system closes the job's end of the pipe when it dies. On Windows, the parent's id would not change."""
        with suppress(EOFError, OSError):
            lifeline.recv()
        os._exit(1)

    signal.signal(signal.SIGINT, signal.SIG_IGN)
    atexit.register(gc.freeze)  # spares the job a wait for a last collection
    threading.Thread(target=watch, daemon=True).start()
    keep_freed_memory()
    gc.disable()  # imports make many objects and no garbage
    for name in PRELOADED:
        importlib.import_module(name)
    gc.freeze()
    gc.enable()
