"""Run a per-image function over many images: in order, in bounded memory, whatever dies."""

import os
import signal
import threading
import time
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import BrokenExecutor, CancelledError, Future
from contextlib import closing
from dataclasses import dataclass
from typing import Any, TypeVar

from indexer.errors import ClusterError, ImageError, MissingExtraError, OptionError

Item = TypeVar("Item")
Outcome = TypeVar("Outcome")

Progress = Callable[[str, int, int], None]
"""Called with a stage's name, the steps done and the steps in all."""

CHUNK = 8  # images in a task at most: a tenth of a second, against a millisecond of overhead
CHUNKS_AHEAD = 4  # for each worker; keeps it busy while the caller handles results
CONNECT_SECONDS = 10
ONE_THREAD = dict.fromkeys(
    ("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS", "OPENCV_FOR_THREADS_NUM"), "1"
)
# glibc would hand every image's arrays back to the system and fault them in again, for a fifth of the time.
KEEP_MEMORY = {"MALLOC_MMAP_THRESHOLD_": str(32 << 20), "MALLOC_TRIM_THRESHOLD_": str(64 << 20)}


def no_progress(stage: str, done: int, total: int) -> None:
    """The library prints nothing."""


@dataclass(frozen=True)
class Workers:
    """Where images are decoded: in `jobs` local processes (one for each core), or on a Dask cluster."""

    jobs: int | None = None
    scheduler: str | None = None

    def __post_init__(self) -> None:
        if self.jobs is not None and self.jobs < 1:
            raise OptionError(f"jobs is {self.jobs}; give 1 or more, or leave it out to use every core")


class Pool:
    """Workers that start on first use. Close it when the job ends."""

    def __init__(self, workers: Workers) -> None:
        self._backend = _Cluster(workers.scheduler) if workers.scheduler else _Processes(workers.jobs)

    def close(self) -> None:
        self._backend.close()

    def map(
        self, function: Callable[[Item], Outcome], items: Sequence[Item]
    ) -> Iterator[Outcome | ImageError]:
        """Each item's outcome, or why it was refused."""
        if not items:
            return
        workers = self._backend.start(len(items))
        size = max(1, min(CHUNK, len(items) // (CHUNKS_AHEAD * workers)))
        waiting = deque(items[start : start + size] for start in range(0, len(items), size))
        running: deque[tuple[Sequence[Item], Future[Any]]] = deque()
        while waiting or running:
            try:
                while waiting and len(running) < CHUNKS_AHEAD * workers:
                    future = self._backend.submit(function, waiting[0])
                    running.append((waiting.popleft(), future))
                yield from running[0][1].result()
                running.popleft()
            except self._backend.deaths:
                # Any running image may be the cause, so each gets a try with no other beside it.
                self._backend.restart()
                while running:
                    yield from (self._alone(function, item) for item in running.popleft()[0])

    def _alone(self, function: Callable[[Item], Outcome], item: Item) -> Outcome | ImageError:
        try:
            return self._backend.submit(function, [item]).result()[0]
        except self._backend.deaths:
            self._backend.restart()
        try:
            self._backend.submit(str, [""]).result()
        except self._backend.deaths:
            raise ClusterError("the workers die even without an image; check the free memory") from None
        return ImageError("the decoder crashed on it; the file is probably damaged, so export it again")


def run_each(
    function: Callable[[Item], Outcome], items: Sequence[Item], workers: Workers
) -> Iterator[Outcome | ImageError]:
    """For a job that only reads: a few images are done here, sooner than a worker could start."""
    if not workers.scheduler and (len(items) <= CHUNK or workers.jobs == 1):
        yield from (attempt(function, item) for item in items)
    else:
        with closing(Pool(workers)) as pool:
            yield from pool.map(function, items)


def attempt(function: Callable[[Item], Outcome], item: Item) -> Outcome | ImageError:
    try:
        return function(item)
    except ImageError as error:
        return error.with_traceback(None)  # its frames would keep the pixels alive
    except MemoryError:
        return ImageError("there is not enough memory to decode it; lower --jobs, or shrink the image")


def _attempt_all(function: Callable[[Item], Outcome], items: Sequence[Item]) -> list[Outcome | ImageError]:
    return [attempt(function, item) for item in items]


class _Processes:
    """loky starts fresh interpreters: FAISS hangs after a fork, and a user's script needs no main guard."""

    deaths: tuple[type[BaseException], ...] = (BrokenExecutor,)

    def __init__(self, jobs: int | None) -> None:
        self._jobs = jobs
        self._count = 0
        self._executor: Any = None

    def start(self, items: int) -> int:
        import loky

        if (wanted := min(self._jobs or loky.cpu_count(), items)) > self._count:
            self.close()
            self._count = wanted
        if self._executor is None:
            self._executor = loky.ProcessPoolExecutor(
                self._count, initializer=_serve, initargs=(os.getpid(),), env=ONE_THREAD | KEEP_MEMORY
            )
        return self._count

    def submit(self, function: Callable[[Any], Any], items: Sequence[Any]) -> Future[Any]:
        return self._executor.submit(_attempt_all, function, items)

    def restart(self) -> None:
        self.close()
        self.start(self._count)

    def close(self) -> None:
        if self._executor is not None:
            self._executor.shutdown()
            self._executor = None


def _serve(parent: int) -> None:
    """A worker leaves Ctrl-C to the job, and does not outlive it."""

    def watch() -> None:
        while os.getppid() == parent:
            time.sleep(0.2)
        os._exit(1)

    signal.signal(signal.SIGINT, signal.SIG_IGN)
    threading.Thread(target=watch, daemon=True).start()


class _Cluster:
    """Dask itself gives a dead worker's tasks to another, and gives up on one that keeps killing them."""

    def __init__(self, address: str) -> None:
        try:
            import distributed
        except ImportError:
            raise MissingExtraError("cluster") from None
        self.deaths: tuple[type[BaseException], ...] = (distributed.KilledWorker, CancelledError)
        self._address = address
        try:
            self._client: Any = distributed.Client(address, timeout=CONNECT_SECONDS, set_as_default=False)
        except (OSError, ValueError):
            raise ClusterError(
                f"{address}: no Dask scheduler answers; check the address, or start one"
            ) from None

    def start(self, items: int) -> int:
        try:
            self._client.wait_for_workers(1, timeout=CONNECT_SECONDS)
            return sum(self._client.nthreads().values()) or 1
        except (OSError, RuntimeError):
            raise ClusterError(
                f"{self._address}: the cluster has no workers; start some with dask worker"
            ) from None

    def submit(self, function: Callable[[Any], Any], items: Sequence[Any]) -> Future[Any]:
        if self._client.status != "running":
            raise ClusterError(f"{self._address}: lost the scheduler; run the job again to resume it")
        return self._client.submit(_attempt_all, function, tuple(items), pure=False)

    def restart(self) -> None:
        self.start(1)

    def close(self) -> None:
        self._client.close()
